"""The ops that change a number's type."""

from __future__ import annotations

from typing import ClassVar, Literal

from sparse_opt.dialects.arith.attributes import ROUNDING_MODES, FastMathFlags
from sparse_opt.dialects.arith.bases import (
    FLOAT_LIKE,
    INTEGER_LIKE,
    HasOverflowFlags,
    ScalarOp,
    numbers_keyword,
)
from sparse_opt.dialects.arith.forms import CAST, SCALING_CAST
from sparse_opt.ir import (
    IntegerAttr,
    Op,
    Operand,
    OptionalAttr,
    Result,
    bit_width,
    element_type,
    i32,
    index,
    with_element,
)
from sparse_opt.ir.constraints import (
    ANY_MEMREF,
    FLOAT,
    INDEX,
    SIGNLESS_INTEGER,
    containing,
    like,
)
from sparse_opt.ir.traits import ELEMENTWISE, PURE

_FIXED_WIDTH = like(SIGNLESS_INTEGER)
_INDEX_CASTABLE = INTEGER_LIKE | containing(ANY_MEMREF, SIGNLESS_INTEGER | INDEX)
_BITCASTABLE = like(SIGNLESS_INTEGER | FLOAT) | containing(ANY_MEMREF, SIGNLESS_INTEGER | FLOAT)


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

    def verify(self) -> None:
        source, target = self.source.type, self.result.type
        if with_element(source, element_type(target)) is not target:
            raise self.error(f"may change only the element type, but casts {source} to {target}")
        growth = self.width - self.source_width
        found = "wider" if growth > 0 else "narrower" if growth < 0 else "as wide"
        if self.result_width not in ("any", found):
            raise self.error(
                f"needs a result that is {self.result_width}, but casts {source} to {target}"
            )


class IntegerResizeOp(CastOp):
    source = Operand(_FIXED_WIDTH)
    output = Result(_FIXED_WIDTH)


class ExtUIOp(IntegerResizeOp, name="arith.extui"):
    result_width = "wider"


class ExtSIOp(IntegerResizeOp, name="arith.extsi"):
    result_width = "wider"


class TruncIOp(IntegerResizeOp, HasOverflowFlags, name="arith.trunci"):
    result_width = "narrower"


class FloatResizeOp(CastOp):
    source = Operand(FLOAT_LIKE)
    fastmath = OptionalAttr(FastMathFlags)
    output = Result(FLOAT_LIKE)


class HasRoundingMode(Op):
    roundingmode = OptionalAttr(IntegerAttr, where=numbers_keyword(ROUNDING_MODES, i32))

    @property
    def rounding(self) -> str:
        return ROUNDING_MODES[self.roundingmode.value if self.roundingmode else 0]


class ExtFOp(FloatResizeOp, name="arith.extf"):
    result_width = "wider"


class TruncFOp(FloatResizeOp, HasRoundingMode, name="arith.truncf"):
    result_width = "narrower"


class ScalingExtFOp(FloatResizeOp, name="arith.scaling_extf"):
    """Widens, then multiplies by the power of two in `scale`."""

    syntax = SCALING_CAST
    result_width = "wider"
    scale = Operand(FLOAT_LIKE)


class ScalingTruncFOp(FloatResizeOp, HasRoundingMode, name="arith.scaling_truncf"):
    """Divides by the power of two in `scale`, then narrows."""

    syntax = SCALING_CAST
    result_width = "narrower"
    scale = Operand(FLOAT_LIKE)


class IntegerToFloatOp(CastOp):
    source = Operand(_FIXED_WIDTH)
    output = Result(FLOAT_LIKE)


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

    def verify(self) -> None:
        super().verify()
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
