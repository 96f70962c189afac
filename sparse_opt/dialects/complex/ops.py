"""The ops of the complex dialect."""

from __future__ import annotations

from typing import Any, ClassVar

from sparse_opt.dialects.arith.attributes import FastMathFlags
from sparse_opt.dialects.arith.bases import (
    BINARY,
    CAST,
    FASTMATH_CLAUSE,
    INTEGER_POWER,
    HasFastMath,
    ScalarOp,
)
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    ComplexType,
    FloatAttr,
    FloatType,
    Folded,
    IntegerAttr,
    IntegerType,
    Op,
    Operand,
    OptionalAttr,
    Result,
    Value,
    bit_width,
)
from sparse_opt.ir.constraints import (
    BOOL,
    COMPLEX,
    FLOAT,
    SIGNLESS_INTEGER,
    Constraint,
    derived,
)
from sparse_opt.ir.traits import CONSTANT_LIKE, ELEMENTWISE, PURE, SAME_TYPES

FLOAT_COMPLEX = Constraint(
    "a complex number of floats",
    lambda type: isinstance(type, ComplexType) and isinstance(type.element, FloatType),
)


_PART = derived(lambda type: type.element, "complex")
_UNARY = "$complex clauses attr-dict `:` type($complex)"


def _is_real(value: Value, number: float) -> bool:
    """Whether `value` is the constant `number`, with an imaginary part of either zero."""
    parts = value.constant
    return isinstance(parts, ArrayAttr) and [getattr(part, "value", None) for part in parts] == [
        number,
        0,
    ]


def _computed(value: Value, depth: int) -> Any:
    """Its number, if it comes from constants through at most `depth` ops."""
    if isinstance(parts := value.constant, ArrayAttr):
        return complex(*(getattr(part, "value", 0) for part in parts))
    if not depth or not isinstance(value.op, ComplexUnaryOp | ComplexBinaryOp):
        return None
    from sparse_opt.dialects.scalar_table import evaluator  # noqa: PLC0415 - start-up time counts

    operands = [_computed(operand, depth - 1) for operand in value.op.operands]
    return None if None in operands else evaluator(value.op)(*operands)


def _is_same(first: Any, second: Any) -> bool:
    """Unlike `==`, this tells the two zeros apart."""
    return repr(first) == repr(second)


def _where_exact(op: HasFastMath, simpler: Value, *flags: str) -> Folded:
    """For a law that rounding, NaN or infinity can break. It takes `flags`, or constants."""
    if all(flag in op.fastmath.flags for flag in flags):
        return simpler
    number = _computed(simpler, 0)
    is_exact = number is not None and _is_same(number, _computed(op.result, 2))
    return simpler if is_exact else None


class ComplexOp(ScalarOp):
    folds_constants = False


class ConstantOp(Op, name="complex.constant", traits=[CONSTANT_LIKE]):
    syntax = "$value attr-dict `:` type($complex)"
    value = Attr(ArrayAttr)
    complex = Result(COMPLEX, hint="cst")

    def verify_signature(self) -> None:
        element = self.result.typed(ComplexType).element
        if len(self.value.items) != 2:
            raise self.error(f"needs a real and an imaginary part, not {self.value}")
        for part in self.value:
            if not isinstance(part, FloatAttr | IntegerAttr) or part.type is not element:
                raise self.error(f"needs parts that are numbers of the type {element}, not {part}")

    def fold(self) -> Folded:
        return self.value


class CreateOp(ComplexOp, name="complex.create", traits=[PURE]):
    syntax = "$real `,` $imaginary attr-dict `:` type($complex)"
    real = Operand(FLOAT, type=_PART)
    imaginary = Operand(FLOAT, type=_PART)
    complex = Result(FLOAT_COMPLEX)

    def simplify(self) -> Folded:
        real, imaginary = self.real.defined_by(ReOp), self.imaginary.defined_by(ImOp)
        return real.complex if real and imaginary and real.complex is imaginary.complex else None


class ComplexUnaryOp(ComplexOp, HasFastMath, traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = _UNARY
    complex = Operand(FLOAT_COMPLEX)
    output = Result(FLOAT_COMPLEX)


class ComplexBinaryOp(ComplexOp, HasFastMath, traits=[PURE, SAME_TYPES, ELEMENTWISE]):
    syntax = BINARY
    lhs = Operand(FLOAT_COMPLEX)
    rhs = Operand(FLOAT_COMPLEX)
    output = Result(FLOAT_COMPLEX)


class ComplexToRealOp(ComplexOp, HasFastMath, traits=[PURE, ELEMENTWISE]):
    syntax = _UNARY
    complex = Operand(FLOAT_COMPLEX)
    output = Result(FLOAT, type=_PART)


class ComplexComparisonOp(ComplexOp, traits=[PURE, ELEMENTWISE]):
    syntax = BINARY
    lhs = Operand(FLOAT_COMPLEX)
    rhs = Operand(FLOAT_COMPLEX, type="lhs")
    output = Result(BOOL)


class InvolutionOp(ComplexUnaryOp):
    """Undoes itself."""

    def simplify(self) -> Folded:
        inner = self.complex.defined_by(type(self))
        return inner.complex if inner else None


class ConjOp(InvolutionOp, name="complex.conj"):
    pass


class CosOp(ComplexUnaryOp, name="complex.cos"):
    pass


class ExpOp(ComplexUnaryOp, name="complex.exp"):
    def simplify(self) -> Folded:
        # The reverse does not hold: log(exp(z)) wraps the imaginary part.
        log = self.complex.defined_by(LogOp)
        return _where_exact(self, log.complex, "afn") if log else None


class Expm1Op(ComplexUnaryOp, name="complex.expm1"):
    pass


class LogOp(ComplexUnaryOp, name="complex.log"):
    pass


class Log1pOp(ComplexUnaryOp, name="complex.log1p"):
    pass


class NegOp(InvolutionOp, name="complex.neg"):
    pass


class RsqrtOp(ComplexUnaryOp, name="complex.rsqrt"):
    pass


class SignOp(ComplexUnaryOp, name="complex.sign"):
    pass


class SinOp(ComplexUnaryOp, name="complex.sin"):
    pass


class SqrtOp(ComplexUnaryOp, name="complex.sqrt"):
    pass


class TanOp(ComplexUnaryOp, name="complex.tan"):
    pass


class TanhOp(ComplexUnaryOp, name="complex.tanh"):
    pass


class AddOp(ComplexBinaryOp, name="complex.add"):
    def simplify(self) -> Folded:
        for term, other in (self.operands, self.operands[::-1]):
            if (difference := term.defined_by(SubOp)) and difference.rhs is other:
                return _where_exact(self, difference.lhs, "reassoc")
        return _where_exact(self, self.lhs, "nsz") if _is_real(self.rhs, 0) else None


class Atan2Op(ComplexBinaryOp, name="complex.atan2"):
    pass


class DivOp(ComplexBinaryOp, name="complex.div"):
    def simplify(self) -> Folded:
        return _where_exact(self, self.lhs, "nnan") if _is_real(self.rhs, 1) else None


class MulOp(ComplexBinaryOp, name="complex.mul"):
    def simplify(self) -> Folded:
        return _where_exact(self, self.lhs, "nnan") if _is_real(self.rhs, 1) else None


class PowOp(ComplexBinaryOp, name="complex.pow"):
    pass


class SubOp(ComplexBinaryOp, name="complex.sub"):
    def simplify(self) -> Folded:
        if (sum := self.lhs.defined_by(AddOp)) and sum.rhs is self.rhs:
            return _where_exact(self, sum.lhs, "reassoc")
        if _is_same(_computed(self.rhs, 0), 0j):
            return self.lhs
        return _where_exact(self, self.lhs, "nsz") if _is_real(self.rhs, 0) else None


class PartOp(ComplexToRealOp):
    part: ClassVar[int]

    def simplify(self) -> Folded:
        if isinstance(parts := self.complex.constant, ArrayAttr):
            return parts.items[self.part]
        whole = self.complex.defined_by(CreateOp)
        return whole.operands[self.part] if whole else None


class AbsOp(ComplexToRealOp, name="complex.abs"):
    pass


class AngleOp(ComplexToRealOp, name="complex.angle"):
    pass


class ImOp(PartOp, name="complex.im"):
    part = 1


class ReOp(PartOp, name="complex.re"):
    part = 0


class EqualOp(ComplexComparisonOp, name="complex.eq"):
    pass


class NotEqualOp(ComplexComparisonOp, name="complex.neq"):
    pass


class PowiOp(ComplexOp, name="complex.powi", traits=[PURE, ELEMENTWISE]):
    syntax = INTEGER_POWER
    lhs = Operand(FLOAT_COMPLEX)
    rhs = Operand(SIGNLESS_INTEGER)
    fastmath = OptionalAttr(FastMathFlags, clause=FASTMATH_CLAUSE)
    output = Result(FLOAT_COMPLEX, type="lhs")


class BitcastOp(ComplexOp, name="complex.bitcast", traits=[PURE]):
    syntax = CAST
    source = Operand()
    output = Result()

    def verify_signature(self) -> None:
        source, target = self.source.type, self.result.type
        if source is target:
            return
        whole = target if isinstance(source, ComplexType) else source
        if not isinstance(whole, IntegerType | FloatType) or not (
            isinstance(source, ComplexType) or isinstance(target, ComplexType)
        ):
            raise self.error("casts between a complex number and an integer or float")
        if bit_width(source) != bit_width(target):
            raise self.error(f"needs types of one width, not {source} and {target}")

    def simplify(self) -> Folded:
        return self.source if self.source.type is self.result.type else None
