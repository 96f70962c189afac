"""The bufferize-in-place pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.bufferize import AROUND_SPARSIFICATION, bufferize
from sparse_opt.ir import Op
from sparse_opt.passes import Pass


@dataclass(frozen=True)
class BufferizeInPlace(Pass, anchor="builtin.module"):
    """Turn dense tensors into memrefs, with every write in place.

    It is the second half of bufferization, and right only after sparse-copy-insertion.
    """

    def run(self, op: Op) -> None:
        bufferize(op, AROUND_SPARSIFICATION)
