"""The sparse-copy-insertion pass."""

from __future__ import annotations

from sparse_opt.bufferize.copies import insert_copies
from sparse_opt.bufferize.options import AROUND_SPARSIFICATION
from sparse_opt.ir import Op
from sparse_opt.passes import Pass


class SparseCopyInsertion(Pass, anchor="builtin.module"):
    """Copy each tensor, sparse or dense, that must survive a write to it.

    From here on, the ops that change or free a sparse tensor may be lowered to do so in place.
    """

    def run(self, op: Op) -> None:
        insert_copies(op, AROUND_SPARSIFICATION)
