"""vector.mask. The rule of the op in it applies the mask."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from sparse_opt.ir import Op, Value, VectorType
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.rows import by_rows

if TYPE_CHECKING:
    from sparse_opt.dialects.vector.masking import MaskOp


def masking(op: Op) -> MaskOp | None:
    parent = op.parent_op
    return cast("MaskOp", parent) if parent and parent.name == "vector.mask" else None


def mask_around(op: Op) -> Value | None:
    outer = masking(op)
    return outer.mask if outer else None


def blend(c: Lowering, type: VectorType, mask: Value, chosen: Value, others: Value) -> Value:
    """Of new values."""
    return by_rows(
        c, type, lambda at: c.select(*(c.member(v, *at) for v in (mask, chosen, others)))
    )


@lowers("vector.mask")
def _mask(c: Lowering, op: MaskOp) -> list[Lowered]:
    results = op.body.terminator.operands
    if op.masked:
        c.apply_rule(op.masked)
    elif op.passthru:
        type = op.passthru.typed(VectorType)
        return [blend(c, type, *c.all([op.mask, *results, op.passthru]))]
    return [c.lowered[value] for value in results]
