nanet_bench(primitives BENCH primitives_tb.cpp HEADER primitives.hpp TOP nanet::Primitives)
