"""The convert-linalg-to-parallel-loops pass."""

from __future__ import annotations

from sparse_opt.dialects import linalg
from sparse_opt.dialects.affine.patterns import compose_map
from sparse_opt.dialects.linalg.loops import independent_loops
from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.transforms.dense.convert_linalg_to_loops import expand


class ConvertLinalgToParallelLoops(Pass, title="ConvertLinalgToParallelLoopsPass"):
    """Turn linalg ops on memrefs into loops, with scf.parallel where iterations cannot race."""

    def run(self, op: Op) -> None:
        apply_patterns(op, [to_parallel_loops, compose_map])


@pattern(linalg.StructuredOp)
def to_parallel_loops(op: linalg.StructuredOp, rewriter: Rewriter) -> Outcome:
    return expand(op, rewriter, independent_loops(op))
