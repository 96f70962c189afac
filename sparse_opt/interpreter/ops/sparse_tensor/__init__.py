"""The sparse_tensor dialect."""

from sparse_opt.interpreter.ops.sparse_tensor import arrays, loops, semirings, whole

__all__ = ["arrays", "loops", "semirings", "whole"]
