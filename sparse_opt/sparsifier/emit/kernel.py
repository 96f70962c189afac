"""Chooses what a kernel's loops are made of."""

from __future__ import annotations

from enum import Enum

from sparse_opt.algebra.plan import Plan
from sparse_opt.ir import Builder, Value
from sparse_opt.sparsifier.emit.scf_nest import ScfNest
from sparse_opt.sparsifier.emit.space_nest import SpaceNest, fits_spaces
from sparse_opt.sparsifier.iterators.traced import traced
from sparse_opt.sparsifier.reader import KernelReader


class EmitStrategy(Enum):
    FUNCTIONAL = "functional"
    SPARSE_ITERATOR = "sparse-iterator"
    DEBUG_INTERFACE = "debug-interface"


def emit_kernel(b: Builder, reader: KernelReader, plan: Plan, strategy: EmitStrategy) -> Value:
    """Builds the loops, and gives the result. A kernel that iterate ops cannot say gets scf's."""
    if strategy is EmitStrategy.DEBUG_INTERFACE:
        return ScfNest(b, reader, plan, traced).emit()
    if strategy is EmitStrategy.SPARSE_ITERATOR and fits_spaces(plan):
        return SpaceNest(b, reader, plan).emit()
    return ScfNest(b, reader, plan).emit()
