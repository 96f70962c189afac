"""Canonicalization of index ops."""

from __future__ import annotations

from sparse_opt.dialects.index.folders import ASSOCIATIVE
from sparse_opt.dialects.index.ops import BinaryOp, CmpOp, SubOp
from sparse_opt.ir import i1, index
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(*ASSOCIATIVE)
def merge_constants(op: BinaryOp, rewriter: Rewriter) -> Outcome:
    first = op.lhs.defined_by(type(op))
    if first is None or op.rhs.constant is None or first.rhs.constant is None:
        return NoMatch("it is not two like ops, each with a constant")
    merged = rewriter.folded(rewriter.value(type(op), op.rhs, first.rhs, type=index))
    if merged.op is not None and merged.constant is None:
        rewriter.erase(merged.op)
        return NoMatch("the merged constant depends on the width")
    return rewriter.replace(op, rewriter.value(type(op), first.lhs, merged, type=index))


@pattern(CmpOp)
def compare_difference_with_zero(op: CmpOp, rewriter: Rewriter) -> Outcome:
    """Only for equality: the difference wraps, so its sign does not tell the order."""
    for zero, other, step in ((op.rhs, op.lhs, 1), (op.lhs, op.rhs, -1)):
        difference = other.defined_by(SubOp)
        if difference and zero.constant_int == 0 and op.pred.value in ("eq", "ne"):
            direct = op.with_parts(difference.operands[::step], [i1])
            return rewriter.replace(op, rewriter.insert(direct))
    return NoMatch("it does not test a difference for zero")


PATTERNS = patterns_in(__name__)
