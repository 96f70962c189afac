"""Canonicalization of func ops."""

from __future__ import annotations

from sparse_opt.dialects.func.ops import CallIndirectOp, CallOp
from sparse_opt.ir import SymbolRefAttr
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(CallIndirectOp)
def call_of_constant(op: CallIndirectOp, rewriter: Rewriter) -> Outcome:
    callee = op.callee.constant
    if not isinstance(callee, SymbolRefAttr):
        return NoMatch("the callee is not a constant")
    attributes = {"callee": callee}
    call = rewriter.create(CallOp, op.arguments, results=op.result_types, attributes=attributes)
    return rewriter.replace(op, call.results)


PATTERNS = patterns_in(__name__)
