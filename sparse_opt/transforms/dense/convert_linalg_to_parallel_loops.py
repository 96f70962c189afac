"""The convert-linalg-to-parallel-loops pass."""

from __future__ import annotations

from sparse_opt.dialects import linalg
from sparse_opt.dialects.affine.patterns import compose_map
from sparse_opt.ir import AffineDim, Op
from sparse_opt.ir.effects import READ, all_effects
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.transforms.dense.convert_linalg_to_loops import expand


class ConvertLinalgToParallelLoops(Pass, title="ConvertLinalgToParallelLoopsPass"):
    """Turn linalg ops on memrefs into loops, with scf.parallel where iterations cannot race."""

    def run(self, op: Op) -> None:
        apply_patterns(op, [to_parallel_loops, compose_map])


@pattern(linalg.StructuredOp)
def to_parallel_loops(op: linalg.StructuredOp, rewriter: Rewriter) -> Outcome:
    return expand(op, rewriter, _independent_loops(op))


def _independent_loops(op: linalg.StructuredOp) -> list[int]:
    """The loops that are called parallel, and whose iterations do write different elements."""
    for effects in map(all_effects, op.body):
        if effects is None or any(kind is not READ for kind, _ in effects):
            return []
    output_maps = op.indexing_maps[len(op.inputs) :]
    return [
        loop
        for loop, kind in enumerate(op.iterator_types)
        if kind == linalg.PARALLEL and all(AffineDim(loop) in map.results for map in output_maps)
    ]
