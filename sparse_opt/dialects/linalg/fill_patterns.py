"""Canonicalization around linalg.fill: moving equal elements about changes nothing."""

from __future__ import annotations

from functools import reduce
from operator import add

from sparse_opt.dialects import tensor
from sparse_opt.dialects.linalg.builders import fill
from sparse_opt.dialects.linalg.named import CopyOp, FillOp
from sparse_opt.dialects.linalg.primitives import TransposeOp
from sparse_opt.dialects.shaped.sizes import Mixed, dynamic_dims, dynamic_part, known, static_part
from sparse_opt.dialects.shaped.slices import Box
from sparse_opt.ir import AffineDim, AffineMap, Op, TensorType, element_type
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

_NOT_FILLED = NoMatch("the source is not filled")


@pattern(tensor.ConcatOp)
def concat_of_fills(op: tensor.ConcatOp, rewriter: Rewriter) -> Outcome:
    fills = [found for input in op.inputs if (found := input.defined_by(FillOp))]
    values = {found.value.constant or found.value for found in fills}
    if len(fills) != len(op.inputs) or len(values) != 1:
        return NoMatch("the inputs are not filled with one value")
    outputs = [found.output for found in fills]
    joined = tensor.concat(rewriter, outputs, op.dim.value, op.output.type)
    return rewriter.replace(op, fill(rewriter, fills[0].value, joined))


@pattern(CopyOp, TransposeOp)
def copy_of_fill(op: CopyOp | TransposeOp, rewriter: Rewriter) -> Outcome:
    source, output = op.operands
    filled = source.defined_by(FillOp)
    if filled is None or filled.value.type is not element_type(output.type):
        return _NOT_FILLED
    return rewriter.replace(op, fill(rewriter, filled.value, output))


@pattern(CopyOp)
def copy_over_fill(op: CopyOp, rewriter: Rewriter) -> Outcome:
    filled = op.outputs[0].defined_by(FillOp)
    if filled is None:
        return NoMatch("the output is not filled")
    op.outputs = [filled.output]
    rewriter.modified(filled)
    return rewriter.modified(op)


@pattern(tensor.ExtractOp)
def extract_of_fill(op: tensor.ExtractOp, rewriter: Rewriter) -> Outcome:
    filled = op.tensor.defined_by(FillOp)
    return rewriter.replace(op, filled.value) if filled else _NOT_FILLED


@pattern(tensor.PadOp)
def pad_of_fill(op: tensor.PadOp, rewriter: Rewriter) -> Outcome:
    filled, type = op.source.defined_by(FillOp), op.output.typed(TensorType)
    if filled is None or filled.value is not op.padding_value:
        return NoMatch("the source is not filled with the padding")
    sizes: list[Mixed] = list(type.shape)
    for dim in dynamic_dims(type):
        inner = tensor.mixed_size(rewriter, op.source, dim)
        sizes[dim] = _sum(rewriter, inner, op.mixed_low[dim], op.mixed_high[dim])
    empty = tensor.empty(rewriter, type.replace(shape=static_part(sizes)), dynamic_part(sizes))
    whole = fill(rewriter, filled.value, empty)
    return rewriter.replace(op, tensor.cast_if_needed(rewriter, whole, type))


def _sum(rewriter: Rewriter, *terms: Mixed) -> Mixed:
    from sparse_opt.dialects import affine  # noqa: PLC0415 - rarely needed

    total = reduce(add, map(AffineDim, range(len(terms))))
    return affine.folded_apply(rewriter, AffineMap(len(terms), 0, (total,)), terms)


def _are_apart(first: Box, second: Box) -> bool:
    """Whether two boxes are known not to meet."""
    for a, a_size, a_step, b, b_size, b_step in zip(
        *map(static_part, (*first, *second)), strict=True
    ):
        is_known = min(a, a_size, a_step, b, b_size, b_step) >= 0
        if is_known and (a + (a_size - 1) * a_step < b or b + (b_size - 1) * b_step < a):
            return True
    return False


@pattern(tensor.InsertSliceOp)
def insert_padded_into_fill(op: tensor.InsertSliceOp, rewriter: Rewriter) -> Outcome:
    """The padding is there already."""
    pad, box = op.source.defined_by(tensor.PadOp), op.box
    if pad is None or len(pad.mixed_low) != len(box.sizes) or set(box.strides) != {1}:
        return NoMatch("the source is not padded, or the slice drops dimensions or skips elements")
    if any((known(amount) or 0) < 0 for amount in pad.mixed_low + pad.mixed_high):
        return NoMatch("the pad cuts elements off")
    dest = op.dest
    while (earlier := dest.defined_by(tensor.InsertSliceOp)) and _are_apart(earlier.box, box):
        dest = earlier.dest
    filled = dest.defined_by(FillOp)
    if filled is None or filled.value is not pad.padding_value:
        return NoMatch("the place is not filled with the padding")
    offsets = [_sum(rewriter, *pair) for pair in zip(pad.mixed_low, box.offsets, strict=True)]
    sizes = tensor.mixed_sizes(rewriter, pad.source)
    inserted = tensor.insert_slice(rewriter, pad.source, op.dest, offsets, sizes, box.strides)
    return rewriter.replace(op, inserted)


@pattern(tensor.CollapseShapeOp, tensor.ExpandShapeOp)
def reshape_of_fill(op: Op, rewriter: Rewriter) -> Outcome:
    filled = op.operands[0].defined_by(FillOp)
    if filled is None:
        return _NOT_FILLED
    reshaped = rewriter.insert(op.with_parts([filled.output, *op.operands[1:]], op.result_types))
    return rewriter.replace(op, fill(rewriter, filled.value, reshaped.result))


PATTERNS = patterns_in(__name__)
