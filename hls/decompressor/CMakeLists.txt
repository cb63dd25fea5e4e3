nanet_bench(decompressor BENCH decompressor_tb.cpp HEADER decompressor.hpp TOP nanet::Decompressor)
