"""Folds the ops that make a vector from its parts, or list its elements."""

from __future__ import annotations

from sparse_opt.dialects.ub import POISON
from sparse_opt.dialects.vector.folders.positions import absorb_constant_subscripts
from sparse_opt.dialects.vector.geometry import (
    MOST_ELEMENTS_TO_COPY,
    dimensions,
    flat_range,
    splat_source,
)
from sparse_opt.dialects.vector.ops import (
    POISON_INDEX,
    BroadcastOp,
    FromElementsOp,
    InsertOp,
    ToElementsOp,
    broadcasts_to,
)
from sparse_opt.dialects.vector.reshaping import ShapeCastOp
from sparse_opt.ir import IN_PLACE, DenseElementsAttr, FloatAttr, Folded, IntegerAttr, VectorType
from sparse_opt.ir.elements import raw_element
from sparse_opt.ir.folding import folder


@folder(BroadcastOp)
def fold_broadcast(op: BroadcastOp) -> Folded:
    type, constant = op.vector.typed(VectorType), op.source.constant
    if op.source.type is type:
        return op.source
    if (cast := op.source.defined_by(ShapeCastOp)) and broadcasts_to(cast.source.type, type):
        tails = (reversed(dimensions(value.type)) for value in (cast.source, cast.output))
        if all(old == new for old, new in zip(*tails, strict=False)):
            op.source = cast.source
            return IN_PLACE
    if isinstance(constant, IntegerAttr | FloatAttr):
        return DenseElementsAttr.of(type, [constant])
    if isinstance(constant, DenseElementsAttr) and constant.is_splat:
        return DenseElementsAttr(type, constant.raws)
    return POISON if constant is POISON else None


@folder(InsertOp)
def fold_insert(op: InsertOp) -> Folded:
    if op.value_to_store.type is op.dest.type and not op.static_position.values:
        return op.value_to_store
    changed = absorb_constant_subscripts(op, op.dest.typed(VectorType))
    if (earlier := op.dest.defined_by(InsertOp)) and earlier.position == op.position:
        op.dest = earlier.dest
        return IN_PLACE
    if POISON_INDEX in op.static_position.values:
        return POISON
    return _inserted_constant(op) or (IN_PLACE if changed else None)


def _inserted_constant(op: InsertOp) -> DenseElementsAttr | None:
    type = op.dest.typed(VectorType)
    whole, new, part = op.dest.constant, op.value_to_store.constant, flat_range(op, type)
    if not isinstance(whole, DenseElementsAttr) or part is None:
        return None
    if type.element_count > MOST_ELEMENTS_TO_COPY and not op.dest.has_one_use:
        return None
    if not isinstance(new, DenseElementsAttr | IntegerAttr | FloatAttr):
        return None
    raws = new.all_raws if isinstance(new, DenseElementsAttr) else (raw_element(new),)
    old = whole.all_raws
    return DenseElementsAttr(type, old[: part.start] + raws + old[part.stop :])


@folder(FromElementsOp)
def fold_from_elements(op: FromElementsOp) -> Folded:
    listing = op.elements[0].defined_by(ToElementsOp)
    if listing and listing.source.type is op.dest.type and list(listing.results) == op.operands:
        return listing.source
    constants = [value.constant for value in op.elements]
    numbers = [number for number in constants if isinstance(number, IntegerAttr | FloatAttr)]
    if len(numbers) < len(constants):
        return None
    return DenseElementsAttr.of(op.dest.typed(VectorType), numbers)


@folder(ToElementsOp)
def fold_to_elements(op: ToElementsOp) -> Folded:
    if producer := op.source.defined_by(FromElementsOp):
        return producer.elements
    scalar = splat_source(op.source)
    return [scalar] * len(op.results) if scalar else None
