"""The empty-tensor-to-alloc-tensor pass."""

from __future__ import annotations

from sparse_opt.dialects import bufferization, tensor
from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Outcome, Rewriter, apply_patterns, pattern


@pattern(tensor.EmptyOp)
def allocate_empty(op: tensor.EmptyOp, rewriter: Rewriter) -> Outcome:
    fresh = bufferization.alloc_tensor(rewriter, op.output.type, op.dynamic_sizes)
    return rewriter.replace(op, fresh)


class EmptyTensorToAllocTensor(Pass, title="EmptyTensorToAllocTensorPass"):
    """Make each tensor.empty an allocation, which no later pass merges with another."""

    def run(self, op: Op) -> None:
        apply_patterns(op, [allocate_empty])
