"""Lowers vector."""

from sparse_opt.lowering.rules.vector import elements, memory, printing, reductions

__all__ = ["elements", "memory", "printing", "reductions"]
