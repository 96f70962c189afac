"""Integer arithmetic."""

from sparse_opt.dialects.arith.bases import (
    BOOL_LIKE,
    INTEGER_LIKE,
    HasExactFlag,
    HasOverflowFlags,
    IntegerBinaryOp,
    ScalarOp,
)
from sparse_opt.dialects.arith.forms import Scalar
from sparse_opt.ir import Operand, Result
from sparse_opt.ir.traits import COMMUTATIVE, ELEMENTWISE, PURE, SAME_TYPES


class AddIOp(IntegerBinaryOp, HasOverflowFlags, name="arith.addi", traits=[COMMUTATIVE]):
    pass


class SubIOp(IntegerBinaryOp, HasOverflowFlags, name="arith.subi"):
    pass


class MulIOp(IntegerBinaryOp, HasOverflowFlags, name="arith.muli", traits=[COMMUTATIVE]):
    pass


class DivUIOp(IntegerBinaryOp, HasExactFlag, name="arith.divui"):
    pass


class DivSIOp(IntegerBinaryOp, HasExactFlag, name="arith.divsi"):
    pass


class CeilDivUIOp(IntegerBinaryOp, name="arith.ceildivui"):
    pass


class CeilDivSIOp(IntegerBinaryOp, name="arith.ceildivsi"):
    pass


class FloorDivSIOp(IntegerBinaryOp, name="arith.floordivsi"):
    pass


class RemUIOp(IntegerBinaryOp, name="arith.remui"):
    pass


class RemSIOp(IntegerBinaryOp, name="arith.remsi"):
    pass


class AndIOp(IntegerBinaryOp, name="arith.andi", traits=[COMMUTATIVE]):
    pass


class OrIOp(IntegerBinaryOp, name="arith.ori", traits=[COMMUTATIVE]):
    pass


class XOrIOp(IntegerBinaryOp, name="arith.xori", traits=[COMMUTATIVE]):
    pass


class ShLIOp(IntegerBinaryOp, HasOverflowFlags, name="arith.shli"):
    pass


class ShRUIOp(IntegerBinaryOp, HasExactFlag, name="arith.shrui"):
    pass


class ShRSIOp(IntegerBinaryOp, HasExactFlag, name="arith.shrsi"):
    pass


class MaxSIOp(IntegerBinaryOp, name="arith.maxsi", traits=[COMMUTATIVE]):
    pass


class MaxUIOp(IntegerBinaryOp, name="arith.maxui", traits=[COMMUTATIVE]):
    pass


class MinSIOp(IntegerBinaryOp, name="arith.minsi", traits=[COMMUTATIVE]):
    pass


class MinUIOp(IntegerBinaryOp, name="arith.minui", traits=[COMMUTATIVE]):
    pass


class AddUIExtendedOp(
    ScalarOp, name="arith.addui_extended", traits=[PURE, COMMUTATIVE, ELEMENTWISE]
):
    syntax = Scalar("sum, overflow")
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE)
    sum = Result(INTEGER_LIKE, hint="sum")
    overflow = Result(BOOL_LIKE, hint="overflow")


class ExtendedProductOp(ScalarOp, traits=[PURE, COMMUTATIVE, SAME_TYPES, ELEMENTWISE]):
    syntax = Scalar("lhs")
    lhs = Operand(INTEGER_LIKE)
    rhs = Operand(INTEGER_LIKE)
    low = Result(INTEGER_LIKE, hint="low")
    high = Result(INTEGER_LIKE, hint="high")


class MulSIExtendedOp(ExtendedProductOp, name="arith.mulsi_extended"):
    pass


class MulUIExtendedOp(ExtendedProductOp, name="arith.mului_extended"):
    pass
