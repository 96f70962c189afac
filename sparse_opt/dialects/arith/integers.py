"""Integer arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from sparse_opt.dialects.arith.bases import (
    BINARY,
    BOOL_LIKE,
    INTEGER_LIKE,
    HasExactFlag,
    HasOverflowFlags,
    IntegerBinaryOp,
    ScalarOp,
)
from sparse_opt.dialects.arith.constants import folded_number
from sparse_opt.dialects.arith.matching import is_integer, uniform_constant
from sparse_opt.ir import (
    Folded,
    IntegerAttr,
    Operand,
    Result,
    Value,
    bit_width,
    element_type,
    index,
)
from sparse_opt.ir.constraints import truth_of
from sparse_opt.ir.traits import COMMUTATIVE, ELEMENTWISE, PURE, SAME_TYPES


def _sign_bit(value: Value) -> int:
    return 1 << bit_width(element_type(value.type)) >> 1


def _partner(op: IntegerBinaryOp | None, known: Value) -> Value | None:
    """The other operand of `op`, if `known` is one."""
    if op is None:
        return None
    return op.lhs if op.rhs is known else op.rhs if op.lhs is known else None


def _are_complements(first: Value, second: Value) -> Value | None:
    """The constant of all ones, if one value is the other xor that."""
    for value, other in ((second, first), (first, second)):
        flip = value.defined_by(XOrIOp)
        if flip and flip.lhs is other and is_integer(flip.rhs, -1):
            return flip.rhs
    return None


class AddIOp(IntegerBinaryOp, HasOverflowFlags, name="arith.addi", traits=[COMMUTATIVE]):
    def simplify(self) -> Folded:
        lhs, rhs = self.operands
        if is_integer(rhs, 0):
            return lhs
        if isinstance(lhs.op, SubIOp) and lhs.op.rhs is rhs:
            return lhs.op.lhs
        if isinstance(rhs.op, SubIOp) and rhs.op.rhs is lhs:
            return rhs.op.lhs
        return None


class SubIOp(IntegerBinaryOp, HasOverflowFlags, name="arith.subi"):
    neutral = 0

    def simplify(self) -> Folded:
        lhs, rhs = self.operands
        if lhs is rhs:
            return folded_number(0, lhs.type)
        return super().simplify() or _partner(lhs.defined_by(AddIOp), rhs)


class MulIOp(IntegerBinaryOp, HasOverflowFlags, name="arith.muli", traits=[COMMUTATIVE]):
    neutral = 1
    absorbing = 0

    def result_names(self) -> Sequence[tuple[Value, str]]:
        lhs, rhs = self.operands
        if lhs.type is index:
            for scale, factor in ((lhs, rhs), (rhs, lhs)):
                if (
                    scale.op
                    and scale.op.name == "vector.vscale"
                    and factor.constant_int is not None
                ):
                    return ((self.result, f"c{factor.constant_int}_vscale"),)
        return ()


class DivisionOp(IntegerBinaryOp):
    """Faults on a divisor of zero, and if `signed`, on the least number divided by -1."""

    signed: ClassVar[bool] = False
    neutral: ClassVar[int | None] = 1

    def is_speculatable(self) -> bool:
        divisor = uniform_constant(self.rhs)
        return isinstance(divisor, IntegerAttr) and divisor.signed not in (0, -self.signed)


class TruncatingDivisionOp(DivisionOp, HasExactFlag):
    def simplify(self) -> Folded:
        product = self.lhs.defined_by(MulIOp)
        if product and ("nsw" if self.signed else "nuw") not in product.overflow_flags.flags:
            product = None
        return super().simplify() or _partner(product, self.rhs)


class DivUIOp(TruncatingDivisionOp, name="arith.divui"):
    pass


class DivSIOp(TruncatingDivisionOp, name="arith.divsi"):
    signed = True


class CeilDivUIOp(DivisionOp, name="arith.ceildivui"):
    pass


class CeilDivSIOp(DivisionOp, name="arith.ceildivsi"):
    signed = True

    def can_fold(self, *operands: Any) -> bool:
        # mlir-opt negates negative operands, which it cannot do to the least number.
        return operands[0] == 0 or -_sign_bit(self.lhs) not in operands


class FloorDivSIOp(DivisionOp, name="arith.floordivsi"):
    signed = True


class RemainderOp(DivisionOp):
    def simplify(self) -> Folded:
        return folded_number(0, self.lhs.type) if is_integer(self.rhs, 1) else None


class RemUIOp(RemainderOp, name="arith.remui"):
    pass


class RemSIOp(RemainderOp, name="arith.remsi"):
    signed = True


class SetOp(IntegerBinaryOp, traits=[COMMUTATIVE]):
    """Union or intersection of bits."""

    def fold(self) -> Folded:
        # Last, since a constant that is folded anew takes another place among the constants.
        return super().fold() or (self.lhs if self.lhs is self.rhs else None)


class AndIOp(SetOp, name="arith.andi"):
    neutral = -1
    absorbing = 0

    def simplify(self) -> Folded:
        lhs, rhs = self.operands
        if simpler := super().simplify():
            return simpler
        if _are_complements(lhs, rhs):
            return folded_number(0, lhs.type)
        for value, other in ((lhs, rhs), (rhs, lhs)):
            if _partner(value.defined_by(AndIOp), other):
                return value
        return None


class OrIOp(SetOp, name="arith.ori"):
    neutral = 0

    def simplify(self) -> Folded:
        lhs, rhs = self.operands
        if is_integer(rhs, -1):
            return rhs.constant
        return super().simplify() or _are_complements(lhs, rhs)


class XOrIOp(IntegerBinaryOp, name="arith.xori", traits=[COMMUTATIVE]):
    neutral = 0

    def simplify(self) -> Folded:
        lhs, rhs = self.operands
        if simpler := super().simplify():
            return simpler
        if lhs is rhs:
            return folded_number(0, lhs.type)
        return _partner(lhs.defined_by(XOrIOp), rhs) or _partner(rhs.defined_by(XOrIOp), lhs)


class ShLIOp(IntegerBinaryOp, HasOverflowFlags, name="arith.shli"):
    neutral = 0


class ShRUIOp(IntegerBinaryOp, HasExactFlag, name="arith.shrui"):
    neutral = 0


class ShRSIOp(IntegerBinaryOp, HasExactFlag, name="arith.shrsi"):
    neutral = 0


class SignedExtremeOp(IntegerBinaryOp, traits=[COMMUTATIVE]):
    is_maximum: ClassVar[bool]

    def simplify(self) -> Folded:
        lhs, rhs = self.operands
        least = _sign_bit(lhs)
        winner, loser = (least - 1, least) if self.is_maximum else (least, least - 1)
        if lhs is rhs or is_integer(rhs, winner):
            return rhs
        return lhs if is_integer(rhs, loser) else None


class MaxSIOp(SignedExtremeOp, name="arith.maxsi"):
    is_maximum = True


class MinSIOp(SignedExtremeOp, name="arith.minsi"):
    is_maximum = False


class MaxUIOp(IntegerBinaryOp, name="arith.maxui", traits=[COMMUTATIVE]):
    neutral = 0
    absorbing = -1
    idempotent = True


class MinUIOp(IntegerBinaryOp, name="arith.minui", traits=[COMMUTATIVE]):
    neutral = -1
    absorbing = 0
    idempotent = True


class AddUIExtendedOp(
    ScalarOp, name="arith.addui_extended", traits=[PURE, COMMUTATIVE, ELEMENTWISE]
):
    syntax = "$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)"
    lhs = Operand(INTEGER_LIKE, type="sum")
    rhs = Operand(INTEGER_LIKE, type="sum")
    sum = Result(INTEGER_LIKE, hint="sum")
    overflow = Result(BOOL_LIKE, type=truth_of("sum"), hint="overflow")

    def simplify(self) -> Folded:
        never = folded_number(0, self.overflow.type) if is_integer(self.rhs, 0) else None
        return (self.lhs, never) if never else None


class ExtendedProductOp(ScalarOp, traits=[PURE, COMMUTATIVE, SAME_TYPES, ELEMENTWISE]):
    syntax = BINARY
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE)
    low = Result(INTEGER_LIKE, hint="low")
    high = Result(INTEGER_LIKE, hint="high")

    def simplify(self) -> Folded:
        zero = self.rhs.constant
        return (zero, zero) if zero and is_integer(self.rhs, 0) else None


class MulSIExtendedOp(ExtendedProductOp, name="arith.mulsi_extended"):
    pass


class MulUIExtendedOp(ExtendedProductOp, name="arith.mului_extended"):
    def simplify(self) -> Folded:
        zero = folded_number(0, self.lhs.type) if is_integer(self.rhs, 1) else None
        return (self.lhs, zero) if zero else super().simplify()
