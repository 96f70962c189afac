"""Moves transposes and broadcasts out of the maps of transfers, into ops of their own."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import vector
from sparse_opt.ir import AffineDim, AffineMap, Builder, Value, VectorType, i64_array
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.convert_vector_to_scf.transfer import (
    Transfer,
    is_masked_by_parent,
)


def _permuted(type: VectorType, order: Sequence[int]) -> VectorType:
    scalable = tuple(type.scalable[n] for n in order)
    return VectorType(tuple(type.shape[n] for n in order), type.element, scalable)


def _transpose(b: Builder, value: Value, order: Sequence[int]) -> Value:
    type = _permuted(value.typed(VectorType), order)
    return b.value(
        vector.TransposeOp, value, type=type, attributes={"permutation": i64_array(order)}
    )


def _inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def _reordered(transfer: Transfer, order: Sequence[int]) -> Transfer:
    return transfer._replace(
        map=transfer.map.replace(results=tuple(transfer.map.results[n] for n in order)),
        type=_permuted(transfer.type, order),
        bounded=[transfer.bounded[n] for n in order],
    )


def _minor_places(map: AffineMap) -> list[int] | None:
    """Where each result would stand in the identity on the last dimensions, if all are there."""
    shift = len(map.results) - map.dim_count
    places = [e.position + shift if isinstance(e, AffineDim) else None for e in map.results]
    if any(place is not None and place < 0 for place in places):
        return None
    free = (place for place in range(len(places)) if place not in places)
    return [next(free) if place is None else place for place in places]


def _places_in_mask_order(map: AffineMap) -> list[int]:
    """Like `_minor_places`, for any map: its dimensions are sorted, around the broadcasts."""
    slots = [n for n, e in enumerate(map.results) if isinstance(e, AffineDim)]
    ordered = sorted(slots, key=lambda n: map.results[n].dims)
    moved = dict(zip(ordered, slots, strict=True))
    return [moved.get(n, n) for n in range(len(map.results))]


def _is_plain(op: vector.TransferOp) -> bool:
    return op.vector_type.rank == len(op.permutation_map.results) and not is_masked_by_parent(op)


def _moves_any(places: list[int]) -> bool:
    return places != sorted(places)


@pattern(vector.TransferReadOp)
def _transpose_after_reading(op: vector.TransferReadOp, b: Rewriter) -> Outcome:
    places = _minor_places(op.permutation_map)
    if places is None and op.mask:
        # The rows of the mask have to be those of the vector.
        places = _places_in_mask_order(op.permutation_map)
    if not (_is_plain(op) and places and _moves_any(places)):
        return NoMatch("the map is not a transpose")
    read = _reordered(Transfer.of(op), _inverse(places)).read(b, op.padding)
    return b.replace(op, _transpose(b, read, places))


@pattern(vector.TransferReadOp)
def _broadcast_after_reading(op: vector.TransferReadOp, b: Rewriter) -> Outcome:
    results = op.permutation_map.results
    count = next((n for n, e in enumerate(results) if isinstance(e, AffineDim)), len(results))
    if not (count and _is_plain(op)):
        return NoMatch("the map does not start with a broadcast")
    inner = Transfer.of(op).inner(count)
    places = _minor_places(inner.map)
    if places is None or _moves_any(places):
        return NoMatch("the rest of the map is not on the last dimensions")
    return b.replace(op, vector.broadcast(b, inner.read(b, op.padding), op.vector_type))


@pattern(vector.TransferWriteOp)
def _transpose_before_writing(op: vector.TransferWriteOp, b: Rewriter) -> Outcome:
    places = _minor_places(op.permutation_map)
    if not (_is_plain(op) and places and _moves_any(places)):
        return NoMatch("the map is not a transpose")
    order = _inverse(places)
    value = _transpose(b, op.value_to_store, order)
    return b.replace(op, _reordered(Transfer.of(op), order).write(b, value))


def _with_unit_dims(b: Builder, value: Value, count: int) -> Value:
    type = value.typed(VectorType)
    wider = VectorType((1,) * count + type.shape, type.element, (False,) * count + type.scalable)
    return vector.broadcast(b, value, wider)


@pattern(vector.TransferWriteOp)
def _write_skipped_dims(op: vector.TransferWriteOp, b: Rewriter) -> Outcome:
    """Gives the vector a unit dimension for each inner one of the base that its map leaves out."""
    map = op.permutation_map
    if not _is_plain(op) or _minor_places(map) is not None:
        return NoMatch("the map is on the last dimensions")
    along = map.positions or ()
    skipped = [dim for dim in range(min(along), map.dim_count) if dim not in along]
    value, mask = _with_unit_dims(b, op.value_to_store, len(skipped)), op.mask
    if mask:
        order = _inverse([*skipped, *sorted(along)])
        mask = _transpose(b, _with_unit_dims(b, mask, len(skipped)), order)
    wider = Transfer.of(op)._replace(
        map=AffineMap.projection(map.dim_count, [*skipped, *along]),
        bounded=[True] * len(skipped) + op.bounded,
        mask=mask,
    )
    return b.replace(op, wider.write(b, value))


PATTERNS = [
    _transpose_after_reading,
    _transpose_before_writing,
    _broadcast_after_reading,
    _write_skipped_dims,
]
