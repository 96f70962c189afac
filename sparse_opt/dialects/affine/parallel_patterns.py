"""Canonicalization of `affine.parallel`."""

from __future__ import annotations

from sparse_opt.dialects.affine.parallel import ParallelOp
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(ParallelOp)
def compose_parallel_bounds(op: ParallelOp, rewriter: Rewriter) -> Outcome:
    lower, upper = op.all_lower.composed().canonical(), op.all_upper.composed().canonical()
    if (lower, upper) == (op.all_lower, op.all_upper):
        return NoMatch("the bounds are in their simplest form")
    op.lower_bounds_map, op.upper_bounds_map = lower.map, upper.map
    released = [value.op for value in op.operands if value.op]
    op.set_operands([*lower.operands, *upper.operands])
    for producer in released:
        rewriter.modified(producer)
    return rewriter.modified(op)


PATTERNS = patterns_in(__name__)
