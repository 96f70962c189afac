"""The memref-expand pass."""

from __future__ import annotations

from sparse_opt.dialects import arith, memref
from sparse_opt.dialects.shaped.sizes import Mixed, as_value
from sparse_opt.ir import DYNAMIC, MemRefType, Op, index
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Outcome, Rewriter, pattern
from sparse_opt.transforms._expansion import expand_ops


class MemrefExpand(Pass, title="ExpandOpsPass"):
    """Turn each memref.reshape to a known rank into a memref.reinterpret_cast."""

    def run(self, op: Op) -> None:
        expand_ops(op, [_reinterpret], into=("arith", "memref"), expands=_is_ranked_reshape)


def _is_ranked_reshape(op: Op) -> bool:
    return isinstance(op, memref.ReshapeOp) and isinstance(op.output.type, MemRefType)


@pattern(memref.ReshapeOp)
def _reinterpret(op: memref.ReshapeOp, b: Rewriter) -> Outcome:
    type = op.output.typed(MemRefType)
    sizes: list[Mixed] = []
    strides: list[Mixed] = []
    stride: Mixed = 1
    for dim, length in reversed(list(enumerate(type.shape))):
        if length == DYNAMIC:
            size = arith.cast(b, memref.load(b, op.shape, [as_value(b, dim)]), index)
        else:
            size = as_value(b, length)
        sizes.insert(0, size if length == DYNAMIC else length)
        strides.insert(0, stride)
        if isinstance(stride, int) and length != DYNAMIC:
            stride *= length
        elif dim:
            stride = arith.muli(b, as_value(b, stride), size)
    return b.replace(op, memref.reinterpret_cast(b, op.source, 0, sizes, strides, type))
