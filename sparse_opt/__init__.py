"""A sparse tensor compiler for MLIR's textual IR."""
