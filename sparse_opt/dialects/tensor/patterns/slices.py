"""Patterns that move constants and casts into slices."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import tensor
from sparse_opt.dialects.shaped.sizes import static_part
from sparse_opt.dialects.shaped.slices import Box, BoxOp, kept_dims
from sparse_opt.dialects.tensor.patterns.sizes import replace_with_cast
from sparse_opt.ir import DYNAMIC, TensorType, Type, Value
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


def _shape(value: Value) -> tuple[int, ...]:
    return value.typed(TensorType).shape


def part_type(op: BoxOp, part: Value, box: Box) -> Type:
    """The type of the slice `part`, were the box of `op` to become `box`."""
    sizes = static_part(box.sizes)
    kept = kept_dims(op.static_sizes.values, _shape(part))
    return part.type.replace(shape=tuple(sizes[dim] for dim in kept))


def with_sizes(op: BoxOp, part: Value, shape: Sequence[int]) -> Box:
    """The box of `op`, once its slice `part` is known to have `shape`."""
    sizes = list(op.box.sizes)
    for dim, size in zip(kept_dims(op.static_sizes.values, _shape(part)), shape, strict=True):
        if size != DYNAMIC:
            sizes[dim] = size
    return op.box._replace(sizes=sizes)


@pattern(tensor.ExtractSliceOp)
def extract_slice_with_constants(op: tensor.ExtractSliceOp, rewriter: Rewriter) -> Outcome:
    box = op.box.with_constants()
    if box == op.box or box.overrun(_shape(op.source)) is not None:
        return NoMatch("no valid offset, size or stride is a constant")
    part = tensor.extract_slice(rewriter, op.source, *box, part_type(op, op.output, box))
    return replace_with_cast(op, rewriter, part)


@pattern(tensor.ExtractSliceOp)
def extract_slice_of_cast(op: tensor.ExtractSliceOp, rewriter: Rewriter) -> Outcome:
    source = tensor.uncast(op.source)
    if source is op.source or op.box.overrun(_shape(source)) is not None:
        return NoMatch("the source is not a cast that forgets sizes")
    return rewriter.replace(op, tensor.extract_slice(rewriter, source, *op.box, op.output.type))


@pattern(tensor.CastOp)
def cast_of_extract_slice(op: tensor.CastOp, rewriter: Rewriter) -> Outcome:
    slice = op.source.defined_by(tensor.ExtractSliceOp)
    if slice is None or not tensor.preserves_static_information(op.source.type, op.dest.type):
        return NoMatch("the cast does not add sizes to a slice")
    box = with_sizes(slice, slice.output, _shape(op.dest))
    if box.overrun(_shape(slice.source)) is not None:
        return NoMatch("the slice would be out of bounds")
    return rewriter.replace(op, tensor.extract_slice(rewriter, slice.source, *box, op.dest.type))


@pattern(tensor.InsertSliceOp)
def insert_slice_with_constants(op: tensor.InsertSliceOp, rewriter: Rewriter) -> Outcome:
    box = op.box.with_constants()
    if box == op.box or box.overrun(_shape(op.dest)) is not None:
        return NoMatch("no valid offset, size or stride is a constant")
    source = tensor.cast_if_needed(rewriter, op.source, part_type(op, op.source, box))
    return rewriter.replace(op, tensor.insert_slice(rewriter, source, op.dest, *box))


@pattern(tensor.InsertSliceOp)
def insert_slice_of_cast(op: tensor.InsertSliceOp, rewriter: Rewriter) -> Outcome:
    source, dest = tensor.uncast(op.source), tensor.uncast(op.dest)
    if source is op.source and dest is op.dest:
        return NoMatch("no operand is a cast that forgets sizes")
    box = with_sizes(op, op.source, _shape(source))
    if box.overrun(_shape(dest)) is not None:
        return NoMatch("the slice would be out of bounds")
    return replace_with_cast(op, rewriter, tensor.insert_slice(rewriter, source, dest, *box))


PATTERNS = patterns_in(__name__)
