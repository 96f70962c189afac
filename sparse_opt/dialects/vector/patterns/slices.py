"""Patterns for `vector.extract_strided_slice` and `insert_strided_slice`."""

from __future__ import annotations

from sparse_opt.dialects import arith, vector
from sparse_opt.dialects.vector import ExtractStridedSliceOp, InsertStridedSliceOp, integers
from sparse_opt.dialects.vector.geometry import (
    MOST_ELEMENTS_TO_COPY,
    flat_box,
    shape_of,
    splat_source,
)
from sparse_opt.ir import DenseElementsAttr, VectorType
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(ExtractStridedSliceOp)
def slice_of_mask(op: ExtractStridedSliceOp, rewriter: Rewriter) -> Outcome:
    mask, offsets, type = op.source.op, integers(op.offsets), op.types[1]
    if isinstance(mask, vector.CreateMaskOp):
        values = list(mask.bounds)
        for dim, offset in enumerate(offsets):
            values[dim] = arith.subi(rewriter, values[dim], arith.index_constant(rewriter, offset))
        return rewriter.replace(op, vector.create_mask(rewriter, values, type))
    if not isinstance(mask, vector.ConstantMaskOp):
        return NoMatch("the source is not a mask")
    bounds = list(mask.mask_dim_sizes.values)
    for dim, offset in enumerate(offsets):
        bounds[dim] = min(max(bounds[dim] - offset, 0), type.shape[dim])
    bounds = bounds if all(bounds) else [0] * len(bounds)
    return rewriter.replace(op, vector.constant_mask(rewriter, bounds, type))


@pattern(ExtractStridedSliceOp)
def slice_of_broadcast(op: ExtractStridedSliceOp, rewriter: Rewriter) -> Outcome:
    inner, type = op.source.defined_by(vector.BroadcastOp), op.types[1]
    if inner is None:
        return NoMatch("the source is not a broadcast")
    source, shape = inner.source, shape_of(inner.source.type)
    added = type.rank - len(shape)
    sizes = [min(pair) for pair in zip(shape, type.shape[added:], strict=True)]
    if sizes != list(shape):
        starts = (integers(op.offsets) + [0] * type.rank)[added : type.rank]
        offsets = [start % size for start, size in zip(starts, shape, strict=True)]
        source = vector.extract_strided_slice(rewriter, source, offsets, sizes)
    return rewriter.replace(op, vector.broadcast(rewriter, source, type))


@pattern(ExtractStridedSliceOp)
def slice_of_subvector(op: ExtractStridedSliceOp, rewriter: Rewriter) -> Outcome:
    (whole, type), sizes = op.types, integers(op.sizes)
    depth = max((n + 1 for n, size in enumerate(sizes) if size != whole.shape[n]), default=0)
    if any(whole.scalable) or depth in (0, whole.rank) or set(sizes[:depth]) != {1}:
        return NoMatch("the slice is not a subvector")
    while depth < len(sizes) - 1 and sizes[depth] == 1:
        depth += 1
    part = vector.extract(rewriter, op.source, integers(op.offsets)[:depth])
    return rewriter.replace(op, vector.shape_cast(rewriter, part, type))


@pattern(InsertStridedSliceOp)
def insert_what_is_there(op: InsertStridedSliceOp, rewriter: Rewriter) -> Outcome:
    scalar = splat_source(op.value_to_store)
    taken = op.value_to_store.defined_by(ExtractStridedSliceOp)
    if scalar and scalar is splat_source(op.dest):
        return rewriter.replace(op, op.dest)
    if taken and taken.source is op.dest and taken.offsets is op.offsets:
        return rewriter.replace(op, op.dest)
    return NoMatch("the slice may change the vector")


@pattern(InsertStridedSliceOp)
def insert_constant_slice(op: InsertStridedSliceOp, rewriter: Rewriter) -> Outcome:
    part, whole, type = op.value_to_store.constant, op.dest.constant, op.dest.typed(VectorType)
    if not (isinstance(part, DenseElementsAttr) and isinstance(whole, DenseElementsAttr)):
        return NoMatch("an operand is not a constant")
    is_large = type.element_count > MOST_ELEMENTS_TO_COPY
    if any(type.scalable) or (is_large and not op.dest.has_one_use):
        return NoMatch("the constant cannot be listed, or is too large to copy")
    raws, sizes = list(whole.all_raws), (1,) * (type.rank - part.type.rank) + part.type.shape
    places = flat_box(integers(op.offsets), sizes, type.shape)
    for place, raw in zip(places, part.all_raws, strict=True):
        raws[place] = raw
    return rewriter.replace(op, arith.constant(rewriter, DenseElementsAttr(type, tuple(raws))))


PATTERNS = patterns_in(__name__)
