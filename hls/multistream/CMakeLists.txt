nanet_bench(multistream BENCH multistream_tb.cpp HEADER multistream.hpp TOP nanet::Multistream)
