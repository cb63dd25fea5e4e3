nanet_bench(features BENCH tb/features_tb.cpp HEADER tb/features_bench.hpp TOP nanet::SmallFeatures)
