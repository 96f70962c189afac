"""The rows of the complex dialect. All but sums and products are exact only up to rounding."""

from __future__ import annotations

import cmath
import math
import operator

from sparse_opt.dialects.scalar_table.floats import c_function, divide
from sparse_opt.dialects.scalar_table.rows import Function, Row, bitcast, fitted, fitter, float_type
from sparse_opt.ir import Op

_NAN = complex(math.nan, math.nan)


def _elementary(function: Function) -> Row:
    """Gives an infinity or a NaN where Python raises."""

    def total(*operands: complex) -> complex:
        try:
            return complex(function(*operands))
        except (OverflowError, ZeroDivisionError):
            return complex(math.inf, math.nan)
        except ValueError:
            return _NAN

    return fitted(total)


def _multiply(op: Op) -> Function:
    fit = fitter(float_type(op.result))
    return lambda a, b: complex(
        fit(fit(a.real * b.real) - fit(a.imag * b.imag)),
        fit(fit(a.imag * b.real) + fit(a.real * b.imag)),
    )


def _divide(a: complex, b: complex) -> complex:
    return a / b if b else complex(divide(a.real, b.real), divide(a.imag, b.real))


def _magnitude(z: complex) -> float:
    return math.hypot(z.real, z.imag)


def _log(z: complex) -> complex:
    return complex(c_function("log")(_magnitude(z)), math.atan2(z.imag, z.real))


def _log1p(z: complex) -> complex:
    if _magnitude(z) > 0.5:
        return _log(complex(1 + z.real, z.imag))
    size = math.log1p(z.real * (2 + z.real) + z.imag**2) / 2
    return complex(size, math.atan2(z.imag, 1 + z.real))


def _expm1(z: complex) -> complex:
    real = math.expm1(z.real) * math.cos(z.imag) - 2 * math.sin(z.imag / 2) ** 2
    return complex(real, math.exp(z.real) * math.sin(z.imag))


def _atan2(y: complex, x: complex) -> complex:
    return -1j * _log((x + 1j * y) / cmath.sqrt(x * x + y * y))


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
    "complex.sign": fitted(lambda z: z / _magnitude(z) if z else z),
    "complex.log": fitted(_log),
    "complex.log1p": _elementary(_log1p),
    "complex.exp": _elementary(cmath.exp),
    "complex.expm1": _elementary(_expm1),
    "complex.sin": _elementary(cmath.sin),
    "complex.cos": _elementary(cmath.cos),
    "complex.tan": _elementary(cmath.tan),
    "complex.tanh": _elementary(cmath.tanh),
    "complex.sqrt": _elementary(cmath.sqrt),
    "complex.rsqrt": _elementary(lambda z: 1 / cmath.sqrt(z)),
    "complex.atan2": _elementary(_atan2),
    "complex.pow": _elementary(operator.pow),
    "complex.powi": _elementary(operator.pow),
}
