"""The sparse-unmask-accesses pass."""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.ir import Op
from sparse_opt.passes import Pass


def unmask_accesses(ops: Iterable[Op]) -> None:
    for op in ops:
        if op.name == "vector.mask":
            from sparse_opt.dialects.vector.unmasking import unmask  # noqa: PLC0415 - rarely needed

            unmask(op)


class SparseUnmaskAccesses(Pass):
    """Take each transfer and gather out of its vector.mask, and give it the mask as an operand.

    Checks, copies and casts can then stand beside it, for which a vector.mask has no room.
    """

    def run(self, op: Op) -> None:
        unmask_accesses(op.walk())
