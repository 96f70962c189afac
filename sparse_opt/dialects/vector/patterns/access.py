"""Patterns for masks, and for the loads and stores that take one."""

from __future__ import annotations

from sparse_opt.dialects import arith, vector
from sparse_opt.dialects.vector.masks import enclosing_mask, uniform_mask
from sparse_opt.ir import DenseElementsAttr, Value, VectorType
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern


def _times_vscale(value: Value) -> int | None:
    """The constant that `value` is `vscale` times."""
    if value.defined_by(vector.VectorScaleOp):
        return 1
    product = value.defined_by(arith.MulIOp)
    if product and product.lhs.defined_by(vector.VectorScaleOp):
        return product.rhs.constant_int
    return None


@pattern(vector.CreateMaskOp)
def mask_of_constants(op: vector.CreateMaskOp, rewriter: Rewriter) -> Outcome:
    type = op.output.typed(VectorType)
    bounds = []
    sizes = zip(type.shape or (1,), type.scalable or (False,), strict=True)
    for value, (size, scalable) in zip(op.bounds, sizes, strict=True):
        bound = value.constant_int
        if scalable and (multiple := _times_vscale(value)) is not None and multiple >= size:
            bound = size
        elif bound is None or (scalable and bound > 0):
            return NoMatch("the number of lanes that are set is not known")
        bounds.append(min(max(bound, 0), size))
    bounds = bounds if all(bounds) else [0] * len(bounds)
    return rewriter.replace(op, vector.constant_mask(rewriter, bounds, type))


@pattern(vector.MaskedLoadOp, vector.ExpandLoadOp, vector.GatherOp)
def load_with_known_mask(op: vector.MaskedOp, rewriter: Rewriter) -> Outcome:
    known = uniform_mask(op.mask)
    if known is None or (known and isinstance(op, vector.GatherOp)) or enclosing_mask(op):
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
    if enclosing_mask(op):
        return NoMatch("a second mask guards it")
    if not vector.has_unit_stride(op.base.type):
        return NoMatch("the elements are not next to each other in memory")
    access = rewriter, op.base, op.indices, op.mask, op.operands[-1]
    if isinstance(op, vector.GatherOp):
        return rewriter.replace(op, vector.maskedload(*access))
    return rewriter.replace(op, vector.maskedstore(*access))


MASK_PATTERNS = [mask_of_constants, load_with_known_mask, store_with_known_mask]
PATTERNS = [*MASK_PATTERNS, access_to_consecutive_lanes]
