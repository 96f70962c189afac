"""Lowers complex. A number is a struct of its parts; elementary functions work in f64.

Infinities, NaNs and the signs of zeros come out as in NumPy.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from sparse_opt.dialects import complex, llvm
from sparse_opt.ir import IntegerType, Op, Type, Value, bit_width, f32, f64, i64
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.function import RULES, Lowering, lowers
from sparse_opt.lowering.rules.math import call_libm
from sparse_opt.lowering.types import llvm_type

_LEAST_LARGE_EXPONENT = 100


class Real:
    """A float in the code being built, so that formulas read as formulas."""

    def __init__(self, c: Code, value: Value) -> None:
        self.c = c
        self.value = value

    def like(self, other: Real | float) -> Real:
        if isinstance(other, Real):
            return other
        return Real(self.c, self.c.number(other, self.value.type))

    def apply(self, mnemonic: str, *others: Real | float) -> Real:
        operands = [self.like(other).value for other in others]
        return Real(self.c, self.c.op(mnemonic, self.value, *operands))

    def libm(self, name: str, *others: Real) -> Real:
        return Real(self.c, call_libm(self.c, name, self.value, *(o.value for o in others)))

    def test(self, predicate: str, other: Real | float) -> Value:
        return self.c.compare_floats(predicate, self.value, self.like(other).value)

    def unless(self, condition: Value, other: Real | float) -> Real:
        return Real(self.c, self.c.select(condition, self.like(other).value, self.value))

    def to(self, type: Type) -> Real:
        return Real(self.c, self.c.resize(self.value, type, "fpext"))

    def __add__(self, other: Real | float) -> Real:
        return self.apply("fadd", other)

    def __sub__(self, other: Real | float) -> Real:
        return self.apply("fsub", other)

    def __mul__(self, other: Real | float) -> Real:
        return self.apply("fmul", other)

    def __truediv__(self, other: Real | float) -> Real:
        return self.apply("fdiv", other)

    def __neg__(self) -> Real:
        return self.apply("fneg")


Pair = tuple[Real, Real]


def _is_zero(z: Pair) -> Value:
    return z[0].c.op("and", z[0].test("oeq", 0), z[1].test("oeq", 0))


def unless(z: Pair, condition: Value, other: tuple[Real | float, Real | float]) -> Pair:
    return z[0].unless(condition, other[0]), z[1].unless(condition, other[1])


def _add(z: Pair, w: Pair) -> Pair:
    return z[0] + w[0], z[1] + w[1]


def multiply(z: Pair, w: Pair) -> Pair:
    (a, b), (c, d) = z, w
    return a * c - b * d, b * c + a * d


def _divide(z: Pair, w: Pair) -> Pair:
    """Smith's method, which scales by the larger part of the divisor so as not to overflow."""
    (a, b), (c, d) = z, w
    flip = c.apply("intr.fabs").test("olt", d.apply("intr.fabs"))
    (x, y), (large, small) = unless(z, flip, (b, -a)), unless(w, flip, (d, -c))
    ratio = small / large
    scale = large + small * ratio
    quotient = (x + y * ratio) / scale, (y - x * ratio) / scale
    return unless(quotient, _is_zero(w), (a / c.apply("intr.fabs"), b / c.apply("intr.fabs")))


def _magnitude(z: Pair) -> Real:
    return z[0].libm("hypot", z[1])


def _in_libm(name: str, *operands: Pair) -> Pair:
    """x86-64 and aarch64 pass a complex double as LLVM passes a struct; not so a complex float."""
    c, type = operands[0][0].c, operands[0][0].value.type
    numbers = [c.struct(*(part.to(f64).value for part in z)) for z in operands]
    (result,) = c.call_library(name, *numbers, result=llvm.StructType((f64, f64)))
    return Real(c, c.member(result, 0)).to(type), Real(c, c.member(result, 1)).to(type)


_log, _sqrt = partial(_in_libm, "clog"), partial(_in_libm, "csqrt")


def _one(like: Pair) -> Pair:
    return like[0].like(1), like[0].like(0)


def _log1p(z: Pair) -> Pair:
    a, b = z
    size, angle = _magnitude((a + 1, b)).apply("intr.log"), b.apply("intr.atan2", a + 1)
    near_zero = (a * (a + 2) + b * b).libm("log1p") / 2
    return size.unless(_magnitude(z).test("olt", 0.5), near_zero), angle


def _expm1(z: Pair) -> Pair:
    a, b = z
    half_sine = (b / 2).apply("intr.sin")
    real = a.libm("expm1") * b.apply("intr.cos") - half_sine * half_sine * 2
    return real, a.apply("intr.exp") * b.apply("intr.sin")


def _sign(z: Pair) -> Pair:
    """A number with one infinite part points along that axis."""
    (a, b), size = z, _magnitude(z)
    is_far, is_high = (part.apply("intr.fabs").test("oeq", math.inf) for part in z)
    sign = unless((a / size, b / size), _is_zero(z), z)
    sign = unless(sign, is_far, (a.like(1).apply("intr.copysign", a), 0))
    sign = unless(sign, is_high, (0, b.like(1).apply("intr.copysign", b)))
    return unless(sign, a.c.op("and", is_far, is_high), (math.nan, math.nan))


def _whole_power(z: Pair, exponent: Real) -> Pair:
    """By squaring, which is exact where exp(n log z) is not. The exponent is below 128."""
    c = exponent.c
    count = c.convert("fptoui", exponent.apply("intr.fabs").value, i64)
    with c.loop(0, 7, carry=[part.value for part in (*_one(z), *z)]) as loop:
        real, imaginary, *rest = (Real(c, value) for value in loop.carried)
        power, square = (real, imaginary), (rest[0], rest[1])
        is_odd = c.compare("ne", c.op("and", c.op("lshr", count, loop.index), c.word(1)), 0)
        power = unless(power, is_odd, multiply(power, square))
        loop.following = [part.value for part in (*power, *multiply(square, square))]
    power = Real(c, loop.carried[0]), Real(c, loop.carried[1])
    power = unless(power, exponent.test("olt", 0), _divide(_one(z), power))
    # The first factor, 1 + 0i, would turn an infinity into NaN.
    for number, product in enumerate([z, multiply(z, z), multiply(z, multiply(z, z))], 1):
        power = unless(power, exponent.test("oeq", number), product)
    return power


def _power(z: Pair, w: Pair) -> Pair:
    c, (real, imaginary) = z[0].c, w
    is_whole = c.op("and", imaginary.test("oeq", 0), real.test("oeq", real.apply("intr.trunc")))
    is_small = real.apply("intr.fabs").test("olt", _LEAST_LARGE_EXPONENT)
    whole, other, after = c.new_block(), c.new_block(), c.new_block([z[0].value.type] * 2)
    c.branch(c.op("and", is_whole, is_small), whole, other)
    c.enter(whole)
    c.jump(after, [part.value for part in _whole_power(z, real)])
    c.enter(other)
    c.jump(after, [part.value for part in _in_libm("cpow", z, w)])
    a, b = (Real(c, value) for value in c.enter(after))
    of_zero = a.like(math.nan).unless(real.test("ogt", 0), 0)
    return unless(unless((a, b), _is_zero(z), (of_zero, of_zero)), _is_zero(w), (1, 0))


def _atan2(y: Pair, x: Pair) -> Pair:
    """-i log((x + iy) / sqrt(x² + y²))"""
    radius = _sqrt(_add(multiply(x, x), multiply(y, y)))
    size, angle = _log(_divide(_add(x, (-y[1], y[0])), radius))
    return angle, -size


_Formula = Callable[..., Pair | Real | Value]

_ALGEBRAIC: dict[str, _Formula] = {
    "re": lambda z: z[0],
    "im": lambda z: z[1],
    "neg": lambda z: (-z[0], -z[1]),
    "conj": lambda z: (z[0], -z[1]),
    "add": _add,
    "sub": lambda z, w: (z[0] - w[0], z[1] - w[1]),
    "mul": multiply,
    "div": _divide,
    "eq": lambda z, w: z[0].c.op("and", z[0].test("oeq", w[0]), z[1].test("oeq", w[1])),
    "neq": lambda z, w: z[0].c.op("or", z[0].test("une", w[0]), z[1].test("une", w[1])),
}
_IN_LIBM = ("sin", "cos", "tan", "tanh", "exp", "log", "sqrt")
_ELEMENTARY: dict[str, _Formula] = {
    **{name: partial(_in_libm, f"c{name}") for name in _IN_LIBM},
    "abs": _magnitude,
    "angle": lambda z: z[1].apply("intr.atan2", z[0]),
    "rsqrt": lambda z: _divide(_one(z), _sqrt(z)),
    "log1p": _log1p,
    "expm1": _expm1,
    "sign": _sign,
    "atan2": _atan2,
}


def _parts(c: Lowering, value: Value) -> Pair:
    if isinstance(value.type, IntegerType):
        return Real(c, c.convert("sitofp", value, f64)), Real(c, c.number(0, f64))
    return Real(c, c.member(value, 0)), Real(c, c.member(value, 1))


def _evaluate(formula: _Formula, least: Type | None, c: Lowering, op: Op) -> Value:
    """In the type of the parts, or in `least` if that is wider."""
    operands = [_parts(c, value) for value in c.all(op.operands)]
    type = operands[0][0].value.type
    precision = max(type, least or type, key=bit_width)
    result = formula(*((re.to(precision), im.to(precision)) for re, im in operands))
    if isinstance(result, tuple):
        return c.struct(*(part.to(type).value for part in result))
    return result.to(type).value if isinstance(result, Real) else result


_POWERS: dict[str, _Formula] = {"pow": _power, "powi": _power}
for _formulas, _least in ((_ALGEBRAIC, None), (_POWERS, f32), (_ELEMENTARY, f64)):
    for _name, _formula in _formulas.items():
        RULES[f"complex.{_name}"] = partial(_evaluate, _formula, _least)


@lowers(complex.ConstantOp)
def _constant(c: Lowering, op: complex.ConstantOp) -> Value:
    return c.constant(op.value, llvm_type(op.result.type))


@lowers(complex.CreateOp)
def _create(c: Lowering, op: complex.CreateOp) -> Value:
    return c.struct(*c.all(op.operands))


@lowers(complex.BitcastOp)
def _bitcast(c: Lowering, op: complex.BitcastOp) -> Value:
    """Through memory, where the real part comes first."""
    place = c.slot(IntegerType(bit_width(op.result.type)))
    c.do("store", c[op.source], place)
    return c.load(place, llvm_type(op.result.type))
