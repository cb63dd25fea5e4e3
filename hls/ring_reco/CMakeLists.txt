nanet_bench(ring_reco BENCH ring_reco_tb.cpp HEADER ring_reco.hpp TOP nanet::RingReco)
