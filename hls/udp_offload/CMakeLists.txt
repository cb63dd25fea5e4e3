nanet_bench(udp_receiver BENCH udp_receiver_tb.cpp HEADER udp_receiver.hpp TOP nanet::UdpReceiver)
nanet_bench(udp_offload BENCH udp_offload_tb.cpp HEADER udp_offload.hpp TOP nanet::UdpOffload)
