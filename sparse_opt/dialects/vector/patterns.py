"""Canonicalization of vector ops."""

from __future__ import annotations

from sparse_opt.dialects import vector
from sparse_opt.dialects.arith.bases import HasFastMath
from sparse_opt.ir import DenseElementsAttr, Value, VectorType
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern


def uniform_mask(mask: Value) -> bool | None:
    """What all lanes of a mask are known to be, if they are the same."""
    constant, producer = mask.constant, mask.op
    if isinstance(producer, vector.ConstantMaskOp):
        folded = producer.fold()
        constant = folded if isinstance(folded, DenseElementsAttr) else None
    if isinstance(constant, DenseElementsAttr):
        return bool(constant.raws[0]) if constant.is_splat else None
    if isinstance(producer, vector.CreateMaskOp):
        bounds = [bound.constant_int for bound in producer.bounds]
        if any(bound is not None and bound <= 0 for bound in bounds):
            return False
    return None


@pattern(vector.CreateMaskOp)
def mask_of_constants(op: vector.CreateMaskOp, rewriter: Rewriter) -> Outcome:
    type = op.output.typed(VectorType)
    bounds = []
    sizes = zip(type.shape or (1,), type.scalable or (False,), strict=True)
    for value, (size, scalable) in zip(op.bounds, sizes, strict=True):
        bound = value.constant_int
        if bound is None or (scalable and bound > 0):
            return NoMatch("the number of lanes that are set is not known")
        bounds.append(min(max(bound, 0), size))
    bounds = bounds if all(bounds) else [0] * len(bounds)
    return rewriter.replace(op, vector.constant_mask(rewriter, bounds, type))


@pattern(vector.MaskedLoadOp, vector.ExpandLoadOp, vector.GatherOp)
def load_with_known_mask(op: vector.MaskedOp, rewriter: Rewriter) -> Outcome:
    known = uniform_mask(op.mask)
    if known is None or (known and isinstance(op, vector.GatherOp)):
        return NoMatch("the mask matters")
    if known:
        return rewriter.replace(op, vector.load(rewriter, op.base, op.indices, op.vector_type))
    return rewriter.replace(op, op.operands[-1])


@pattern(vector.MaskedStoreOp, vector.CompressStoreOp, vector.ScatterOp)
def store_with_known_mask(op: vector.MaskedOp, rewriter: Rewriter) -> Outcome:
    known = uniform_mask(op.mask)
    if known is None or (known and isinstance(op, vector.ScatterOp)):
        return NoMatch("the mask matters")
    if known:
        vector.store(rewriter, op.operands[-1], op.base, op.indices)
    return rewriter.replace(op, [op.base] * len(op.results))


@pattern(vector.GatherOp, vector.ScatterOp)
def access_to_consecutive_lanes(
    op: vector.GatherOp | vector.ScatterOp, rewriter: Rewriter
) -> Outcome:
    constant, type = op.lanes.constant, op.vector_type
    counted = isinstance(constant, DenseElementsAttr) and constant.all_raws == tuple(
        range(type.element_count)
    )
    if not (counted or op.lanes.defined_by(vector.StepOp)) or type.rank != 1 or any(type.scalable):
        return NoMatch("the lanes are not 0, 1, 2 and so on")
    if not vector.has_unit_stride(op.base.type):
        return NoMatch("the elements are not next to each other in memory")
    access = rewriter, op.base, op.indices, op.mask, op.operands[-1]
    if isinstance(op, vector.GatherOp):
        return rewriter.replace(op, vector.maskedload(*access))
    return rewriter.replace(op, vector.maskedstore(*access))


@pattern(vector.BroadcastOp)
def broadcast_of_broadcast(op: vector.BroadcastOp, rewriter: Rewriter) -> Outcome:
    inner = op.source.defined_by(vector.BroadcastOp)
    if inner is None:
        return NoMatch("the source is not a broadcast")
    return rewriter.replace(op, vector.broadcast(rewriter, inner.source, op.vector.type))


@pattern(vector.ExtractOp, vector.ShapeCastOp, vector.TransposeOp, vector.ExtractStridedSliceOp)
def part_of_splat(op: vector.ExtractOp, rewriter: Rewriter) -> Outcome:
    inner = op.source.defined_by(vector.BroadcastOp)
    if inner is None or isinstance(inner.source.type, VectorType):
        return NoMatch("the source does not repeat one scalar")
    if not isinstance(op.output.type, VectorType):
        return rewriter.replace(op, inner.source)
    return rewriter.replace(op, vector.broadcast(rewriter, inner.source, op.output.type))


@pattern(vector.FromElementsOp)
def repeated_element(op: vector.FromElementsOp, rewriter: Rewriter) -> Outcome:
    if len(dict.fromkeys(op.elements)) != 1:
        return NoMatch("the elements differ")
    return rewriter.replace(op, vector.broadcast(rewriter, op.elements[0], op.dest.type))


@pattern(vector.InsertOp)
def insert_of_everything(op: vector.InsertOp, rewriter: Rewriter) -> Outcome:
    whole, part = op.dest.typed(VectorType), op.value_to_store.type
    count = part.element_count if isinstance(part, VectorType) else 1
    if count != whole.element_count or any(whole.scalable):
        return NoMatch("some of the old elements stay")
    return rewriter.replace(op, vector.broadcast(rewriter, op.value_to_store, whole))


@pattern(vector.ReductionOp)
def reduction_of_one_lane(op: vector.ReductionOp, rewriter: Rewriter) -> Outcome:
    type = op.vector.typed(VectorType)
    if type.element_count != 1 or any(type.scalable):
        return NoMatch("there are several lanes")
    lane = vector.extract(rewriter, op.vector, [0] * type.rank)
    if op.acc:
        kind = vector.combining_op(op.kind.value, type.element)
        flags = {"fastmath": op.fastmath} if issubclass(kind, HasFastMath) else None
        lane = rewriter.value(kind, lane, op.acc, type=lane.type, attributes=flags)
    return rewriter.replace(op, lane)


MASK_PATTERNS = [mask_of_constants, load_with_known_mask, store_with_known_mask]
PATTERNS = [
    *MASK_PATTERNS,
    access_to_consecutive_lanes,
    broadcast_of_broadcast,
    part_of_splat,
    repeated_element,
    insert_of_everything,
    reduction_of_one_lane,
]
