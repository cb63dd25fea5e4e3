nanet_bench(srs BENCH tb/srs_tb.cpp HEADER tb/srs_bench.hpp TOP nanet::FullSrsDecoder)
