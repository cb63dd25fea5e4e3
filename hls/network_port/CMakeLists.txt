nanet_bench(network_port BENCH network_port_tb.cpp HEADER network_port.hpp TOP nanet::NetworkPort)
nanet_bench(cut_through_port BENCH cut_through_port_tb.cpp HEADER network_port.hpp TOP nanet::CutThroughPort)
