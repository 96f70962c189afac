"""The convert-tensor-to-linalg pass."""

from __future__ import annotations

from sparse_opt.dialects import arith, linalg, tensor
from sparse_opt.dialects.shaped.sizes import as_value, dynamic_dims, with_constants
from sparse_opt.ir import Op, TensorType, before
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Outcome, Rewriter, pattern
from sparse_opt.transforms._expansion import expand_ops


class ConvertTensorToLinalg(Pass, title="ConvertTensorToLinalgPass"):
    """Turn each tensor.pad into a filled tensor, with the source inserted as a slice."""

    def run(self, op: Op) -> None:
        into = ("arith", "linalg", "tensor")
        expand_ops(op, [_pad], into=into, expands=lambda op: isinstance(op, tensor.PadOp))


@pattern(tensor.PadOp)
def _pad(op: tensor.PadOp, b: Rewriter) -> Outcome:
    type, sizes = op.output.typed(TensorType), []
    low, high = with_constants(op.mixed_low), with_constants(op.mixed_high)
    for dim in dynamic_dims(type):
        size = as_value(b, tensor.mixed_size(b, op.source, dim))
        for margin in (low[dim], high[dim]):
            size = b.folded(arith.addi(b, size, as_value(b, margin)))
        sizes.append(size)
    blank = tensor.empty(b, type, sizes)
    if padding := op.padding_value:
        if padding.op and op.defines(padding):
            b.move(padding.op, before(op))
        filled = linalg.fill(b, padding, blank)
    else:
        body = [op.region.take()]
        filled = b.create(tensor.GenerateOp, sizes, results=[type], regions=body).result
    box = low, tensor.mixed_sizes(b, op.source), [1] * type.rank
    return b.replace(op, tensor.insert_slice(b, op.source, filled, *box))
