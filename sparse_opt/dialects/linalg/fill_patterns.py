"""Canonicalization around linalg.fill: moving equal elements about changes nothing."""

from __future__ import annotations

from sparse_opt.dialects import tensor
from sparse_opt.dialects.linalg.builders import fill
from sparse_opt.dialects.linalg.named import CopyOp, FillOp
from sparse_opt.dialects.linalg.primitives import TransposeOp
from sparse_opt.ir import Op, TensorType, element_type
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern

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
    if filled is None or filled.value is not op.padding_value or not type.is_static:
        return NoMatch("the source is not filled with the padding, or a size is dynamic")
    return rewriter.replace(op, fill(rewriter, filled.value, tensor.empty(rewriter, type)))


@pattern(tensor.CollapseShapeOp, tensor.ExpandShapeOp)
def reshape_of_fill(op: Op, rewriter: Rewriter) -> Outcome:
    filled = op.operands[0].defined_by(FillOp)
    if filled is None:
        return _NOT_FILLED
    reshaped = rewriter.insert(op.with_parts([filled.output, *op.operands[1:]], op.result_types))
    return rewriter.replace(op, fill(rewriter, filled.value, reshaped.result))


PATTERNS = [
    concat_of_fills,
    copy_of_fill,
    copy_over_fill,
    extract_of_fill,
    pad_of_fill,
    reshape_of_fill,
]
