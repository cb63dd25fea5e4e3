nanet_bench(packet_buffer BENCH packet_buffer_tb.cpp HEADER packet_buffer_bench.hpp TOP nanet::SmallPacketBuffer)
