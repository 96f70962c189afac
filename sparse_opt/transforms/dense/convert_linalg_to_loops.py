"""The convert-linalg-to-loops pass."""

from __future__ import annotations

from collections.abc import Container
from itertools import groupby

from sparse_opt.dialects import linalg, scf
from sparse_opt.dialects.affine.patterns import compose_map
from sparse_opt.dialects.linalg.loops import build_iteration, loop_bounds
from sparse_opt.ir import (
    Builder,
    Op,
    Value,
    start_of,
)
from sparse_opt.passes import Pass
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern


class ConvertLinalgToLoops(Pass, title="ConvertLinalgToLoopsPass"):
    """Turn linalg ops on memrefs into nests of scf.for with loads and stores."""

    def run(self, op: Op) -> None:
        apply_patterns(op, [to_loops, compose_map])


@pattern(linalg.StructuredOp)
def to_loops(op: linalg.StructuredOp, rewriter: Rewriter) -> Outcome:
    return expand(op, rewriter)


def expand(op: linalg.StructuredOp, rewriter: Rewriter, parallel: Container[int] = ()) -> Outcome:
    """Each run of the loops that are in `parallel` becomes one scf.parallel."""
    if not op.is_on_buffers:
        return NoMatch("the op is not on memrefs")
    build_iteration(rewriter, op, _enter_loops(rewriter, op, parallel))
    return rewriter.erase(op)


def _enter_loops(b: Builder, op: linalg.StructuredOp, parallel: Container[int]) -> list[Value]:
    """Builds the nest, moves into its innermost loop, and gives the induction variables."""
    bounds = loop_bounds(b, op)
    loops: list[Value] = []
    for is_parallel, numbers in groupby(range(len(bounds)), parallel.__contains__):
        run = [bounds[number] for number in numbers]
        if is_parallel:
            with scf.parallel(b, *zip(*run, strict=True)) as nest:
                loops += nest.op.induction_vars
            b.point = start_of(nest.op.body)
            continue
        for lower, upper, step in run:
            with scf.for_(b, lower, upper, step) as loop:
                loops.append(loop.index)
            b.point = start_of(loop.index.block)
    return loops
