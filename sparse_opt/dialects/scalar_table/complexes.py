"""The rows of the complex dialect. All but sums and products are exact only up to rounding."""

from __future__ import annotations

import math
import operator

from sparse_opt.dialects.scalar_table.rows import Function, Row, bitcast, fitted, fitter, float_type
from sparse_opt.ir import Op


def _numpy(name: str) -> Function:
    """Unlike cmath's, NumPy's functions give infinities and NaNs instead of raising."""

    def function(*operands: complex) -> complex:
        import numpy as np  # noqa: PLC0415 - few runs get here, and start-up time counts

        with np.errstate(all="ignore"):
            return complex(getattr(np, name)(*map(np.complex128, operands)))

    return function


_divide, _log, _sqrt = _numpy("divide"), _numpy("log"), _numpy("sqrt")


def _multiply(op: Op) -> Function:
    fit = fitter(float_type(op.result))
    return lambda a, b: complex(
        fit(fit(a.real * b.real) - fit(a.imag * b.imag)),
        fit(fit(a.imag * b.real) + fit(a.real * b.imag)),
    )


def _magnitude(z: complex) -> float:
    return math.hypot(z.real, z.imag)


def _sign(z: complex) -> complex:
    """A number with one infinite part points along that axis."""
    if math.isinf(z.real) and math.isinf(z.imag):
        return complex(math.nan, math.nan)
    if math.isinf(z.real):
        return complex(math.copysign(1, z.real), 0)
    if math.isinf(z.imag):
        return complex(0, math.copysign(1, z.imag))
    return complex(z.real / _magnitude(z), z.imag / _magnitude(z)) if z else z


def _log1p(z: complex) -> complex:
    """NumPy's loses the digits of a small number."""
    if not _magnitude(z) < 0.5:
        return complex(_log(complex(1 + z.real, z.imag)))
    size = math.log1p(z.real * (2 + z.real) + z.imag**2) / 2
    return complex(size, math.atan2(z.imag, 1 + z.real))


def _atan2(y: complex, x: complex) -> complex:
    """-i log((x + iy) / sqrt(x² + y²))"""
    logarithm = _log(_divide(x + complex(-y.imag, y.real), _sqrt(x * x + y * y)))
    return complex(logarithm.imag, -logarithm.real)


ROWS: dict[str, Row] = {
    "complex.create": lambda _: complex,
    "complex.re": lambda _: operator.attrgetter("real"),
    "complex.im": lambda _: operator.attrgetter("imag"),
    "complex.bitcast": bitcast,
    "complex.eq": fitted(operator.eq),
    "complex.neq": fitted(operator.ne),
    "complex.neg": fitted(operator.neg),
    "complex.conj": fitted(complex.conjugate),
    "complex.add": fitted(operator.add),
    "complex.sub": fitted(operator.sub),
    "complex.mul": _multiply,
    "complex.div": fitted(_divide),
    "complex.abs": fitted(_magnitude),
    "complex.angle": fitted(lambda z: math.atan2(z.imag, z.real)),
    "complex.sign": fitted(_sign),
    "complex.log1p": fitted(_log1p),
    "complex.rsqrt": fitted(lambda z: _divide(1, _sqrt(z))),
    "complex.atan2": fitted(_atan2),
    "complex.pow": fitted(_numpy("power")),
    "complex.powi": fitted(_numpy("power")),
    **{
        f"complex.{name}": fitted(_numpy(name))
        for name in ("log", "exp", "expm1", "sin", "cos", "tan", "tanh", "sqrt")
    },
}
