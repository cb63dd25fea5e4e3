nanet_bench(trigger_output BENCH tb/trigger_output_tb.cpp HEADER trigger_output.hpp TOP nanet::TriggerOutput)
