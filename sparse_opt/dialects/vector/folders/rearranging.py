"""Folds the ops that rearrange the elements of vectors."""

from __future__ import annotations

from sparse_opt.dialects.ub import POISON
from sparse_opt.dialects.vector.geometry import flat_box, keeps_order, shape_of
from sparse_opt.dialects.vector.ops import POISON_INDEX, BroadcastOp
from sparse_opt.dialects.vector.reshaping import (
    BitCastOp,
    ExtractStridedSliceOp,
    InsertStridedSliceOp,
    ShapeCastOp,
    ShuffleOp,
    TransposeOp,
    integers,
    integers_attr,
)
from sparse_opt.ir import (
    IN_PLACE,
    DenseElementsAttr,
    Folded,
    IntegerType,
    VectorType,
    bit_width,
    f16,
    f32,
)
from sparse_opt.ir.attributes import wrap_integer
from sparse_opt.ir.elements import RawElement
from sparse_opt.ir.folding import folder


@folder(ShapeCastOp)
def fold_shape_cast(op: ShapeCastOp) -> Folded:
    type, producer, constant = op.output.typed(VectorType), op.source.op, op.source.constant
    if op.source.type is type:
        return op.source
    if isinstance(producer, ShapeCastOp) or (
        isinstance(producer, TransposeOp) and keeps_order(producer)
    ):
        op.source = producer.source
        return IN_PLACE
    if isinstance(producer, BroadcastOp) and producer.source.type is type:
        return producer.source
    if isinstance(constant, DenseElementsAttr):
        return DenseElementsAttr(type, constant.raws)
    return POISON if constant is POISON else None


@folder(BitCastOp)
def fold_bitcast(op: BitCastOp) -> Folded:
    (source, type), constant = op.types, op.source.constant
    if source is type:
        return op.source
    if inner := op.source.defined_by(BitCastOp):
        op.source = inner.source
        return op.source if op.source.type is type else IN_PLACE
    if not isinstance(constant, DenseElementsAttr) or not constant.is_splat:
        return None
    narrow, wide = bit_width(source.element), bit_width(type.element)
    if not 0 < narrow < wide or wide % narrow:
        return None
    bits = constant.raws[0] & ((1 << narrow) - 1)
    repeated = sum(bits << shift for shift in range(0, wide, narrow))
    if isinstance(source.element, IntegerType) and isinstance(type.element, IntegerType):
        return DenseElementsAttr(type, (wrap_integer(repeated, type.element),))
    is_widened_half = (source.element, type.element) == (f16, f32)
    return DenseElementsAttr(type, (repeated,)) if is_widened_half else None


@folder(TransposeOp)
def fold_transpose(op: TransposeOp) -> Folded:
    (source, type), constant = op.types, op.source.constant
    if isinstance(constant, DenseElementsAttr) and constant.is_splat:
        return DenseElementsAttr(type, constant.raws)
    if constant is POISON:
        return POISON
    return op.source if source is type and keeps_order(op) else None


@folder(ExtractStridedSliceOp)
def fold_extract_strided_slice(op: ExtractStridedSliceOp) -> Folded:
    (source, type), constant = op.types, op.source.constant
    if source is type:
        return op.source
    if not isinstance(constant, DenseElementsAttr):
        return IN_PLACE if _slice_what_was_inserted(op) else None
    if constant.is_splat:
        return DenseElementsAttr(type, constant.raws)
    places = flat_box(integers(op.offsets), type.shape, source.shape)
    return DenseElementsAttr(type, tuple(constant.raws[place] for place in places))


def _slice_what_was_inserted(op: ExtractStridedSliceOp) -> bool:
    whole, part = op.types
    offsets = integers(op.offsets)
    starts = offsets + [0] * (whole.rank - len(offsets))
    insertion = op.source.defined_by(InsertStridedSliceOp)
    while insertion and len(bounds := shape_of(insertion.value_to_store.type)) == whole.rank:
        moved = [a - b for a, b in zip(starts, integers(insertion.offsets), strict=True)]
        spans = list(zip(moved, part.shape, bounds, strict=True))
        if all(0 <= start <= bound - size for start, size, bound in spans):
            op.source, op.offsets = insertion.value_to_store, integers_attr(moved[: len(offsets)])
            return True
        if all(-size < start < bound for start, size, bound in spans):
            return False
        insertion = insertion.dest.defined_by(InsertStridedSliceOp)
    return False


@folder(InsertStridedSliceOp)
def fold_insert_strided_slice(op: InsertStridedSliceOp) -> Folded:
    return op.value_to_store if op.value_to_store.type is op.dest.type else None


@folder(ShuffleOp)
def fold_shuffle(op: ShuffleOp) -> Folded:
    picks, start = op.mask.values, 0
    if not shape_of(op.v1.type):
        return None
    for source in op.operands:
        count = shape_of(source.type)[0]
        if picks == tuple(range(start, start + count)):
            return source
        start += count
    constants = [source.constant for source in op.operands]
    if constants == [POISON, POISON]:
        return POISON
    dense = [found for found in constants if isinstance(found, DenseElementsAttr)]
    if len(dense) + constants.count(POISON) < 2 or len(shape_of(op.v1.type)) > 1:
        return None
    # Any value may stand for poison.
    filler = dense[0].raws[0]
    raws: list[RawElement] = []
    for source, found in zip(op.operands, constants, strict=True):
        known = isinstance(found, DenseElementsAttr)
        raws += dense.pop(0).all_raws if known else [filler] * shape_of(source.type)[0]
    picked = tuple(filler if pick == POISON_INDEX else raws[pick] for pick in picks)
    return DenseElementsAttr(op.vector.typed(VectorType), picked)
