"""The subscripts of `vector.extract` and `vector.insert`."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.vector.ops import POISON_INDEX, PositionedOp
from sparse_opt.ir import DYNAMIC, Value, VectorType, i64_array


def set_position(op: PositionedOp, position: Sequence[int | Value]) -> None:
    leading = op.operands[: len(op.declared.operands) - 1]
    op.set_operands([*leading, *(item for item in position if isinstance(item, Value))])
    op.static_position = i64_array(n if isinstance(n, int) else DYNAMIC for n in position)


def absorb_constant_subscripts(op: PositionedOp, whole: VectorType) -> bool:
    old, new = op.position, []
    for item, size in zip(old, whole.shape, strict=False):
        known = None if isinstance(item, int) else item.constant_int
        new.append(known if known is not None and POISON_INDEX <= known < size else item)
    if new != old:
        set_position(op, new)
    return new != old
