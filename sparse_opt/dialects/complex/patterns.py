"""The canonicalization patterns of complex."""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.dialects.complex.ops import BitcastOp, CreateOp, NegOp, PartOp
from sparse_opt.ir import ComplexType, Op
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(PartOp)
def part_of_negation(op: PartOp, rewriter: Rewriter) -> Outcome:
    negation = op.complex.defined_by(NegOp)
    whole = negation.complex.defined_by(CreateOp) if negation else None
    if whole is None:
        return NoMatch("the number is not the negation of one made from parts")
    return rewriter.replace(op, arith.negf(rewriter, whole.operands[op.part]))


@pattern(BitcastOp, arith.BitcastOp)
def merge_bitcasts(op: Op, rewriter: Rewriter) -> Outcome:
    inner = op.operands[0].op
    if not isinstance(inner, BitcastOp | arith.BitcastOp) or op.dialect == inner.dialect == "arith":
        return NoMatch("it is not one of two bitcasts with a complex number between or beside them")
    source, target = inner.source, op.result.type
    complex_ends = isinstance(source.type, ComplexType) + isinstance(target, ComplexType)
    if complex_ends == 2 and source.type is not target:
        return NoMatch("no one bitcast goes between two complex types")
    kind = BitcastOp if complex_ends else arith.BitcastOp
    return rewriter.replace(op, rewriter.value(kind, source, type=target))


PATTERNS = patterns_in(__name__)
