"""Passes that lower to the llvm dialect and to libm. Their rules are in `lowering`."""
