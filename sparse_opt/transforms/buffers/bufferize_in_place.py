"""The bufferize-in-place pass."""

from __future__ import annotations

from sparse_opt.bufferize.conversion import bufferize
from sparse_opt.bufferize.copies import insert_copies
from sparse_opt.bufferize.options import AROUND_SPARSIFICATION
from sparse_opt.ir import Op
from sparse_opt.passes import Pass


class BufferizeInPlace(Pass, anchor="builtin.module"):
    """Turn dense tensors into memrefs, once the sparse ones are lowered.

    Each write is in place, unless the passes since sparse-copy-insertion have made a copy needed.
    """

    def run(self, op: Op) -> None:
        insert_copies(op, AROUND_SPARSIFICATION)
        bufferize(op, AROUND_SPARSIFICATION)
