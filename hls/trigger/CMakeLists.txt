nanet_bench(trigger BENCH tb/trigger_tb.cpp HEADER trigger.hpp TOP nanet::TriggerMenu)
