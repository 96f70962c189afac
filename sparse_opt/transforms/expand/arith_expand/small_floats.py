"""Converts between f32 and the small float formats with integer ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sparse_opt.dialects import arith
from sparse_opt.ir import (
    Attributes,
    Builder,
    IntegerType,
    Type,
    Value,
    bit_width,
    element_type,
    f32,
    i8,
    i16,
    i32,
    with_element,
)
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.arith_expand.arithmetic import UNKNOWN_SHAPE, has_constants

_I4 = IntegerType(4)
_MANTISSA_BITS = 23


class _Shape(NamedTuple):
    """Makes types and constants in the shape of the value that is converted."""

    b: Builder
    type: Type

    def of(self, element: Type) -> Type:
        return with_element(self.type, element)

    def number(self, value: float, element: Type) -> Value:
        return arith.number(self.b, value, self.of(element))

    def numbers(self, element: Type, *values: float) -> list[Value]:
        return [self.number(value, element) for value in values]


def _widen_bf16(b: Builder, s: _Shape, bits: Value) -> Value:
    return arith.shli(b, arith.extui(b, bits, s.of(i32)), s.number(16, i32))


def _narrow_bf16(b: Builder, s: _Shape, value: Value) -> Value:
    """Adding just under half a unit, and the last bit kept, rounds ties to even."""
    is_nan = arith.cmpf(b, "une", value, value)
    almost_half, nan = s.number(0x7FFF, i32), s.number(0x7FC0, i16)
    sixteen, one = s.numbers(i32, 16, 1)
    bits = arith.bitcast(b, value, s.of(i32))
    bias = arith.addi(b, arith.andi(b, arith.shrui(b, bits, sixteen), one), almost_half)
    rounded = arith.trunci(b, arith.shrui(b, arith.addi(b, bits, bias), sixteen), s.of(i16))
    return arith.select(b, is_nan, nan, rounded)


def _widen_e8m0(b: Builder, s: _Shape, bits: Value) -> Value:
    nan, (wide_nan, shift) = s.number(-1, i8), s.numbers(i32, -1, _MANTISSA_BITS)
    power = arith.shli(b, arith.extui(b, bits, s.of(i32)), shift)
    return arith.select(b, arith.cmpi(b, "eq", bits, nan), wide_nan, power)


def _narrow_e8m0(b: Builder, s: _Shape, value: Value) -> Value:
    exponent = arith.shrui(b, arith.bitcast(b, value, s.of(i32)), s.number(_MANTISSA_BITS, i32))
    return arith.trunci(b, exponent, s.of(i8))


def _widen_e2m1(b: Builder, s: _Shape, bits: Value) -> Value:
    """The sum of three parts: bits 22 and 23, the rest of the exponent, and the sign."""
    zero, one, two, four, seven = s.numbers(_I4, 0, 1, 2, 4, 7)
    size, twenty = arith.andi(b, bits, seven), s.number(20, i32)
    low = arith.shli(b, size, two)
    low = arith.select(b, arith.cmpi(b, "eq", size, one), zero, low)
    low = arith.shli(b, arith.extui(b, low, s.of(i32)), twenty)
    nothing, large, small = s.numbers(i32, 0, 0x40000000, 0x3F000000)
    high = arith.select(b, arith.cmpi(b, "uge", size, four), large, small)
    high = arith.select(b, arith.cmpi(b, "eq", size, zero), nothing, high)
    minus, eight = s.number(1 << 31, i32), s.number(8, _I4)
    sign = arith.select(b, arith.cmpi(b, "uge", bits, eight), minus, nothing)
    return arith.addi(b, arith.addi(b, low, high), sign)


def _narrow_e2m1(b: Builder, s: _Shape, value: Value) -> Value:
    """Clamps to the range, packs the leading bits, mends what is subnormal, and rounds."""
    one, three = s.numbers(_I4, 1, 3)
    lead_shift, (zero8, minus_one8) = s.number(22, i32), s.numbers(i8, 0, -1)
    zero32, (most, least) = s.number(0, i32), s.numbers(f32, 6, -6)
    bits = arith.bitcast(b, arith.maxnumf(b, arith.minnumf(b, most, value), least), s.of(i32))

    sign = arith.trunci(b, arith.shrui(b, bits, s.number(31, i32)), s.of(_I4))
    packed = arith.shli(b, sign, three)
    bias, shift = s.numbers(i32, 126, _MANTISSA_BITS)
    exponent = arith.subi(b, arith.shrui(b, bits, shift), bias)
    packed = arith.addi(b, packed, arith.shli(b, arith.trunci(b, exponent, s.of(_I4)), one))
    lead = arith.shrui(b, arith.andi(b, bits, s.number(1 << 22, i32)), lead_shift)
    packed = arith.addi(b, packed, arith.trunci(b, lead, s.of(_I4)))

    mantissa_mask, exponent = s.number((1 << 23) - 1, i32), arith.trunci(b, exponent, s.of(i8))
    is_subnormal = arith.cmpi(b, "sle", exponent, zero8)
    is_quarter = arith.cmpi(b, "eq", exponent, minus_one8)
    has_mantissa = arith.cmpi(b, "ugt", arith.andi(b, bits, mantissa_mask), zero32)
    rounds_to_half = arith.andi(b, is_quarter, has_mantissa)
    is_half = arith.cmpi(b, "eq", exponent, zero8)
    below_zero, below_half = s.numbers(_I4, -1, 0)
    mended = arith.select(b, is_subnormal, below_zero, packed)
    mended = arith.select(b, is_half, packed, arith.select(b, rounds_to_half, below_half, mended))

    rest_mask, half = s.numbers(i32, (1 << 22) - 1, 1 << 21)
    rounds_up = arith.cmpi(b, "uge", arith.andi(b, bits, rest_mask), half)
    rounds_up = arith.ori(b, rounds_up, is_subnormal)
    return arith.select(b, rounds_up, arith.addi(b, mended, one), mended)


_Conversion = Callable[[Builder, _Shape, Value], Value]

_FORMATS: dict[str, tuple[_Conversion, _Conversion]] = {
    "bf16": (_widen_bf16, _narrow_bf16),
    "f8E8M0FNU": (_widen_e8m0, _narrow_e8m0),
    "f4E2M1FN": (_widen_e2m1, _narrow_e2m1),
}
"""From the bits of the format to those of an f32, and from an f32 to the bits of the format."""


def formats_of(op: arith.ExtFOp | arith.TruncFOp) -> tuple[str, str]:
    """The names of its narrow and its wide format."""
    source, output = (str(element_type(value.type)) for value in (op.source, op.output))
    return (source, output) if isinstance(op, arith.ExtFOp) else (output, source)


def _resize(b: Builder, value: Value, type: Type, flags: Attributes) -> Value:
    if value.type is type:
        return value
    grows = bit_width(element_type(type)) > bit_width(element_type(value.type))
    return b.value(arith.ExtFOp if grows else arith.TruncFOp, value, type=type, attributes=flags)


@pattern(arith.ExtFOp, arith.TruncFOp)
def convert_by_bits(op: arith.ExtFOp | arith.TruncFOp, b: Rewriter) -> Outcome:
    if not has_constants(op.source):
        return UNKNOWN_SHAPE
    name, s = formats_of(op)[0], _Shape(b, op.source.type)
    widen, narrow = _FORMATS[name]
    flags = {"fastmath": op.fastmath if name == "f8E8M0FNU" else None}
    if isinstance(op, arith.ExtFOp):
        integer = IntegerType(bit_width(element_type(op.source.type)))
        bits = widen(b, s, arith.bitcast(b, op.source, s.of(integer)))
        return b.replace(op, _resize(b, arith.bitcast(b, bits, s.of(f32)), op.output.type, flags))
    if op.roundingmode and name != "f4E2M1FN":
        return NoMatch("only the default rounding is spelled out")
    bits = narrow(b, s, _resize(b, op.source, s.of(f32), flags))
    return b.replace(op, arith.bitcast(b, bits, op.output.type))
