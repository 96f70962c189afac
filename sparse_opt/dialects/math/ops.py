"""The ops of the math dialect."""

import math
from typing import Any

from sparse_opt.dialects.arith.bases import (
    BOOL_LIKE,
    FLOAT_LIKE,
    INTEGER_LIKE,
    INTEGER_POWER,
    UNARY,
    FloatBinaryOp,
    FloatUnaryOp,
    HasFastMath,
    IntegerBinaryOp,
    IntegerUnaryOp,
    ScalarOp,
)
from sparse_opt.dialects.arith.matching import uniform_constant
from sparse_opt.ir import FloatAttr, Folded, Operand, Result, element_type, f32, f64
from sparse_opt.ir.constraints import truth_of
from sparse_opt.ir.traits import ELEMENTWISE, PURE, SAME_TYPES


class LibraryOp(ScalarOp):
    """Folds only in the formats that the C math library has."""

    def can_fold(self, *operands: Any) -> bool:
        return element_type(self.result.type) in (f32, f64)


class NonNegativeOp(LibraryOp, FloatUnaryOp):
    """Is defined from zero up, and folds only there."""

    def can_fold(self, *operands: Any) -> bool:
        return super().can_fold() and math.copysign(1, operands[0]) > 0


class AbsFOp(FloatUnaryOp, name="math.absf"):
    pass


class AcosOp(LibraryOp, FloatUnaryOp, name="math.acos"):
    pass


class AcoshOp(LibraryOp, FloatUnaryOp, name="math.acosh"):
    pass


class AsinOp(LibraryOp, FloatUnaryOp, name="math.asin"):
    pass


class AsinhOp(LibraryOp, FloatUnaryOp, name="math.asinh"):
    pass


class AtanOp(LibraryOp, FloatUnaryOp, name="math.atan"):
    pass


class AtanhOp(LibraryOp, FloatUnaryOp, name="math.atanh"):
    pass


class CbrtOp(FloatUnaryOp, name="math.cbrt"):
    folds_constants = False


class CeilOp(FloatUnaryOp, name="math.ceil"):
    pass


class CosOp(LibraryOp, FloatUnaryOp, name="math.cos"):
    pass


class CoshOp(LibraryOp, FloatUnaryOp, name="math.cosh"):
    pass


class ErfOp(LibraryOp, FloatUnaryOp, name="math.erf"):
    pass


class ErfcOp(LibraryOp, FloatUnaryOp, name="math.erfc"):
    pass


class ExpOp(LibraryOp, FloatUnaryOp, name="math.exp"):
    pass


class Exp2Op(LibraryOp, FloatUnaryOp, name="math.exp2"):
    pass


class ExpM1Op(LibraryOp, FloatUnaryOp, name="math.expm1"):
    pass


class FloorOp(FloatUnaryOp, name="math.floor"):
    pass


class LogOp(NonNegativeOp, name="math.log"):
    pass


class Log10Op(NonNegativeOp, name="math.log10"):
    pass


class Log1pOp(LibraryOp, FloatUnaryOp, name="math.log1p"):
    def can_fold(self, *operands: Any) -> bool:
        return super().can_fold() and math.copysign(1, 1 + operands[0]) > 0


class Log2Op(NonNegativeOp, name="math.log2"):
    pass


class RoundOp(LibraryOp, FloatUnaryOp, name="math.round"):
    pass


class RoundEvenOp(FloatUnaryOp, name="math.roundeven"):
    pass


class RsqrtOp(FloatUnaryOp, name="math.rsqrt"):
    folds_constants = False


class SinOp(LibraryOp, FloatUnaryOp, name="math.sin"):
    pass


class SinhOp(LibraryOp, FloatUnaryOp, name="math.sinh"):
    pass


class SqrtOp(NonNegativeOp, name="math.sqrt"):
    pass


class TanOp(LibraryOp, FloatUnaryOp, name="math.tan"):
    pass


class TanhOp(LibraryOp, FloatUnaryOp, name="math.tanh"):
    pass


class TruncOp(LibraryOp, FloatUnaryOp, name="math.trunc"):
    pass


class Atan2Op(LibraryOp, FloatBinaryOp, name="math.atan2"):
    pass


class CopySignOp(FloatBinaryOp, name="math.copysign"):
    pass


class PowFOp(LibraryOp, FloatBinaryOp, name="math.powf"):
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


class ClassificationOp(ScalarOp, HasFastMath, traits=[PURE, ELEMENTWISE]):
    syntax = UNARY
    operand = Operand(FLOAT_LIKE)
    output = Result(BOOL_LIKE, type=truth_of("operand"))

    def fold(self) -> Folded:
        is_uniform = isinstance(uniform_constant(self.operand), FloatAttr)
        return self.fold_constants() if is_uniform else None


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

    syntax = "$a `,` $b `,` $c clauses attr-dict `:` type($output)"
    a = Operand(FLOAT_LIKE)
    b = Operand(FLOAT_LIKE)
    c = Operand(FLOAT_LIKE)
    output = Result(FLOAT_LIKE)
    folds_constants = False


class ClampFOp(ScalarOp, HasFastMath, name="math.clampf", traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = "$value `to` ` ` `[` $min `,` $max `]` clauses attr-dict `:` type($output)"
    value = Operand(FLOAT_LIKE)
    min = Operand(FLOAT_LIKE)
    max = Operand(FLOAT_LIKE)
    output = Result(FLOAT_LIKE)
    folds_constants = False


class SincosOp(ScalarOp, HasFastMath, name="math.sincos", traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = UNARY
    operand = Operand(FLOAT_LIKE)
    sin = Result(FLOAT_LIKE, hint="sin")
    cos = Result(FLOAT_LIKE, hint="cos")
    folds_constants = False


class FPowIOp(ScalarOp, HasFastMath, name="math.fpowi", traits=[PURE, ELEMENTWISE]):
    syntax = INTEGER_POWER
    folds_constants = False
    lhs = Operand(FLOAT_LIKE)
    rhs = Operand(INTEGER_LIKE)
    output = Result(FLOAT_LIKE, type="lhs")
