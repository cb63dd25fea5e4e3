nanet_bench(rdma BENCH rdma_tb.cpp HEADER rdma.hpp TOP nanet::Rdma)
nanet_bench(tlb BENCH tlb_tb.cpp HEADER tlb.hpp TOP nanet::rdma::Tlb)
