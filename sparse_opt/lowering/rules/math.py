"""Lowers math, to LLVM's intrinsics where it has one and otherwise to calls into libm."""

from __future__ import annotations

from sparse_opt.ir import (
    FALSE,
    FloatType,
    IntegerAttr,
    Op,
    Value,
    bit_width,
    element_type,
    f32,
    f64,
    i1,
    i32,
    with_element,
)
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.function import Lowering
from sparse_opt.lowering.libm import SUFFIXES
from sparse_opt.lowering.rows import each_lane, lanewise
from sparse_opt.lowering.rules.arith import fastmath

_SAME_NAME = (
    "acos asin atan atan2 ceil copysign cos cosh exp exp2 floor fma log log10 log2 round roundeven "
    "sin sinh sqrt tan tanh trunc ctpop"
)
_INTRINSICS = {
    **{f"math.{name}": name for name in _SAME_NAME.split()},
    "math.absf": "fabs",
    "math.powf": "pow",
}
_IN_LIBM = ("acosh", "asinh", "atanh", "cbrt", "erf", "erfc", "expm1", "log1p")
# The bits of llvm.is.fpclass.
_CLASSES = {"math.isnan": 3, "math.isinf": 516, "math.isnormal": 264, "math.isfinite": 504}
_POISON_FLAGS = {
    "math.absi": ("abs", "is_int_min_poison"),
    "math.ctlz": ("ctlz", "is_zero_poison"),
    "math.cttz": ("cttz", "is_zero_poison"),
}


def call_libm(c: Code, name: str, *arguments: Value) -> Value:
    """On scalars of one type. Half-precision goes through f32."""
    type = arguments[0].typed(FloatType)
    wide = type if type.name in SUFFIXES else f32
    widened = [c.resize(value, wide, "fpext") for value in arguments]
    (result,) = c.call_library(name + SUFFIXES[wide.name], *widened, result=wide)
    return c.resize(result, type, "fpext")


@lanewise(*_INTRINSICS)
def _intrinsic(c: Lowering, op: Op, *operands: Value) -> Value:
    return c.op(f"intr.{_INTRINSICS[op.name]}", *operands, type=None, **fastmath(op))


@lanewise(*(f"math.{name}" for name in _IN_LIBM))
def _library_function(c: Lowering, op: Op, value: Value) -> Value:
    return each_lane(c, lambda x: call_libm(c, op.name.removeprefix("math."), x), value)


@lanewise(*_POISON_FLAGS)
def _integer_function(c: Lowering, op: Op, value: Value) -> Value:
    name, flag = _POISON_FLAGS[op.name]
    return c.op(f"intr.{name}", value, type=None, **{flag: FALSE})


@lanewise(*_CLASSES)
def _classify(c: Lowering, op: Op, value: Value) -> Value:
    bits = IntegerAttr(_CLASSES[op.name], i32)
    return c.op("intr.is.fpclass", value, type=with_element(value.type, i1), bit=bits)


@lanewise("math.rsqrt")
def _reciprocal_root(c: Lowering, op: Op, value: Value) -> Value:
    return c.op("fdiv", c.number(1, value.type), c.op("intr.sqrt", value))


@lanewise("math.sincos")
def _sine_and_cosine(c: Lowering, op: Op, value: Value) -> list[Value]:
    return [c.op("intr.sin", value), c.op("intr.cos", value)]


@lanewise("math.clampf")
def _clamp(c: Lowering, op: Op, value: Value, least: Value, most: Value) -> Value:
    return c.op("intr.maximum", c.op("intr.minimum", value, most), least)


@lanewise("math.fpowi")
def _float_power(c: Lowering, op: Op, base: Value, exponent: Value) -> Value:
    """In at least f64, which holds the exponent exactly."""
    type = element_type(base.type)
    wide = type if isinstance(type, FloatType) and type.width > f64.width else f64
    power = c.op("intr.pow", c.resize(base, wide, "fpext"), c.convert("sitofp", exponent, wide))
    return c.resize(power, type, "fpext")


@lanewise("math.ipowi")
def _integer_power(c: Lowering, op: Op, base: Value, exponent: Value) -> Value:
    """By squaring, once for each bit. Of negative powers, only those of 1 and -1 are not 0."""
    type = element_type(base.type)
    one, zero = c.number(1, base.type), c.number(0, base.type)
    with c.loop(0, bit_width(type), carry=[one, base, exponent]) as loop:
        power, square, rest = loop.carried
        odd = c.compare("ne", c.op("and", rest, one), 0)
        power = c.select(odd, c.op("mul", power, square), power)
        loop.following = [power, c.op("mul", square, square), c.op("lshr", rest, one)]
    is_unit = c.op("or", c.compare("eq", base, 1), c.compare("eq", base, -1))
    return c.select(c.op("or", c.compare("sge", exponent, 0), is_unit), loop.carried[0], zero)
