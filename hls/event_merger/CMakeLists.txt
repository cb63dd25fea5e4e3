nanet_bench(event_merger BENCH event_merger_tb.cpp HEADER event_merger.hpp TOP nanet::EventMerger)
