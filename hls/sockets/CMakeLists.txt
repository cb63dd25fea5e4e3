nanet_bench(filter_guard BENCH tb/filter_guard_tb.cpp HEADER filter_guard.hpp TOP nanet::FilterGuard)
nanet_bench(classifier_guard BENCH tb/classifier_guard_tb.cpp HEADER classifier_guard.hpp TOP nanet::ClassifierGuard)
