nanet_bench(packet_buffer BENCH packet_buffer_tb.cpp HEADER packet_buffer_bench.hpp TOP nanet::SmallPacketBuffer)
nanet_bench(packet_arbiter BENCH packet_arbiter_tb.cpp HEADER packet_arbiter_bench.hpp TOP nanet::SmallPacketArbiter)
