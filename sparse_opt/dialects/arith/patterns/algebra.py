"""Patterns that regroup sums and products."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith
from sparse_opt.dialects.arith import is_integer
from sparse_opt.dialects.arith.bases import HasOverflowFlags
from sparse_opt.dialects.arith.constants import folded_number
from sparse_opt.ir import Attributes, IntegerAttr, Op, Value, element_type, i1, index
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

_NO_CONSTANTS = NoMatch("it has no two constants to combine")


class _Step(NamedTuple):
    """`x_sign * x + constant_sign * constant`: a sum or difference with one constant operand."""

    x: Value
    constant: IntegerAttr
    x_sign: int = 1
    constant_sign: int = 1


def _as_step(op: Op | None) -> _Step | None:
    if not isinstance(op, arith.AddIOp | arith.SubIOp):
        return None
    lhs, rhs = op.operands
    subtracts = isinstance(op, arith.SubIOp)
    if isinstance(constant := rhs.constant, IntegerAttr):
        return _Step(lhs, constant, constant_sign=-1 if subtracts else 1)
    if subtracts and isinstance(constant := lhs.constant, IntegerAttr):
        return _Step(rhs, constant, x_sign=-1)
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
    outer = _as_step(op)
    inner = _as_step(outer.x.op) if outer else None
    if outer is None or inner is None:
        return _NO_CONSTANTS
    negates = outer.x_sign != inner.x_sign
    subtracts = outer.constant_sign == inner.constant_sign == -1
    first, second = (
        (1, 1) if subtracts else (outer.x_sign * inner.constant_sign, outer.constant_sign)
    )
    signed = first * inner.constant.signed + second * outer.constant.signed
    unsigned = first * inner.constant.unsigned + second * outer.constant.unsigned
    constant = IntegerAttr(signed, outer.constant.type)
    flags = _shared_flags(
        op, outer.x.op, nsw=constant.signed == signed, nuw=constant.unsigned == unsigned
    )
    if outer.constant_sign == -1 and isinstance(outer.x.op, arith.AddIOp):
        flags = {}  # As mlir-opt has it for (x + a) - b.
    combined = arith.constant(rewriter, constant)
    operands = (combined, inner.x) if negates else (inner.x, combined)
    build = arith.subi if negates or subtracts else arith.addi
    return rewriter.replace(op, build(rewriter, *operands, attributes=flags))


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


PATTERNS = patterns_in(__name__)
