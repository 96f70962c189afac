"""The linalg-generalize-named-ops pass."""

from __future__ import annotations

from sparse_opt.dialects import linalg
from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Outcome, Rewriter, apply_patterns, pattern


class LinalgGeneralizeNamedOps(Pass, title="LinalgGeneralizeNamedOpsPass"):
    """Turn each named linalg op into a linalg.generic."""

    def run(self, op: Op) -> None:
        apply_patterns(op, [generalize])


@pattern(linalg.NamedOp, linalg.ReduceOp, linalg.MapOp)
def generalize(op: linalg.StructuredOp, rewriter: Rewriter) -> Outcome:
    maps, iterators = op.indexing_maps, op.iterator_types
    generic = linalg.generic(
        rewriter, op.inputs, op.outputs, maps, iterators, region=op.region.take()
    )
    linalg.copy_schedule(op, generic)
    return rewriter.replace(op, generic)
