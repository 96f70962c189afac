"""Drops dimensions of size 1 from pads and slices."""

from __future__ import annotations

from sparse_opt.dialects import tensor
from sparse_opt.dialects.shaped.sizes import known, with_constants
from sparse_opt.ir import TensorType, before
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.dense.linalg_fold_unit_extent_dims.ranks import (
    ByReshapes,
    restored_sizes,
)


@pattern(tensor.PadOp)
def pad_fewer_dims(op: tensor.PadOp, b: Rewriter, ranks: ByReshapes) -> Outcome:
    source, type = op.source.typed(TensorType), op.output.typed(TensorType)
    rows = zip(source.shape, type.shape, op.mixed_low, op.mixed_high, strict=True)
    kept = [dim for dim, row in enumerate(rows) if list(map(known, row)) != [1, 1, 0, 0]]
    padding = op.padding_value
    if padding is None or len(kept) == type.rank or source.encoding or type.encoding:
        return NoMatch("the padding varies, or no dimension of a plain tensor keeps the size 1")
    if padding.op and op.defines(padding):
        b.move(padding.op, before(op))
    margins = op.mixed_low, op.mixed_high
    low, high = (with_constants(side[dim] for dim in kept) for side in margins)
    narrow = type.replace(shape=tuple(type.shape[dim] for dim in kept))
    source_kept = ranks.drop(b, op.source, kept)
    padded = tensor.pad(b, source_kept, low, high, padding, narrow, nofold=op.nofold)
    return b.replace(op, ranks.restore(b, padded, kept, type, None))


def _without_unit_dims(type: TensorType) -> tuple[list[int], list[range]] | None:
    """The dimensions that stay, and their groups. Each dropped one joins the next that stays."""
    kept = [dim for dim, size in enumerate(type.shape) if size != 1]
    if len(kept) == type.rank or type.encoding:
        return None
    ends = [*(dim + 1 for dim in kept[:-1]), type.rank] if kept else []
    return kept, [range(*span) for span in zip([0, *ends], ends, strict=False)]


@pattern(tensor.ExtractSliceOp)
def extract_fewer_dims(op: tensor.ExtractSliceOp, b: Rewriter) -> Outcome:
    type = op.output.typed(TensorType)
    found = _without_unit_dims(type)
    if found is None:
        return NoMatch("no dimension of a plain tensor has the size 1")
    kept, groups = found
    narrow = type.replace(shape=tuple(type.shape[dim] for dim in kept))
    part = tensor.extract_slice(b, op.source, *op.box, narrow)
    sizes = restored_sizes(b, part, kept, type.rank)
    return b.replace(op, tensor.expand_shape(b, part, groups, sizes, type))


@pattern(tensor.InsertSliceOp, tensor.ParallelInsertSliceOp)
def insert_fewer_dims(
    op: tensor.InsertSliceOp | tensor.ParallelInsertSliceOp, b: Rewriter
) -> Outcome:
    found = _without_unit_dims(op.source.typed(TensorType))
    if found is None:
        return NoMatch("no dimension of a plain tensor has the size 1")
    if isinstance(op, tensor.ParallelInsertSliceOp) and op.parent_op:
        b.point = before(op.parent_op)
    op.source = tensor.collapse_shape(b, op.source, found[1])
    return b.modified(op)
