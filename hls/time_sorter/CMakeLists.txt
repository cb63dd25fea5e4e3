nanet_bench(time_sorter BENCH tb/time_sorter_tb.cpp HEADER tb/time_sorter_bench.hpp TOP nanet::SmallTimeSorter)
