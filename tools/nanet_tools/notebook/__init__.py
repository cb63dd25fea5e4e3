"""What the functions of `nanet_tools.study` return."""
