nanet_bench(ttc BENCH ttc_tb.cpp HEADER ttc.hpp TOP nanet::Ttc)
