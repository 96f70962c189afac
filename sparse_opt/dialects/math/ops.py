"""The ops of the math dialect."""

from sparse_opt.dialects.arith.bases import (
    BOOL_LIKE,
    FLOAT_LIKE,
    INTEGER_LIKE,
    PREDICATE,
    FloatBinaryOp,
    FloatUnaryOp,
    HasFastMath,
    IntegerBinaryOp,
    IntegerUnaryOp,
    ScalarOp,
)
from sparse_opt.dialects.arith.forms import INTEGER_POWER, SAME_TYPE, Clamp, Scalar, truth_type
from sparse_opt.ir import Operand, Result
from sparse_opt.ir.traits import ELEMENTWISE, PURE, SAME_TYPES


class AbsFOp(FloatUnaryOp, name="math.absf"):
    pass


class AcosOp(FloatUnaryOp, name="math.acos"):
    pass


class AcoshOp(FloatUnaryOp, name="math.acosh"):
    pass


class AsinOp(FloatUnaryOp, name="math.asin"):
    pass


class AsinhOp(FloatUnaryOp, name="math.asinh"):
    pass


class AtanOp(FloatUnaryOp, name="math.atan"):
    pass


class AtanhOp(FloatUnaryOp, name="math.atanh"):
    pass


class CbrtOp(FloatUnaryOp, name="math.cbrt"):
    pass


class CeilOp(FloatUnaryOp, name="math.ceil"):
    pass


class CosOp(FloatUnaryOp, name="math.cos"):
    pass


class CoshOp(FloatUnaryOp, name="math.cosh"):
    pass


class ErfOp(FloatUnaryOp, name="math.erf"):
    pass


class ErfcOp(FloatUnaryOp, name="math.erfc"):
    pass


class ExpOp(FloatUnaryOp, name="math.exp"):
    pass


class Exp2Op(FloatUnaryOp, name="math.exp2"):
    pass


class ExpM1Op(FloatUnaryOp, name="math.expm1"):
    pass


class FloorOp(FloatUnaryOp, name="math.floor"):
    pass


class LogOp(FloatUnaryOp, name="math.log"):
    pass


class Log10Op(FloatUnaryOp, name="math.log10"):
    pass


class Log1pOp(FloatUnaryOp, name="math.log1p"):
    pass


class Log2Op(FloatUnaryOp, name="math.log2"):
    pass


class RoundOp(FloatUnaryOp, name="math.round"):
    pass


class RoundEvenOp(FloatUnaryOp, name="math.roundeven"):
    pass


class RsqrtOp(FloatUnaryOp, name="math.rsqrt"):
    pass


class SinOp(FloatUnaryOp, name="math.sin"):
    pass


class SinhOp(FloatUnaryOp, name="math.sinh"):
    pass


class SqrtOp(FloatUnaryOp, name="math.sqrt"):
    pass


class TanOp(FloatUnaryOp, name="math.tan"):
    pass


class TanhOp(FloatUnaryOp, name="math.tanh"):
    pass


class TruncOp(FloatUnaryOp, name="math.trunc"):
    pass


class Atan2Op(FloatBinaryOp, name="math.atan2"):
    pass


class CopySignOp(FloatBinaryOp, name="math.copysign"):
    pass


class PowFOp(FloatBinaryOp, name="math.powf"):
    pass


class AbsIOp(IntegerUnaryOp, name="math.absi"):
    pass


class CountLeadingZerosOp(IntegerUnaryOp, name="math.ctlz"):
    pass


class CountTrailingZerosOp(IntegerUnaryOp, name="math.cttz"):
    pass


class CtPopOp(IntegerUnaryOp, name="math.ctpop"):
    pass


class IPowIOp(IntegerBinaryOp, name="math.ipowi"):
    pass


class ClassificationOp(ScalarOp, HasFastMath, traits=[PURE, ELEMENTWISE, PREDICATE]):
    syntax = Scalar("operand", output=truth_type)
    operand = Operand(FLOAT_LIKE)
    output = Result(BOOL_LIKE)


class IsFiniteOp(ClassificationOp, name="math.isfinite"):
    pass


class IsInfOp(ClassificationOp, name="math.isinf"):
    pass


class IsNaNOp(ClassificationOp, name="math.isnan"):
    pass


class IsNormalOp(ClassificationOp, name="math.isnormal"):
    pass


class FmaOp(ScalarOp, HasFastMath, name="math.fma", traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    """`a * b + c`, rounded once."""

    syntax = SAME_TYPE
    a = Operand(FLOAT_LIKE)
    b = Operand(FLOAT_LIKE)
    c = Operand(FLOAT_LIKE)
    output = Result(FLOAT_LIKE)


class ClampFOp(ScalarOp, HasFastMath, name="math.clampf", traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = Clamp("output")
    value = Operand(FLOAT_LIKE)
    min = Operand(FLOAT_LIKE)
    max = Operand(FLOAT_LIKE)
    output = Result(FLOAT_LIKE)


class SincosOp(ScalarOp, HasFastMath, name="math.sincos", traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = Scalar("operand")
    operand = Operand(FLOAT_LIKE)
    sin = Result(FLOAT_LIKE, hint="sin")
    cos = Result(FLOAT_LIKE, hint="cos")


class FPowIOp(ScalarOp, HasFastMath, name="math.fpowi", traits=[PURE, ELEMENTWISE]):
    syntax = INTEGER_POWER
    lhs = Operand(FLOAT_LIKE)
    rhs = Operand(INTEGER_LIKE)
    output = Result(FLOAT_LIKE)

    def verify(self) -> None:
        if self.result.type is not self.lhs.type:
            raise self.error(f"must give the type of its base, {self.lhs.type}")
