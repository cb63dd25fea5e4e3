"""The user's own kernels, which may lie anywhere. docs/reference/sockets.md is the manual."""
