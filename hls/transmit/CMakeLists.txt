nanet_bench(transmit BENCH transmit_tb.cpp HEADER transmit.hpp TOP "nanet::Transmit<4>")
