"""The exponential of a complex number, and the functions made of it."""

from __future__ import annotations

from math import inf, nan

from sparse_opt.dialects import arith
from sparse_opt.ir import Value
from sparse_opt.transforms.expand.convert_complex_to_standard.reals import Pair, Reals

_COSINE_TAIL = (
    4.7377507964246208e-14,
    -1.147028484342536e-11,
    2.087675428708152e-9,
    -2.755731921499979e-7,
    2.4801587301570551e-5,
    -0.0013888888888888872,
    0.041666666666666664,
)
"""A polynomial in x² for (cos x - 1 + x²/2) / x⁴, good while x² is below `_NEAR_ZERO`."""
_NEAR_ZERO = 0.61685
"""(π/4)²"""


def exp(f: Reals, z: Value) -> Value:
    """Where exp(a) overflows, the result may not: then exp(a/2) is multiplied in twice."""
    (a, b), (zero, half, infinity) = f.parts(z), f.numbers(0, 0.5, inf)
    size, root = f.exp(a), f.exp(f.mul(a, half))
    cosine, sine = f.cos(b), f.sin(b)
    overflows, is_real = f.test("oeq", size, infinity), f.strict.test("oeq", b, zero)

    def scaled(factor: Value) -> Value:
        direct = f.mul(size, factor)
        return f.select(overflows, f.mul(f.mul(root, factor), root), direct)

    return f.join(scaled(cosine), f.select(is_real, zero, scaled(sine)))


def _cosine_minus_one(f: Reals, x: Value) -> Value:
    minus_half, minus_one = f.numbers(-0.5, -1)
    far, square = f.add(f.cos(x), minus_one), f.mul(x, x)
    fourth, tail = f.mul(square, square), f.number(_COSINE_TAIL[0])
    for coefficient in _COSINE_TAIL[1:]:
        tail = f.fma(tail, square, f.number(coefficient))
    near = f.strict.add(f.mul(fourth, tail), f.mul(minus_half, square))
    return f.select(f.test("oge", square, f.number(_NEAR_ZERO)), far, near)


def expm1(f: Reals, z: Value) -> Value:
    """The real part is expm1(a) cos b + (cos b - 1), which does not cancel near zero."""
    (a, b), (zero, one) = f.parts(z), f.numbers(0, 1)
    growth = f.expm1(a)
    size, sine, dip = f.add(growth, one), f.sin(b), _cosine_minus_one(f, b)
    real = f.add(f.mul(growth, f.add(dip, one)), dip)
    return f.join(real, f.select(f.test("oeq", b, zero), zero, f.mul(size, sine)))


def _waves(f: Reals, z: Value) -> tuple[Value, Value, Value, Value]:
    """exp(b) / 2, exp(-b) / 2, sin a and cos a."""
    (a, b), half = f.parts(z), f.number(0.5)
    growth = f.exp(b)
    return f.mul(half, growth), f.div(half, growth), f.sin(a), f.cos(a)


def sin(f: Reals, z: Value) -> Value:
    up, down, sine, cosine = _waves(f, z)
    return f.join(f.mul(f.add(up, down), sine), f.mul(f.sub(up, down), cosine))


def cos(f: Reals, z: Value) -> Value:
    up, down, sine, cosine = _waves(f, z)
    return f.join(f.mul(f.add(down, up), cosine), f.mul(f.sub(down, up), sine))


def _tanh(f: Reals, a: Value, b: Value, minus_one: Value) -> Pair:
    """(2 sinh 2a + 4i cos b sin b) / (2 cosh 2a - 2 + 4 cos² b)"""
    (infinity, four), twice = f.numbers(inf, 4), f.add(a, a)
    minus_twice = f.mul(minus_one, twice)
    up, down = f.expm1(twice), f.expm1(minus_twice)
    odd, cosine = f.sub(up, down), f.cos(b)
    level = f.mul(f.mul(cosine, cosine), four)
    wave, even = f.mul(four, f.mul(cosine, f.sin(b))), f.add(up, down)
    divisor, saturates = f.add(even, level), f.test("oeq", even, infinity)
    real = f.select(saturates, f.copysign(minus_one, a), f.div(odd, divisor))
    imaginary = f.div(wave, divisor)
    if f.assumes_finite:
        return real, imaginary
    width, (zero, undefined) = f.abs(a), f.numbers(0, nan)
    is_wide, is_real = f.test("oeq", width, infinity), f.test("oeq", b, zero)
    is_narrow, is_lost = arith.xori(f.b, is_wide, arith.bool_constant(f.b, True)), f.is_nan(wave)
    is_undefined, is_flat = f.both(is_lost, is_narrow), f.either(is_real, f.both(is_wide, is_lost))
    return f.select(is_undefined, undefined, real), f.select(is_flat, zero, imaginary)


def tanh(f: Reals, z: Value) -> Value:
    return f.join(*_tanh(f, *f.parts(z), f.number(-1)))


def tan(f: Reals, z: Value) -> Value:
    """-i tanh(iz)"""
    (a, b), minus_one = f.parts(z), f.number(-1)
    real, imaginary = _tanh(f, f.mul(b, minus_one), a, minus_one)
    return f.join(imaginary, f.mul(real, minus_one))
