"""Lowers vector."""

from sparse_opt.lowering.rules.vector import elements, memory, printing

__all__ = ["elements", "memory", "printing"]
