"""The passes that put a program on a GPU."""
