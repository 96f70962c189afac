"""What is known of a mask, and of the op that one guards."""

from __future__ import annotations

from sparse_opt.dialects.vector.ops import ConstantMaskOp, CreateMaskOp
from sparse_opt.ir import DenseElementsAttr, Op, Value


def uniform_mask(mask: Value) -> bool | None:
    """What all lanes of a mask are known to be, if they are the same."""
    constant, producer = mask.constant, mask.op
    if isinstance(producer, ConstantMaskOp):
        folded = producer.fold()
        constant = folded if isinstance(folded, DenseElementsAttr) else None
    if isinstance(constant, DenseElementsAttr):
        return bool(constant.raws[0]) if constant.is_splat else None
    if isinstance(producer, CreateMaskOp):
        bounds = [bound.constant_int for bound in producer.bounds]
        if any(bound is not None and bound <= 0 for bound in bounds):
            return False
    return None


def enclosing_mask(op: Op) -> Op | None:
    """The `vector.mask` that guards `op`."""
    parent = op.parent_op
    return parent if parent is not None and parent.name == "vector.mask" else None
