"""Turns tensors into memrefs, in two halves that other passes can run between.

`insert_copies` finds each write that cannot happen in place, and gives it a tensor of its own.
From then on every op may overwrite its destination, which `bufferize` makes it do.
"""

from sparse_opt.bufferize.conversion import bufferize
from sparse_opt.bufferize.copies import annotate_decisions, insert_copies
from sparse_opt.bufferize.options import AROUND_SPARSIFICATION, Layout, Options, Order

__all__ = [
    "AROUND_SPARSIFICATION",
    "Layout",
    "Options",
    "Order",
    "annotate_decisions",
    "bufferize",
    "insert_copies",
]
