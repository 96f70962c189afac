"""The ops that change a number's type."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from sparse_opt.dialects.arith.attributes import (
    ROUNDING_MODES,
    FastMathFlags,
    OverflowFlags,
)
from sparse_opt.dialects.arith.bases import (
    CAST,
    FASTMATH_CLAUSE,
    FLOAT_LIKE,
    INTEGER_LIKE,
    HasOverflowFlags,
    ScalarOp,
)
from sparse_opt.ir import (
    IN_PLACE,
    Attribute,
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
    element_type,
    i32,
    index,
    with_element,
)
from sparse_opt.ir.attributes import wrap_integer
from sparse_opt.ir.constraints import (
    ANY_MEMREF,
    FLOAT,
    INDEX,
    SIGNLESS_INTEGER,
    containing,
    like,
)
from sparse_opt.ir.floats import FloatFormat
from sparse_opt.ir.traits import ELEMENTWISE, PURE

_FIXED_WIDTH = like(SIGNLESS_INTEGER)
_INDEX_CASTABLE = INTEGER_LIKE | containing(ANY_MEMREF, SIGNLESS_INTEGER | INDEX)
_BITCASTABLE = like(SIGNLESS_INTEGER | FLOAT) | containing(ANY_MEMREF, SIGNLESS_INTEGER | FLOAT)


_SCALING_CAST = (
    "$source `,` $scale clauses attr-dict `:` type($source) `,` type($scale) `to` type($output)"
)


def _format(value: Value) -> FloatFormat:
    element = element_type(value.type)
    assert isinstance(element, FloatType)
    return element.format


def _contains(wide: FloatFormat, narrow: FloatFormat) -> bool:
    return wide.exponent_bits >= narrow.exponent_bits and wide.precision >= narrow.precision


class CastOp(ScalarOp, traits=[PURE, ELEMENTWISE]):
    syntax = CAST
    result_width: ClassVar[Literal["wider", "narrower", "as wide", "any"]] = "any"

    source = Operand()
    output = Result()

    @property
    def source_width(self) -> int:
        return bit_width(element_type(self.source.type))

    @property
    def width(self) -> int:
        return bit_width(element_type(self.result.type))

    def verify_signature(self) -> None:
        source, target = self.source.type, self.result.type
        if with_element(source, element_type(target)) is not target:
            raise self.error(f"may change only the element type, but casts {source} to {target}")
        growth = self.width - self.source_width
        found = "wider" if growth > 0 else "narrower" if growth < 0 else "as wide"
        if self.result_width not in ("any", found):
            raise self.error(
                f"needs a result that is {self.result_width}, but casts {source} to {target}"
            )

    def _take_source_of(self, inner: CastOp) -> Folded:
        """Skips the cast that comes before this one."""
        if inner.source.type is self.result.type:
            return inner.source
        self.source = inner.source
        return IN_PLACE


class IntegerResizeOp(CastOp):
    source = Operand(_FIXED_WIDTH)
    output = Result(_FIXED_WIDTH)


class IntegerExtensionOp(IntegerResizeOp):
    result_width = "wider"

    def simplify(self) -> Folded:
        inner = self.source.defined_by(type(self))
        return self._take_source_of(inner) if inner else None


class ExtUIOp(IntegerExtensionOp, name="arith.extui"):
    pass


class ExtSIOp(IntegerExtensionOp, name="arith.extsi"):
    pass


class TruncIOp(IntegerResizeOp, HasOverflowFlags, name="arith.trunci"):
    result_width = "narrower"

    def simplify(self) -> Folded:
        inner = self.source.defined_by(IntegerResizeOp)
        if inner is None or inner.source_width < self.width:
            return None
        # A promise about the skipped value holds for its source only if both casts made it.
        if isinstance(inner, TruncIOp):
            kept = [
                flag for flag in self.overflow_flags.flags if flag in inner.overflow_flags.flags
            ]
            self.overflow_flags = OverflowFlags(tuple(kept))
        return self._take_source_of(inner)


class FloatResizeOp(CastOp):
    source = Operand(FLOAT_LIKE)
    fastmath = OptionalAttr(FastMathFlags, clause=FASTMATH_CLAUSE)
    output = Result(FLOAT_LIKE)

    @property
    def may_contract(self) -> bool:
        return self.fastmath is not None and "contract" in self.fastmath.flags

    def can_fold(self, *operands: Any) -> bool:
        (number,) = operands
        form = _format(self.result)
        converted = form.decode(form.encode(number))
        return converted == number or (math.isnan(number) and math.isnan(converted))


class HasRoundingMode(Op):
    roundingmode = OptionalAttr(
        IntegerAttr, type=i32, cases=ROUNDING_MODES, clause="($roundingmode^)?"
    )

    @property
    def rounding(self) -> str:
        return ROUNDING_MODES[self.roundingmode.value if self.roundingmode else 0]


class ExtFOp(FloatResizeOp, name="arith.extf"):
    result_width = "wider"

    def simplify(self) -> Folded:
        inner = self.source.defined_by(TruncFOp)
        if (
            inner
            and inner.source.type is self.result.type
            and self.may_contract
            and inner.may_contract
        ):
            return inner.source
        return None


class TruncFOp(FloatResizeOp, HasRoundingMode, name="arith.truncf"):
    result_width = "narrower"

    def simplify(self) -> Folded:
        inner = self.source.defined_by(ExtFOp)
        if inner is None or not _contains(_format(inner.result), _format(inner.source)):
            return None
        if inner.source_width > self.width or inner.source.type is self.result.type:
            return self._take_source_of(inner)
        return None


class ScalingExtFOp(FloatResizeOp, name="arith.scaling_extf"):
    """Widens, then multiplies by the power of two in `scale`."""

    syntax = _SCALING_CAST
    result_width = "wider"
    scale = Operand(FLOAT_LIKE)
    folds_constants = False


class ScalingTruncFOp(FloatResizeOp, HasRoundingMode, name="arith.scaling_truncf"):
    """Divides by the power of two in `scale`, then narrows."""

    syntax = _SCALING_CAST
    result_width = "narrower"
    scale = Operand(FLOAT_LIKE)
    folds_constants = False


class IntegerToFloatOp(CastOp):
    source = Operand(_FIXED_WIDTH)
    output = Result(FLOAT_LIKE)

    def can_fold(self, *operands: Any) -> bool:
        # The scalar table rounds to a double at most.
        return self.width <= 64 or self.source_width <= 53 or 0 <= operands[0] < 1 << 53

    def is_exact_for(self, narrowed: Value) -> bool:
        """Whether it rounds no integer, or only those that are too large for `narrowed` anyway."""
        narrow = _format(narrowed)
        finite_bits = 2**narrow.exponent_bits - narrow.bias
        bits = min(self.source_width - isinstance(self, SIToFPOp), finite_bits)
        return bits <= _format(self.result).precision


class UIToFPOp(IntegerToFloatOp, name="arith.uitofp"):
    pass


class SIToFPOp(IntegerToFloatOp, name="arith.sitofp"):
    pass


class FloatToIntegerOp(CastOp):
    source = Operand(FLOAT_LIKE)
    output = Result(_FIXED_WIDTH)


class FPToUIOp(FloatToIntegerOp, name="arith.fptoui"):
    pass


class FPToSIOp(FloatToIntegerOp, name="arith.fptosi"):
    pass


class IndexConversionOp(CastOp):
    source = Operand(_INDEX_CASTABLE)
    output = Result(_INDEX_CASTABLE)

    def verify_signature(self) -> None:
        super().verify_signature()
        source, target = self.source.type, self.result.type
        if (element_type(source) is index) == (element_type(target) is index):
            raise self.error(f"casts between index and an integer, not from {source} to {target}")


class IndexCastOp(IndexConversionOp, name="arith.index_cast"):
    pass


class IndexCastUIOp(IndexConversionOp, name="arith.index_castui"):
    pass


class BitcastOp(CastOp, name="arith.bitcast"):
    result_width = "as wide"
    source = Operand(_BITCASTABLE)
    output = Result(_BITCASTABLE)

    def simplify(self) -> Folded:
        return self.source if self.source.type is self.result.type else None

    def fold_constants(self) -> Sequence[Attribute] | None:
        """Works on bits, since a Python float would lose the payload of a NaN."""
        from sparse_opt.dialects.arith import folding  # noqa: PLC0415 - start-up time counts

        raws = folding.raw_elements(self.source.constant)
        if raws is None:
            return super().fold_constants()
        element = element_type(self.result.type)
        bits = [
            wrap_integer(raw, element)
            if isinstance(element, IntegerType)
            else raw % (1 << self.width)
            for raw in raws
        ]
        constant = folding.constant_of(bits, self.result.type)
        return None if constant is None else [constant]
