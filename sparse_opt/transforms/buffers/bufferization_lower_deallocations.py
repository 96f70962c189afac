"""The bufferization-lower-deallocations pass."""

from __future__ import annotations

from sparse_opt.bufferize.deallocation.lowering import Helpers, lower_dealloc
from sparse_opt.dialects import bufferization
from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.transforms._expansion import expand_ops


class BufferizationLowerDeallocations(Pass, title="LowerDeallocationsPass"):
    """Turn each bufferization.dealloc into memref.dealloc ops behind checks for aliases."""

    def run(self, op: Op) -> None:
        expand_ops(
            op,
            [lower_dealloc.bind(Helpers())],
            into=("arith", "func", "memref", "scf"),
            expands=lambda op: isinstance(op, bufferization.DeallocOp),
        )
