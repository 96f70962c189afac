"""Patterns that regroup sums and products."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith
from sparse_opt.dialects.arith import is_integer
from sparse_opt.dialects.arith.bases import HasOverflowFlags
from sparse_opt.dialects.arith.constants import folded_number
from sparse_opt.ir import Attributes, IntegerAttr, Op, Value, element_type, i1, index
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern

_NO_CONSTANTS = NoMatch("it has no two constants to combine")


class _Shift(NamedTuple):
    """`x + constant` or `x - constant`, or, if `negated`, `constant - x`."""

    x: Value
    constant: IntegerAttr
    negated: bool = False
    subtracted: bool = False

    @property
    def offset(self) -> int:
        return -self.constant.signed if self.subtracted else self.constant.signed


def _as_shift(op: Op | None) -> _Shift | None:
    if not isinstance(op, arith.AddIOp | arith.SubIOp):
        return None
    lhs, rhs = op.operands
    subtracts = isinstance(op, arith.SubIOp)
    if isinstance(constant := rhs.constant, IntegerAttr):
        return _Shift(lhs, constant, subtracted=subtracts)
    if subtracts and isinstance(constant := lhs.constant, IntegerAttr):
        return _Shift(rhs, constant, negated=True)
    return None


def _shared_flags(outer: HasOverflowFlags, inner: Op | None, *, nsw: bool, nuw: bool) -> Attributes:
    """The overflow flags that both ops have, of those that still hold once they are combined."""
    assert isinstance(inner, HasOverflowFlags)
    holds = {"nsw": nsw, "nuw": nuw}
    shared = [flag for flag in outer.overflow_flags.flags if flag in inner.overflow_flags.flags]
    return {"overflowFlags": arith.OverflowFlags(tuple(flag for flag in shared if holds[flag]))}


@pattern(arith.AddIOp, arith.SubIOp)
def combine_offsets(op: arith.AddIOp | arith.SubIOp, rewriter: Rewriter) -> Outcome:
    """Two steps that each add or subtract a constant become one."""
    outer = _as_shift(op)
    inner = _as_shift(outer.x.op) if outer else None
    if outer is None or inner is None:
        return _NO_CONSTANTS
    offset = outer.offset + (-inner.offset if outer.negated else inner.offset)
    negated = outer.negated != inner.negated
    subtracted = outer.subtracted and inner.subtracted
    exact = -offset if subtracted else offset
    constant = IntegerAttr(exact, outer.constant.type)
    flags = _shared_flags(
        op, outer.x.op, nsw=constant.signed == exact, nuw=_keeps_nuw(outer, inner)
    )
    combined = arith.constant(rewriter, constant)
    operands = (combined, inner.x) if negated else (inner.x, combined)
    build = arith.subi if negated or subtracted else arith.addi
    return rewriter.replace(op, build(rewriter, *operands, attributes=flags))


def _keeps_nuw(outer: _Shift, inner: _Shift) -> bool:
    """Whether the combined constant is right as an unsigned number, without wrapping."""
    first, second = (
        -s.constant.unsigned if s.subtracted else s.constant.unsigned for s in (inner, outer)
    )
    offset = second + (-first if outer.negated else first)
    exact = -offset if outer.subtracted and inner.subtracted else offset
    return 0 <= exact < 1 << outer.constant.type.width


@pattern(arith.MulIOp)
def combine_factors(op: arith.MulIOp, rewriter: Rewriter) -> Outcome:
    """(x * a) * b is x * (a * b)."""
    inner = op.lhs.defined_by(arith.MulIOp)
    first, second = inner.rhs.constant if inner else None, op.rhs.constant
    if inner is None or not isinstance(first, IntegerAttr) or not isinstance(second, IntegerAttr):
        return _NO_CONSTANTS
    exact = first.signed * second.signed
    factor = IntegerAttr(exact, first.type)
    flags = _shared_flags(op, inner, nsw=factor.signed == exact, nuw=True)
    combined = arith.constant(rewriter, factor)
    return rewriter.replace(op, arith.muli(rewriter, inner.lhs, combined, attributes=flags))


@pattern(arith.AddIOp)
def add_of_negation(op: arith.AddIOp, rewriter: Rewriter) -> Outcome:
    """x + y * -1 is x - y."""
    for term, other in ((op.rhs, op.lhs), (op.lhs, op.rhs)):
        product = term.defined_by(arith.MulIOp)
        if product and is_integer(product.rhs, -1):
            return rewriter.replace(op, arith.subi(rewriter, other, product.lhs))
    return NoMatch("neither term is multiplied by -1")


@pattern(arith.SubIOp)
def cancel_minuend(op: arith.SubIOp, rewriter: Rewriter) -> Outcome:
    """(a - b) - a is 0 - b."""
    inner = op.lhs.defined_by(arith.SubIOp)
    zero = folded_number(0, op.rhs.type) if inner and inner.lhs is op.rhs else None
    if inner is None or zero is None:
        return NoMatch("nothing cancels")
    flags = _shared_flags(op, inner, nsw=True, nuw=True)
    origin = arith.constant(rewriter, zero)
    return rewriter.replace(op, arith.subi(rewriter, origin, inner.rhs, attributes=flags))


@pattern(arith.AddUIExtendedOp, arith.ExtendedProductOp)
def drop_unused_extension(op: Op, rewriter: Rewriter) -> Outcome:
    if op.results[1].users:
        return NoMatch("the second result is used")
    build = arith.addi if isinstance(op, arith.AddUIExtendedOp) else arith.muli
    rewriter.replace_uses(op.results[0], build(rewriter, *op.operands))
    return rewriter.erase(op)


@pattern(arith.MulSIExtendedOp)
def extended_product_with_one(op: arith.MulSIExtendedOp, rewriter: Rewriter) -> Outcome:
    """The high half of x * 1 is the sign of x."""
    type = op.lhs.type
    if not is_integer(op.rhs, 1) or element_type(type) in (i1, index):
        return NoMatch("the factor is not 1 in a type that can hold a sign")
    negative = arith.cmpi(rewriter, "slt", op.lhs, arith.zero(rewriter, type))
    return rewriter.replace(op, (op.lhs, arith.extsi(rewriter, negative, type)))


@pattern(arith.MulFOp, arith.DivFOp)
def cancel_negations(op: arith.FloatBinaryOp, rewriter: Rewriter) -> Outcome:
    """-x * -y is x * y, and likewise for a quotient."""
    lhs, rhs = op.lhs.defined_by(arith.NegFOp), op.rhs.defined_by(arith.NegFOp)
    if lhs is None or rhs is None:
        return NoMatch("an operand is not negated")
    flags = {"fastmath": op.fastmath}
    plain = rewriter.value(type(op), lhs.operand, rhs.operand, type=op.lhs.type, attributes=flags)
    return rewriter.replace(op, plain)


PATTERNS = [
    combine_offsets,
    combine_factors,
    add_of_negation,
    cancel_minuend,
    drop_unused_extension,
    extended_product_with_one,
    cancel_negations,
]
