"""Turns tensors into memrefs, in two halves.

`insert_copies` finds each write that cannot happen in place, and gives it a tensor of its own.
Then every op may overwrite its destination, which `bufferize` makes it do. Those decisions do not
outlast other passes, to which a tensor is still a value, so whatever lowers a write decides anew.
"""

from sparse_opt.bufferize.conversion import bufferize
from sparse_opt.bufferize.copies import annotate_decisions, insert_copies
from sparse_opt.bufferize.options import (
    AFTER_KERNELS,
    AROUND_SPARSIFICATION,
    BEFORE_KERNELS,
    Layout,
    Options,
    Order,
)

__all__ = [
    "AFTER_KERNELS",
    "AROUND_SPARSIFICATION",
    "BEFORE_KERNELS",
    "Layout",
    "Options",
    "Order",
    "annotate_decisions",
    "bufferize",
    "insert_copies",
]
