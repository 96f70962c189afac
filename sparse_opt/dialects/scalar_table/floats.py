"""The rows of the ops that take floats."""

from __future__ import annotations

import math
import operator
import sys
from functools import cache

from sparse_opt.dialects.arith.attributes import FLOAT_PREDICATES, ROUNDING_MODES
from sparse_opt.dialects.scalar_table.integers import RELATIONS
from sparse_opt.dialects.scalar_table.rows import (
    Function,
    Row,
    Undefined,
    fitted,
    fitter,
    float_type,
    keyword,
    width_of,
)
from sparse_opt.ir import FloatType, Op
from sparse_opt.ir.attributes import wrap_signed


@cache
def c_function(name: str, arity: int = 1, *, single: bool = False) -> Function:
    """A function of the C math library.

    Compiled code calls the same one, so folding changes no digit. Unlike Python's, it gives
    infinities and NaNs instead of raising.
    """
    import ctypes  # noqa: PLC0415 - few runs get here, and start-up time counts

    library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    real = ctypes.c_float if single else ctypes.c_double
    return ctypes.CFUNCTYPE(real, *[real] * arity)((name + "f" * single, library))


def _library(name: str) -> Row:
    """Formats narrower than f32 are computed as f32."""

    def row(op: Op) -> Function:
        single = width_of(op.operands[0]) <= 32
        function, fit = (
            c_function(name, len(op.operands), single=single),
            fitter(op.results[0].type),
        )
        return lambda *operands: fit(function(*operands))

    return row


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _rank(number: float) -> tuple[float, float]:
    """Puts -0 before +0."""
    return number, math.copysign(1, number)


def _extreme(choose: Function, *, ignore_nan: bool) -> Row:
    def extreme(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return b if math.isnan(a) == ignore_nan else a
        return float(choose(a, b, key=_rank))

    return lambda _: extreme


def _clamp(op: Op) -> Function:
    lower, upper = ROWS["arith.maximumf"](op), ROWS["arith.minimumf"](op)
    return lambda value, least, most: lower(upper(value, most), least)


def _compare(op: Op) -> Function:
    predicate = keyword(op, "predicate", FLOAT_PREDICATES)
    if_unordered = predicate == "true" or predicate.startswith("u")
    relation = RELATIONS.get(predicate[1:], lambda _a, _b: predicate in ("true", "ord"))
    return lambda a, b: int(if_unordered if math.isnan(a) or math.isnan(b) else relation(a, b))


def _to_integer(*, signed: bool) -> Row:
    def row(op: Op) -> Function:
        size, fit = 1 << width_of(op.result), fitter(op.result.type)
        least = -size // 2 if signed else 0

        def convert(number: float) -> object:
            if not math.isfinite(number) or not least <= int(number) < least + size:
                raise Undefined(f"{number} does not fit in {width_of(op.result)} bits")
            return fit(int(number))

        return convert

    return row


def _round(number: float, type: FloatType, mode: str) -> float:
    """`number` in `type`, by one of the rounding modes."""
    form, size = type.format, abs(number)
    bits = form.encode(size)
    nearest = form.decode(bits)
    if nearest == size or not math.isfinite(size):
        return math.copysign(nearest, number)
    below = bits - (not nearest < size)
    low, high = form.decode(below), form.decode(below + 1)
    away = {
        "to_nearest_even": below != bits,
        "to_nearest_away": below != bits or size - low == high - size,
        "toward_zero": False,
        "upward": number > 0,
        "downward": number < 0,
    }[mode]
    return math.copysign(high if away else low, number)


def _truncate(op: Op) -> Function:
    mode, type = keyword(op, "roundingmode", ROUNDING_MODES), float_type(op.result)
    if mode == "to_nearest_even":
        return fitter(type)
    return lambda number: _round(number, type, mode)


def _exponent_only(scale: float) -> float:
    """A scale counts only for its power of two."""
    return math.ldexp(0.5, math.frexp(scale)[1]) if scale and math.isfinite(scale) else abs(scale)


def _scaling_truncate(op: Op) -> Function:
    truncate, fit = _truncate(op), fitter(op.operands[0].type)
    return lambda number, scale: truncate(fit(divide(number, _exponent_only(scale))))


def _reciprocal_root(op: Op) -> Function:
    root, fit = _library("sqrt")(op), fitter(op.result.type)
    return lambda number: fit(divide(1, root(number)))


def _sine_and_cosine(op: Op) -> Function:
    sine, cosine = _library("sin")(op), _library("cos")(op)
    return lambda number: (sine(number), cosine(number))


def _integer_power(op: Op) -> Function:
    width, fit = width_of(op.operands[1]), fitter(op.result.type)

    def power(base: float, exponent: int) -> object:
        # A double cannot tell whether a huge exponent is odd, so the sign is set apart.
        size = c_function("pow", 2)(abs(base), wrap_signed(exponent, width))
        return fit(math.copysign(size, base) if exponent % 2 else size)

    return power


def _is_normal(op: Op) -> Function:
    least = math.ldexp(1, max(1 - float_type(op.operands[0]).format.bias, -1074))
    return lambda number: int(least <= abs(number) < math.inf)


_NAMED_AS_IN_C = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sqrt", "cbrt", "erf", "erfc", "fma", "ceil", "floor", "round", "trunc"),
)

# A double has over twice the digits of any narrower format, so rounding twice does no harm.
ROWS: dict[str, Row] = {
    "arith.negf": fitted(operator.neg),
    "arith.addf": fitted(operator.add),
    "arith.subf": fitted(operator.sub),
    "arith.mulf": fitted(operator.mul),
    "arith.divf": fitted(divide),
    "arith.remf": _library("fmod"),
    "arith.maximumf": _extreme(max, ignore_nan=False),
    "arith.minimumf": _extreme(min, ignore_nan=False),
    "arith.maxnumf": _extreme(max, ignore_nan=True),
    "arith.minnumf": _extreme(min, ignore_nan=True),
    "arith.cmpf": _compare,
    "arith.extf": fitted(float),
    "arith.truncf": _truncate,
    "arith.scaling_extf": fitted(lambda number, scale: number * _exponent_only(scale)),
    "arith.scaling_truncf": _scaling_truncate,
    "arith.fptosi": _to_integer(signed=True),
    "arith.fptoui": _to_integer(signed=False),
    **{f"math.{name}": _library(name) for name in _NAMED_AS_IN_C},
    "math.absf": fitted(abs),
    "math.copysign": fitted(math.copysign),
    "math.powf": _library("pow"),
    "math.roundeven": _library("rint"),
    "math.rsqrt": _reciprocal_root,
    "math.sincos": _sine_and_cosine,
    "math.fpowi": _integer_power,
    "math.clampf": _clamp,
    "math.isfinite": fitted(math.isfinite),
    "math.isinf": fitted(math.isinf),
    "math.isnan": fitted(math.isnan),
    "math.isnormal": _is_normal,
}
