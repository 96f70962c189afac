"""Lowers vector."""

from sparse_opt.lowering.rules.vector import elements, masks, memory, printing, reductions

__all__ = ["elements", "masks", "memory", "printing", "reductions"]
