"""Canonicalization of llvm ops. What is here does without the ops that only lowered code has."""

from __future__ import annotations

from sparse_opt.dialects.llvm.values import ExtractValueOp, FillerOp
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

_NOT_A_FILLER = NoMatch("the container is not zero, poison or undefined")


@pattern(ExtractValueOp)
def member_of_filler(op: ExtractValueOp, rewriter: Rewriter) -> Outcome:
    filler = op.container.defined_by(FillerOp)
    if filler is None:
        return _NOT_A_FILLER
    return rewriter.replace(op, rewriter.value(type(filler), type=op.res.type))


PATTERNS = patterns_in(__name__)
ON_DEMAND = {"folding_patterns": ("addrspacecast", "bitcast", "getelementptr", "icmp", "or", "shl")}
