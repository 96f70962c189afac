"""C's functions of a complex double, which libdevice lacks. Infinities and zeros are as in C."""

from __future__ import annotations

import math
from collections.abc import Callable

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import Value, f64
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.program import Program
from sparse_opt.lowering.rules.complex import Pair, Real, multiply, unless

_COMPLEX = llvm.StructType((f64, f64))
_NEAR_OVERFLOW = 700
"""Of exp."""
_TANH_IS_ONE = 22
_HUGE, _SCALE_BITS = 1e300, 64


def _size(x: Real) -> Real:
    return x.apply("intr.fabs")


def _one_like(x: Real) -> Real:
    return x.like(1).apply("intr.copysign", x)


def _has_no_angle(a: Real, b: Real) -> Value:
    """Whether `a` is infinite, and `b` is not finite."""
    return a.c.op("and", _size(a).test("oeq", math.inf), _size(b).test("uge", math.inf))


def _times_exp(factor: Real, exponent: Real) -> Real:
    """In steps, since the product may be finite where the exponential is not."""
    root = (exponent / 4).apply("intr.exp")
    return factor * root * root * root * root


def _exp(z: Pair) -> Pair:
    a, b = z
    sine, cosine, size = b.apply("intr.sin"), b.apply("intr.cos"), a.apply("intr.exp")
    far = _times_exp(cosine, a), _times_exp(sine, a)
    real, imaginary = unless((size * cosine, size * sine), a.test("ogt", _NEAR_OVERFLOW), far)
    lost = size, size.apply("intr.copysign", b).unless(a.test("ogt", 0), math.nan)
    return unless((real, imaginary.unless(b.test("oeq", 0), b)), _has_no_angle(a, b), lost)


def _hyperbolic(name: str, a: Real, factor: Real) -> Real:
    """`factor` times sinh or cosh. A zero on either side makes it zero, whatever the other is."""
    own = a.apply(f"intr.{name}")
    far = _times_exp(factor * _one_like(own), _size(a) - math.log(2))
    product = (own * factor).unless(_size(a).test("ogt", _NEAR_OVERFLOW), far)
    is_zero = a.c.op("or", own.test("oeq", 0), factor.test("oeq", 0))
    return product.unless(is_zero, _one_like(own) * _one_like(factor) * 0)


def _sinh_or_cosh(first: str, second: str, z: Pair) -> Pair:
    a, b = z
    result = _hyperbolic(first, a, b.apply("intr.cos")), _hyperbolic(second, a, b.apply("intr.sin"))
    return unless(
        result, _has_no_angle(a, b), (-math.inf if first == "sinh" else math.inf, math.nan)
    )


def _tanh(z: Pair) -> Pair:
    """Kahan's formula."""
    a, b = z
    tangent, sinh = b.apply("intr.tan"), a.apply("intr.sinh")
    secant2 = tangent * tangent + 1
    divisor = secant2 * sinh * sinh + 1
    near = secant2 * a.apply("intr.cosh") * sinh / divisor, tangent / divisor
    decay = (-_size(a)).apply("intr.exp")
    far = a.like(1).apply("intr.copysign", a), tangent / secant2 * 4 * decay * decay
    is_far = a.c.op("and", _size(a).test("ogt", _TANH_IS_ONE), _size(b).test("olt", math.inf))
    real, imaginary = unless(near, is_far, far)
    result = real.unless(a.test("oeq", 0), a), imaginary.unless(b.test("oeq", 0), b)
    return unless(result, _has_no_angle(a, b), (far[0], _one_like(b) * 0))


def _turned(function: Callable[[Pair], Pair], z: Pair) -> Pair:
    """-i f(iz)"""
    real, imaginary = function((-z[1], z[0]))
    return imaginary, -real


def _scale(z: Pair) -> Real:
    """A power of four after which the magnitude neither overflows nor is subnormal."""
    larger = _size(z[0]).apply("intr.maxnum", _size(z[1]))
    scale = larger.like(1).unless(larger.test("ogt", _HUGE), 2.0**-_SCALE_BITS)
    return scale.unless(larger.test("olt", 1 / _HUGE), 2.0**_SCALE_BITS)


def _log(z: Pair) -> Pair:
    (a, b), scale = z, _scale(z)
    size = (a * scale).libm("hypot", b * scale)
    far = size.apply("intr.log") - scale.apply("intr.log")
    # Near the unit circle, a² + b² - 1 needs the errors of both squares.
    large, small = (_size(a).apply(f"intr.{which}num", _size(b)) for which in ("max", "min"))
    first, second = large * large, small * small
    errors = large.apply("intr.fma", large, -first) + small.apply("intr.fma", small, -second)
    near = (first - 1 + second + errors).libm("log1p") / 2
    return far.unless(_size(size - 1).test("olt", 0.25), near), b.apply("intr.atan2", a)


def _sqrt(z: Pair) -> Pair:
    (a, b), scale = z, _scale(z)
    mean = (_size(a * scale) + (a * scale).libm("hypot", b * scale)) / 2
    larger = mean.apply("intr.sqrt") / scale.apply("intr.sqrt")
    smaller = (_size(b) / (larger * 2)).unless(larger.test("oeq", 0), 0)
    real, imaginary = unless((larger, smaller), a.test("olt", 0), (smaller, larger))
    root = real, imaginary.apply("intr.copysign", b)
    return unless(root, _size(b).test("oeq", math.inf), (math.inf, b))


_FORMULAS: dict[str, Callable[..., Pair]] = {
    "cexp": _exp,
    "clog": _log,
    "csqrt": _sqrt,
    "cpow": lambda z, w: _exp(multiply(w, _log(z))),
    "csin": lambda z: _turned(lambda w: _sinh_or_cosh("sinh", "cosh", w), z),
    "ccos": lambda z: _sinh_or_cosh("cosh", "sinh", (-z[1], z[0])),
    "ctan": lambda z: _turned(_tanh, z),
    "ctanh": _tanh,
}


def define_complex_functions(program: Program) -> None:
    """Gives a body to each that the module declares."""
    for name, formula in _FORMULAS.items():
        function = program.lookup(name)
        type = llvm.FunctionType(_COMPLEX, (_COMPLEX,) * (2 if name == "cpow" else 1))
        if isinstance(function, ops.FuncOp) and not function.body.blocks and function.type is type:
            c = Code(program, type.inputs, function.loc)
            numbers = [tuple(Real(c, c.member(z, n)) for n in (0, 1)) for z in c.block.arguments]
            c.do("return", c.struct(*(part.value for part in formula(*numbers))))
            function.linkage = llvm.Linkage("internal")
            function.block.insert(function.with_parts([], [], [c.region]), function)
            function.erase()
