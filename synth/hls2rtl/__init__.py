"""HLS C++ to Verilog, through clang and XLS."""
