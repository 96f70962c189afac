"""Functions of the size and the angle of a complex number."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf, nan

from sparse_opt.dialects import arith, complex
from sparse_opt.ir import Value
from sparse_opt.transforms.expand.convert_complex_to_standard.reals import Reals

_Power = Callable[[Reals, Value, Value, Value], tuple[Value, Value]]
"""Of the larger part, the smaller part and 1 + their ratio squared: a power of the size, and what
it is where that ratio is 0/0 or inf/inf."""


def _first_power(f: Reals, large: Value, small: Value, stretch: Value) -> tuple[Value, Value]:
    return f.mul(large, f.sqrt(stretch)), small


def _root(f: Reals, large: Value, small: Value, stretch: Value) -> tuple[Value, Value]:
    quarter = f.number(0.25)
    return f.mul(f.sqrt(large), f.pow(stretch, quarter)), small


def _inverse_root(f: Reals, large: Value, small: Value, stretch: Value) -> tuple[Value, Value]:
    shrink, extreme = f.rsqrt(stretch), f.rsqrt(small)
    return f.mul(f.rsqrt(large), f.sqrt(shrink)), extreme


def _size(f: Reals, a: Value, b: Value, power: _Power = _first_power) -> Value:
    """Scaled by the larger part, so that no square overflows."""
    one, sizes, u = f.number(1), (f.abs(a), f.abs(b)), f.unbounded
    large, small = f.max(*sizes), f.min(*sizes)
    ratio = u.div(small, large)
    size, extreme = power(u, large, small, u.add(u.mul(ratio, ratio), one))
    return f.select(u.is_nan(size), extreme, size)


def magnitude(f: Reals, z: Value) -> Value:
    return _size(f, *f.parts(z))


def angle(f: Reals, z: Value) -> Value:
    a, b = f.parts(z)
    return f.atan2(b, a)


def sign(f: Reals, z: Value) -> Value:
    parts, zero = f.parts(z), f.number(0)
    is_zero = f.both(*(f.strict.test("oeq", part, zero) for part in parts))
    size = magnitude(f, z)
    return f.select(is_zero, z, f.join(*(f.div(part, size) for part in parts)))


def log(f: Reals, z: Value) -> Value:
    return f.join(f.log(magnitude(f, z)), angle(f, z))


def log1p(f: Reals, z: Value) -> Value:
    """log |1 + z| is log1p(large - 1) + log1p((small / large)²) / 2."""
    (a, b), (half, one), u = f.parts(z), f.numbers(0.5, 1), f.unbounded
    shifted = f.add(a, one)
    width, height = f.abs(shifted), f.abs(b)
    large, small = f.max(width, height), f.min(width, height)
    excess = f.select(f.test("ogt", shifted, height), a, f.sub(large, one))
    ratio, main = u.div(small, large), f.log1p(excess)
    real = u.add(u.mul(half, u.log1p(u.mul(ratio, ratio))), main)
    return f.join(f.select(u.is_nan(real), small, real), f.atan2(b, shifted))


def sqrt(f: Reals, z: Value) -> Value:
    (zero, half), (a, b) = f.numbers(0, 0.5), f.parts(z)
    size, turn = _size(f, a, b, _root), f.mul(f.atan2(b, a), half)
    cosine, sine = f.cos(turn), f.sin(turn)
    is_real = f.test("oeq", sine, zero)
    real, imaginary = f.mul(size, cosine), f.select(is_real, zero, f.mul(size, sine))
    if not f.assumes_finite:
        infinity, minus_infinity, undefined = f.numbers(inf, -inf, nan)
        height = f.abs(b)
        is_high, is_level = f.test("oeq", height, infinity), f.test("one", height, infinity)
        is_right, is_left = f.test("oeq", a, infinity), f.test("oeq", a, minus_infinity)
        real = f.select(f.both(is_left, is_level), zero, real)
        real = f.select(f.either(is_high, is_right), infinity, real)
        pole = f.copysign(infinity, b)
        imaginary = f.select(f.strict.is_nan(size), undefined, imaginary)
        imaginary = f.select(f.either(is_high, is_left), pole, imaginary)
    return f.join(*f.select_pair(f.test("oeq", size, zero), (zero, zero), (real, imaginary)))


def rsqrt(f: Reals, z: Value) -> Value:
    (zero, infinity, minus_half, undefined), (a, b) = f.numbers(0, inf, -0.5, nan), f.parts(z)
    size, turn = _size(f, a, b, _inverse_root), f.mul(f.atan2(b, a), minus_half)
    cosine, sine = f.cos(turn), f.sin(turn)
    result = f.mul(size, cosine), f.mul(size, sine)
    if not f.assumes_finite:
        minus_one = f.number(-1)
        vanishing = f.copysign(zero, a), f.mul(minus_one, f.copysign(zero, b))
        width, height = f.abs(a), f.abs(b)
        is_high, is_lost = f.test("oeq", height, infinity), f.is_nan(a)
        is_wide = f.test("oeq", width, infinity)
        result = f.select_pair(f.either(f.both(is_high, is_lost), is_wide), vanishing, result)
    is_zero = f.both(f.test("oeq", a, zero), f.test("oeq", b, zero))
    return f.join(*f.select_pair(is_zero, (infinity, undefined), result))


def power(f: Reals, z: Value, w: Value) -> Value:
    """exp(w log z), but for the powers of 0, 1 and infinity, and the exponent 0."""
    (c, d), (a, b), size = f.parts(w), f.parts(z), magnitude(f, z)
    scaled, minus_d, turn = f.pow(size, c), f.neg(d), f.atan2(b, a)
    length, logarithm = f.mul(scaled, f.exp(f.mul(minus_d, turn))), f.log(size)
    turn = f.add(f.mul(c, turn), f.mul(d, logarithm))
    cosine, sine = f.cos(turn), f.sin(turn)

    infinity, zero, one = f.numbers(inf, 0, 1)
    unit, nothing, endless = (f.join(real, zero) for real in (one, zero, infinity))
    z_is_zero, w_is_real, c_is_zero, z_is_real = (f.test("oeq", x, zero) for x in (size, d, c, b))
    c_is_natural, parts = f.test("ole", zero, c), (f.mul(length, cosine), f.mul(length, sine))
    of_zero, result = f.select(c_is_zero, unit, nothing), f.join(*parts)
    result = f.select(f.both(f.both(z_is_zero, w_is_real), c_is_natural), of_zero, result)
    result = f.select(f.both(c_is_zero, w_is_real), unit, result)
    result = f.select(f.both(f.test("oeq", a, one), z_is_real), unit, result)
    z_is_endless = f.both(f.test("oeq", a, infinity), z_is_real)
    for predicate, limit in (("ogt", endless), ("olt", nothing)):
        applies = f.both(z_is_endless, f.both(w_is_real, f.test(predicate, c, zero)))
        result = f.select(applies, limit, result)
    return result


def integer_power(f: Reals, z: Value, exponent: Value) -> Value:
    w = f.join(arith.sitofp(f.b, exponent, f.type), f.number(0))
    return power(f, z, w)


def atan2(f: Reals, y: Value, x: Value) -> Value:
    """-i log((x + iy) / sqrt(x² + y²))"""
    add, mul, div, root, logarithm = (
        partial(build, f.b, attributes=f.attributes)
        for build in (complex.add, complex.mul, complex.div, complex.sqrt, complex.log)
    )
    radius = root(add(mul(x, x), mul(y, y)))
    zero, one = f.numbers(0, 1)
    turn = logarithm(div(add(x, mul(f.join(zero, one), y)), radius))
    return mul(f.join(zero, f.number(-1)), turn)
