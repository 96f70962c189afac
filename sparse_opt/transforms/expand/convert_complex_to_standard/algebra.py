"""Sums, products, quotients and comparisons of complex numbers."""

from __future__ import annotations

from collections.abc import Callable
from math import inf

from sparse_opt.dialects import complex
from sparse_opt.ir import Value
from sparse_opt.transforms.expand.convert_complex_to_standard.reals import Pair, Reals


def _by_parts(f: Reals, combine: Callable[[Value, Value], Value], z: Value, w: Value) -> Value:
    return f.join(*(combine(part(f.b, z), part(f.b, w)) for part in (complex.re, complex.im)))


def add(f: Reals, z: Value, w: Value) -> Value:
    return _by_parts(f, f.add, z, w)


def subtract(f: Reals, z: Value, w: Value) -> Value:
    return _by_parts(f, f.sub, z, w)


def negate(f: Reals, z: Value) -> Value:
    return f.join(*map(f.strict.neg, f.parts(z)))


def conjugate(f: Reals, z: Value) -> Value:
    a, b = f.parts(z)
    return f.join(a, f.strict.neg(b))


def equal(f: Reals, z: Value, w: Value) -> Value:
    (a, b), (c, d) = f.parts(z), f.parts(w)
    return f.both(f.test("oeq", a, c), f.test("oeq", b, d))


def unequal(f: Reals, z: Value, w: Value) -> Value:
    (a, b), (c, d) = f.parts(z), f.parts(w)
    return f.either(f.test("une", a, c), f.test("une", b, d))


def multiply(f: Reals, z: Value, w: Value) -> Value:
    (a, b), (c, d) = f.parts(z), f.parts(w)
    return f.join(f.sub(f.mul(a, c), f.mul(b, d)), f.add(f.mul(b, c), f.mul(a, d)))


def divide_plainly(f: Reals, z: Value, w: Value) -> Value:
    """The textbook formula, which overflows once the square of the divisor does."""
    (a, b), (c, d) = f.parts(z), f.parts(w)
    norm = f.add(f.mul(c, c), f.mul(d, d))
    real, imaginary = f.add(f.mul(a, c), f.mul(b, d)), f.sub(f.mul(b, c), f.mul(a, d))
    return f.join(f.div(real, norm), f.div(imaginary, norm))


def _scaled_quotients(f: Reals, z: Pair, w: Pair) -> tuple[Pair, Pair]:
    """Smith's method: for a divisor whose imaginary part is the larger, and for the others."""
    (a, b), (c, d) = z, w
    ratio = f.div(c, d)
    scale = f.add(d, f.mul(ratio, c))
    tall = f.div(f.add(f.mul(a, ratio), b), scale), f.div(f.sub(f.mul(b, ratio), a), scale)
    ratio = f.div(d, c)
    scale = f.add(c, f.mul(ratio, d))
    return tall, (f.div(f.add(a, f.mul(b, ratio)), scale), f.div(f.sub(b, f.mul(a, ratio)), scale))


def divide(f: Reals, z: Value, w: Value) -> Value:
    """Where both parts come out as NaN, it recovers the zeros and infinities that C asks for."""
    (a, b), (c, d), s = f.parts(z), f.parts(w), f.strict
    tall, wide = _scaled_quotients(f, (a, b), (c, d))

    zero = f.number(0)
    c_is_zero = s.test("oeq", c_size := f.abs(c), zero)
    d_is_zero = s.test("oeq", d_size := f.abs(d), zero)
    has_number = f.either(s.test("ord", a, zero), s.test("ord", b, zero))
    is_by_zero = f.both(has_number, f.both(c_is_zero, d_is_zero))
    infinity = f.number(inf)
    pole = s.copysign(infinity, c)
    by_zero = f.mul(pole, a), f.mul(pole, b)

    def is_finite(real_size: Value, imaginary_size: Value) -> Value:
        return f.both(s.test("one", real_size, infinity), s.test("one", imaginary_size, infinity))

    def direction(is_infinite: Value, part: Value) -> Value:
        return s.copysign(f.select(is_infinite, one, zero), part)

    w_is_finite = is_finite(c_size, d_size)
    a_is_infinite = s.test("oeq", a_size := f.abs(a), infinity)
    b_is_infinite = s.test("oeq", b_size := f.abs(b), infinity)
    is_huge = f.both(f.either(a_is_infinite, b_is_infinite), w_is_finite)
    one = f.number(1)
    x, y = direction(a_is_infinite, a), direction(b_is_infinite, b)
    huge_real, crossed = f.mul(infinity, f.add(f.mul(x, c), f.mul(y, d))), f.mul(x, d)
    huge = huge_real, f.mul(infinity, f.sub(f.mul(y, c), crossed))

    z_is_finite = is_finite(a_size, b_size)
    c_is_infinite, d_is_infinite = s.test("oeq", c_size, infinity), s.test("oeq", d_size, infinity)
    is_tiny = f.both(z_is_finite, f.either(c_is_infinite, d_is_infinite))
    x, y = direction(c_is_infinite, c), direction(d_is_infinite, d)
    tiny_real = f.mul(zero, f.add(f.mul(a, x), f.mul(b, y)))
    tiny = tiny_real, f.mul(zero, f.sub(f.mul(b, x), f.mul(a, y)))

    quotient = recovered = f.select_pair(s.test("olt", c_size, d_size), tall, wide)
    for applies, value in ((is_tiny, tiny), (is_huge, huge), (is_by_zero, by_zero)):
        recovered = f.select_pair(applies, value, recovered)
    is_lost = f.both(*(s.test("uno", part, zero) for part in quotient))
    return f.join(*f.select_pair(is_lost, recovered, quotient))
