"""Patterns for `vector.shape_cast`, `transpose` and `shuffle`."""

from __future__ import annotations

from math import prod

from sparse_opt.dialects import vector
from sparse_opt.dialects.vector.geometry import (
    UNIT_DIMENSION,
    dimensions,
    flatten,
    keeps_order,
    repetition,
    shape_of,
    splat_source,
    unflatten,
)
from sparse_opt.ir import VectorType
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(vector.ShapeCastOp)
def shape_cast_of_mask(op: vector.ShapeCastOp, rewriter: Rewriter) -> Outcome:
    """It drops trailing units, in which the mask is set."""
    mask, (source, type) = op.source.op, op.types
    dropped = source.rank - type.rank
    if not type.rank or dimensions(source) != dimensions(type) + [UNIT_DIMENSION] * dropped:
        return NoMatch("it does more than drop trailing units")
    if isinstance(mask, vector.CreateMaskOp):
        if all(bound.constant_int == 1 for bound in mask.bounds[type.rank :]):
            kept = mask.bounds[: type.rank]
            return rewriter.replace(op, vector.create_mask(rewriter, kept, type))
    elif isinstance(mask, vector.ConstantMaskOp):
        bounds = mask.mask_dim_sizes.values[: type.rank]
        return rewriter.replace(op, vector.constant_mask(rewriter, bounds, type))
    return NoMatch("the source is not a mask that is set in those dimensions")


@pattern(vector.ShapeCastOp)
def shape_cast_of_broadcast(op: vector.ShapeCastOp, rewriter: Rewriter) -> Outcome:
    inner, (middle, type) = op.source.defined_by(vector.BroadcastOp), op.types
    if inner is None:
        return NoMatch("the source is not a broadcast")
    source = inner.source.type
    runs = repetition(source, middle) or []
    if isinstance(source, VectorType) and not any(repeats for repeats, _, _ in runs):
        return rewriter.replace(op, vector.shape_cast(rewriter, inner.source, type))
    if repetition(source, type) != runs:
        return NoMatch("one broadcast would order the elements otherwise")
    return rewriter.replace(op, vector.broadcast(rewriter, inner.source, type))


@pattern(vector.TransposeOp)
def transpose_of_mask(op: vector.TransposeOp, rewriter: Rewriter) -> Outcome:
    mask, order, type = op.source.op, op.permutation.values, op.output.type
    if isinstance(mask, vector.CreateMaskOp):
        values = [mask.bounds[dim] for dim in order]
        return rewriter.replace(op, vector.create_mask(rewriter, values, type))
    if isinstance(mask, vector.ConstantMaskOp):
        bounds = [mask.mask_dim_sizes.values[dim] for dim in order]
        return rewriter.replace(op, vector.constant_mask(rewriter, bounds, type))
    return NoMatch("the source is not a mask")


@pattern(vector.TransposeOp)
def transpose_of_shape_cast(op: vector.TransposeOp, rewriter: Rewriter) -> Outcome:
    cast = op.source.defined_by(vector.ShapeCastOp)
    if cast is None or not keeps_order(op):
        return NoMatch("it does not just move the units of a shape_cast")
    return rewriter.replace(op, vector.shape_cast(rewriter, cast.source, op.output.type))


@pattern(vector.TransposeOp)
def transpose_of_transpose(op: vector.TransposeOp, rewriter: Rewriter) -> Outcome:
    first = op.source.defined_by(vector.TransposeOp)
    if first is None:
        return NoMatch("the source is not transposed")
    order = [first.permutation.values[dim] for dim in op.permutation.values]
    return rewriter.replace(op, vector.transpose(rewriter, first.source, order))


@pattern(vector.TransposeOp)
def transpose_of_elements(op: vector.TransposeOp, rewriter: Rewriter) -> Outcome:
    listed, (source, type) = op.source.defined_by(vector.FromElementsOp), op.types
    if listed is None:
        return NoMatch("the source does not list its elements")
    back = [op.permutation.values.index(dim) for dim in range(type.rank)]
    positions = (unflatten(flat, type.shape) for flat in range(type.element_count))
    elements = [listed.operands[flatten([at[n] for n in back], source.shape)] for at in positions]
    return rewriter.replace(op, vector.from_elements(rewriter, elements, type))


@pattern(vector.TransposeOp)
def transpose_of_broadcast(op: vector.TransposeOp, rewriter: Rewriter) -> Outcome:
    """It may permute each run of repeated dimensions within itself."""
    inner, order = op.source.defined_by(vector.BroadcastOp), op.permutation.values
    if inner is None:
        return NoMatch("the source is not a broadcast")
    sizes = dimensions(inner.source.type)
    for dim, size in enumerate(sizes, len(order) - len(sizes)):
        if size != UNIT_DIMENSION and (order[dim] != dim or max(order[: dim + 1]) > dim):
            return NoMatch("it moves a dimension of the source, or another past it")
    return rewriter.replace(op, vector.broadcast(rewriter, inner.source, op.output.type))


@pattern(vector.ShuffleOp)
def shuffle_of_splats(op: vector.ShuffleOp, rewriter: Rewriter) -> Outcome:
    scalar = splat_source(op.v1)
    if scalar is None or scalar is not splat_source(op.v2):
        return NoMatch("the two do not repeat one scalar")
    return rewriter.replace(op, vector.broadcast(rewriter, scalar, op.vector.type))


@pattern(vector.ShuffleOp)
def shuffle_that_interleaves(op: vector.ShuffleOp, rewriter: Rewriter) -> Outcome:
    shape = shape_of(op.v1.type)
    count = prod(shape)
    if len(shape) > 1 or op.v1.type is not op.v2.type:
        return NoMatch("the operands are not two like rows")
    if op.mask.values != tuple(n // 2 + n % 2 * count for n in range(2 * count)):
        return NoMatch("it does not take from each in turn")
    woven = rewriter.value(vector.InterleaveOp, op.v1, op.v2, type=op.vector.type)
    return rewriter.replace(op, woven)


@pattern(vector.ShuffleOp)
def shuffle_of_one_scalar(op: vector.ShuffleOp, rewriter: Rewriter) -> Outcome:
    if shape_of(op.v1.type) or len(op.mask.values) != 1:
        return NoMatch("it does not pick one of two vectors of rank 0")
    picked = op.v2 if op.mask.values[0] else op.v1
    return rewriter.replace(op, vector.broadcast(rewriter, picked, op.vector.type))


PATTERNS = patterns_in(__name__)
