"""Folds `vector.extract` by taking the part from where it was before."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from sparse_opt.dialects.ub import POISON
from sparse_opt.dialects.vector.folders.positions import absorb_constant_subscripts, set_position
from sparse_opt.dialects.vector.geometry import (
    broadcast_source,
    dimensions,
    flat_range,
    shape_of,
    unflatten,
)
from sparse_opt.dialects.vector.ops import (
    POISON_INDEX,
    ExtractOp,
    FromElementsOp,
    InsertOp,
    subvector_type,
)
from sparse_opt.dialects.vector.reshaping import (
    ExtractStridedSliceOp,
    InsertStridedSliceOp,
    ShapeCastOp,
    ShuffleOp,
    TransposeOp,
    integers,
)
from sparse_opt.ir import Attribute, DenseElementsAttr, Folded, Value, VectorType
from sparse_opt.ir.folding import folder


@folder(ExtractOp)
def fold_extract(op: ExtractOp) -> Folded:
    whole = op.source.typed(VectorType)
    if whole is op.output.type and not op.static_position.values:
        return op.source
    changed = absorb_constant_subscripts(op, whole)
    if op.source.constant is POISON or POISON_INDEX in op.static_position.values:
        return POISON
    found: Value | Attribute | None = _from_constant(op)
    if found is None and op.output.type is subvector_type(whole, len(op.static_position.values)):
        found = _from_broadcast(op) or (None if op.dynamic_position else _from_producer(op))
    return found or (op.output if changed else None)


def _redirect(op: ExtractOp, source: Value, position: Sequence[int | Value]) -> Value:
    """Makes `op` take its part from elsewhere."""
    if source.type is op.output.type:
        return source
    op.source = source
    set_position(op, position)
    return op.output


def _from_constant(op: ExtractOp) -> Attribute | None:
    constant, type = op.source.constant, op.output.type
    if not isinstance(constant, DenseElementsAttr):
        return None
    part = range(1) if constant.is_splat else flat_range(op, op.source.typed(VectorType))
    if part is None:
        return None
    if isinstance(type, VectorType):
        return DenseElementsAttr(type, constant.raws[part.start : part.stop])
    return constant.element(part.start)


def _from_broadcast(op: ExtractOp) -> Value | None:
    source = broadcast_source(op.source)
    if source is None or source.type is op.output.type:
        return source
    sizes, wanted = dimensions(source.type), dimensions(op.output.type)
    depth = len(sizes) - len(wanted)
    if depth < 0 or sizes[depth:] != wanted:
        return None
    subscripts = zip(sizes, op.position[len(op.position) - depth :], strict=False)
    return _redirect(op, source, [0 if size == (1, False) else at for size, at in subscripts])


def _from_producer(op: ExtractOp) -> Value | Attribute | None:
    position, producer = op.static_position.values, op.source.op
    match producer:
        case ExtractOp() if not producer.dynamic_position:
            outer, whole = producer.static_position.values, producer.source.typed(VectorType)
            if op.source.type is subvector_type(whole, len(outer)):
                return _redirect(op, producer.source, outer + position)
        case InsertOp() | TransposeOp():
            return _through_inserts_and_transposes(op)
        case ShuffleOp() if len(position) == producer.v1.typed(VectorType).rank == 1:
            pick, (count,) = producer.mask.values[position[0]], shape_of(producer.v1.type)
            source, at = (producer.v1, pick) if pick < count else (producer.v2, pick - count)
            return _redirect(op, source, [at])
        case ShapeCastOp():
            return _through_shape_cast(op, producer.source)
        case ExtractStridedSliceOp():
            sizes, depth = dimensions(producer.source.type), len(position)
            if sizes[depth:] == dimensions(op.output.type):
                offsets = integers(producer.offsets) + [0] * depth
                moved = [at + offset for at, offset in zip(position, offsets, strict=False)]
                return _redirect(op, producer.source, moved)
        case InsertStridedSliceOp():
            return _through_inserted_slices(op)
        case FromElementsOp() if not isinstance(op.output.type, VectorType):
            part = flat_range(op, op.source.typed(VectorType))
            return producer.elements[part.start] if part else None
    return None


def _through_inserts_and_transposes(op: ExtractOp) -> Value | None:
    # The dimensions of the part are the negative entries, which must end up last and in order.
    inner = [-1 - dim for dim in range(len(shape_of(op.output.type)))]
    source, position = op.source, [*op.static_position.values, *inner]
    while isinstance(producer := source.op, InsertOp | TransposeOp):
        if isinstance(producer, TransposeOp):
            order = producer.permutation.values
            source, position = producer.source, [position[order.index(n)] for n in sorted(order)]
            continue
        written = list(producer.static_position.values)
        if any(
            min(pair) >= 0 and pair[0] != pair[1] for pair in zip(written, position, strict=False)
        ):
            source = producer.dest
            continue
        stored, whole = producer.value_to_store, source.typed(VectorType)
        covers = written == position[: len(written)] and min(written, default=0) >= 0
        if not covers or stored.type is not subvector_type(whole, len(written)):
            return None
        source, position = stored, position[len(written) :]
        break
    depth = len(position) - len(inner)
    return _redirect(op, source, position[:depth]) if position[depth:] == inner else None


def _through_shape_cast(op: ExtractOp, source: Value) -> Value | None:
    sizes, wanted = dimensions(source.type), dimensions(op.output.type)
    depth, whole = len(sizes) - len(wanted), op.source.typed(VectorType)
    if depth < 0 or sizes[depth:] != wanted or any(scalable for _, scalable in sizes[:depth]):
        return None
    position = op.static_position.values
    flat = sum(at * prod(whole.shape[n + 1 : len(position)]) for n, at in enumerate(position))
    return _redirect(op, source, unflatten(flat, shape_of(source.type)[:depth]))


def _through_inserted_slices(op: ExtractOp) -> Value | None:
    position, wanted = op.static_position.values, dimensions(op.output.type)
    insertion = op.source.defined_by(InsertStridedSliceOp)
    while insertion:
        stored = insertion.value_to_store
        added = op.source.typed(VectorType).rank - len(shape_of(stored.type))
        sizes = [1] * added + list(shape_of(stored.type))
        moved = [
            at - start for at, start in zip(position, integers(insertion.offsets), strict=False)
        ]
        if all(0 <= at < size for at, size in zip(moved, sizes, strict=False)):
            fits = added <= len(moved) and dimensions(stored.type)[len(moved) - added :] == wanted
            return _redirect(op, stored, moved[added:]) if fits else None
        insertion = insertion.dest.defined_by(InsertStridedSliceOp)
    return None
