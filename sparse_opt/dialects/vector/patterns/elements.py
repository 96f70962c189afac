"""Patterns for making a vector from its parts, and for taking parts out."""

from __future__ import annotations

from math import prod

from sparse_opt.dialects import arith, vector
from sparse_opt.dialects.vector.geometry import (
    broadcast_source,
    dimensions,
    flat_range,
    flatten,
    shape_of,
    splat_source,
    unflatten,
)
from sparse_opt.ir import DenseElementsAttr, Value, VectorType, before
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(vector.BroadcastOp)
def broadcast_of_broadcast(op: vector.BroadcastOp, rewriter: Rewriter) -> Outcome:
    inner = op.source.defined_by(vector.BroadcastOp)
    if inner is None:
        return NoMatch("the source is not a broadcast")
    return rewriter.replace(op, vector.broadcast(rewriter, inner.source, op.vector.type))


@pattern(vector.ExtractOp)
def extract_of_broadcast(op: vector.ExtractOp, rewriter: Rewriter) -> Outcome:
    source, type = broadcast_source(op.source), op.output.type
    if not (source and isinstance(type, VectorType) and vector.broadcasts_to(source.type, type)):
        return NoMatch("the part is not a broadcast of something")
    return rewriter.replace(op, vector.broadcast(rewriter, source, type))


@pattern(vector.ExtractOp)
def extract_of_mask(op: vector.ExtractOp, rewriter: Rewriter) -> Outcome:
    mask, type = op.source.defined_by(vector.CreateMaskOp), op.output.type
    whole, position = op.source.typed(VectorType), op.position
    if mask is None or not isinstance(type, VectorType) or len(position) + type.rank != whole.rank:
        return NoMatch("it does not take a vector out of a create_mask")
    bounds = [bound.constant_int for bound in mask.bounds]
    is_empty, is_known = any(bound is not None and bound <= 0 for bound in bounds), True
    for dim, (at, bound) in enumerate(zip(position, bounds, strict=False)):
        if bound is not None and isinstance(at, int):
            is_empty |= at >= bound
        else:
            is_known &= bound is not None and bound >= whole.shape[dim] and not whole.scalable[dim]
    if is_empty:
        return rewriter.replace(op, arith.zero(rewriter, type))
    if not is_known or not type.rank:
        return NoMatch("the part may lie outside the bounds")
    return rewriter.replace(op, vector.create_mask(rewriter, mask.bounds[len(position) :], type))


@pattern(vector.ExtractOp)
def extract_all_of_shape_cast(op: vector.ExtractOp, rewriter: Rewriter) -> Outcome:
    cast, type = op.source.defined_by(vector.ShapeCastOp), op.output.type
    whole = op.source.typed(VectorType)
    if cast is None or not isinstance(type, VectorType):
        return NoMatch("it does not take a vector out of a shape_cast")
    if (type.element_count, sum(type.scalable)) != (whole.element_count, sum(whole.scalable)):
        return NoMatch("it takes only some elements")
    return rewriter.replace(op, vector.shape_cast(rewriter, cast.source, type))


@pattern(vector.ExtractOp)
def extract_of_elements(op: vector.ExtractOp, rewriter: Rewriter) -> Outcome:
    listed = op.source.defined_by(vector.FromElementsOp)
    part = flat_range(op, op.source.typed(VectorType)) if listed else None
    if listed is None or part is None or not isinstance(op.output.type, VectorType):
        return NoMatch("it does not take a known vector out of listed elements")
    elements = listed.elements[part.start : part.stop]
    return rewriter.replace(op, vector.from_elements(rewriter, elements, op.output.type))


@pattern(vector.FromElementsOp)
def repeated_element(op: vector.FromElementsOp, rewriter: Rewriter) -> Outcome:
    if len(dict.fromkeys(op.elements)) != 1:
        return NoMatch("the elements differ")
    return rewriter.replace(op, vector.broadcast(rewriter, op.elements[0], op.dest.type))


@pattern(vector.FromElementsOp)
def elements_of_subvector(op: vector.FromElementsOp, rewriter: Rewriter) -> Outcome:
    first, count = op.elements[0].defined_by(vector.ExtractOp), len(op.elements)
    whole = first.source.typed(VectorType) if first else None
    if first is None or whole is None or not (start := flat_range(first, whole)):
        return NoMatch("the first element is not extracted from a known place")
    for offset, element in enumerate(op.elements):
        taken = element.defined_by(vector.ExtractOp)
        place = flat_range(taken, whole) if taken and taken.source is first.source else None
        if place is None or place.start != start.start + offset:
            return NoMatch("the elements are not consecutive ones of one vector")
    depths = [depth for depth in range(whole.rank) if prod(whole.shape[depth:]) == count]
    if not depths or start.start % count:
        return NoMatch("the elements are not those of a subvector")
    position = first.static_position.values[: depths[-1]]
    part = rewriter.folded(vector.extract(rewriter, first.source, position))
    return rewriter.replace(op, vector.shape_cast(rewriter, part, op.dest.type))


@pattern(vector.ToElementsOp)
def elements_of_broadcast(op: vector.ToElementsOp, rewriter: Rewriter) -> Outcome:
    inner = op.source.defined_by(vector.BroadcastOp)
    if inner is None or not isinstance(inner.source.type, VectorType):
        return NoMatch("the source is not a broadcast of a vector")
    few, many = inner.source.type.shape, shape_of(op.source.type)
    elements, picked = vector.to_elements(rewriter, inner.source), []
    for flat in range(len(op.results)):
        position = unflatten(flat, many)[len(many) - len(few) :]
        kept = [at % size for at, size in zip(position, few, strict=True)]
        picked.append(elements[flatten(kept, few)])
    return rewriter.replace(op, picked)


@pattern(vector.InsertOp)
def insert_of_everything(op: vector.InsertOp, rewriter: Rewriter) -> Outcome:
    whole, part = op.dest.typed(VectorType), op.value_to_store.type
    added = dimensions(whole)[: whole.rank - len(shape_of(part))]
    if prod(shape_of(part)) != whole.element_count or any(scalable for _, scalable in added):
        return NoMatch("some of the old elements stay")
    return rewriter.replace(op, vector.broadcast(rewriter, op.value_to_store, whole))


@pattern(vector.InsertOp)
def insert_into_same_splat(op: vector.InsertOp, rewriter: Rewriter) -> Outcome:
    scalar = splat_source(op.value_to_store)
    if scalar is None or scalar is not splat_source(op.dest):
        return NoMatch("the two do not repeat one scalar")
    return rewriter.replace(op, vector.broadcast(rewriter, scalar, op.dest.type))


@pattern(vector.InsertOp)
def inserts_of_every_element(op: vector.InsertOp, rewriter: Rewriter) -> Outcome:
    type = op.dest.typed(VectorType)
    if any(isinstance(u, vector.InsertOp) and u.dest is op.output for u in op.output.users):
        return NoMatch("the chain of insertions goes on")
    chain: list[tuple[Value, range]] = []
    link: vector.InsertOp | None = op
    while link:
        part = flat_range(link, type)
        if part is None or not (link is op or link.output.has_one_use):
            return NoMatch("a position is not known, or a step has other users")
        chain.append((link.value_to_store, part))
        link = link.dest.defined_by(vector.InsertOp)
    written: set[int] = set()
    for length, (_, part) in enumerate(chain, 1):
        written.update(part)
        if len(written) == type.element_count:
            return rewriter.replace(op, _assembled(rewriter, chain[:length], type))
    return NoMatch("some of the old elements stay")


def _assembled(rewriter: Rewriter, parts: list[tuple[Value, range]], type: VectorType) -> Value:
    """From the parts that were inserted, the last first."""
    elements: dict[int, Value] = {}
    for value, part in reversed(parts):
        is_vector = isinstance(value.type, VectorType)
        scalars = vector.to_elements(rewriter, value) if is_vector else [value]
        elements.update(zip(part, scalars, strict=True))
    return vector.from_elements(rewriter, [elements[n] for n in sorted(elements)], type)


@pattern(vector.StepOp)
def comparison_of_step(op: vector.StepOp, rewriter: Rewriter) -> Outcome:
    """An unsigned comparison with a number may come out the same in each lane."""
    type = op.output.typed(VectorType)
    for user in () if any(type.scalable) else reversed(op.output.users):
        bound = user.rhs.constant if isinstance(user, arith.CmpIOp) else None
        if isinstance(user, arith.CmpIOp) and isinstance(bound, DenseElementsAttr):
            verdict = _for_all_lanes(user.predicate, type.element_count, bound.raws[0] % 2**64)
            if bound.is_splat and verdict is not None:
                rewriter.point = before(user)
                return rewriter.replace(user, arith.number(rewriter, verdict, user.result.type))
    return NoMatch("no comparison is decided")


def _for_all_lanes(predicate: str, count: int, bound: int) -> bool | None:
    if predicate in ("ule", "ugt"):
        return predicate == "ule" if count - 1 <= bound else None
    if predicate in ("ult", "uge", "eq", "ne"):
        return predicate in ("ult", "ne") if count <= bound else None
    return None


PATTERNS = patterns_in(__name__)
