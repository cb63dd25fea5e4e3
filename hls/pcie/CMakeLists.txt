nanet_bench(pcie BENCH tb/pcie_tb.cpp HEADER pcie.hpp TOP nanet::Pcie)
nanet_bench(pcie_gen3 BENCH tb/pcie_tb.cpp HEADER pcie.hpp TOP nanet::PcieGen3 DEFINES NANET_PCIE_GEN3=1)
