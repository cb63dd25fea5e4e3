"""The NaNet host side: file formats, the register map and the `nanet` command."""
