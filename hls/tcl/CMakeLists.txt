nanet_bench(tcl BENCH tcl_tb.cpp HEADER tcl.hpp TOP nanet::Tcl4)
