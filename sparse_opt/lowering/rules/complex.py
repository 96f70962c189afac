"""Lowers complex. A number is a struct of its parts; elementary functions work in f64."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sparse_opt.dialects import complex
from sparse_opt.ir import IntegerType, Op, Type, Value, bit_width, f64
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.function import RULES, Lowering, lowers
from sparse_opt.lowering.rules.math import call_libm
from sparse_opt.lowering.types import llvm_type


class _Real:
    """A float in the code being built, so that formulas read as formulas."""

    def __init__(self, c: Code, value: Value) -> None:
        self.c = c
        self.value = value

    def like(self, other: _Real | float) -> _Real:
        if isinstance(other, _Real):
            return other
        return _Real(self.c, self.c.number(other, self.value.type))

    def apply(self, mnemonic: str, *others: _Real | float) -> _Real:
        operands = [self.like(other).value for other in others]
        return _Real(self.c, self.c.op(mnemonic, self.value, *operands))

    def libm(self, name: str, *others: _Real) -> _Real:
        return _Real(self.c, call_libm(self.c, name, self.value, *(o.value for o in others)))

    def test(self, predicate: str, other: _Real | float) -> Value:
        return self.c.compare_floats(predicate, self.value, self.like(other).value)

    def unless(self, condition: Value, other: _Real | float) -> _Real:
        return _Real(self.c, self.c.select(condition, self.like(other).value, self.value))

    def to(self, type: Type) -> _Real:
        return _Real(self.c, self.c.resize(self.value, type, "fpext"))

    def __add__(self, other: _Real | float) -> _Real:
        return self.apply("fadd", other)

    def __sub__(self, other: _Real | float) -> _Real:
        return self.apply("fsub", other)

    def __mul__(self, other: _Real | float) -> _Real:
        return self.apply("fmul", other)

    def __truediv__(self, other: _Real | float) -> _Real:
        return self.apply("fdiv", other)

    def __neg__(self) -> _Real:
        return self.apply("fneg")


_Pair = tuple[_Real, _Real]


def _is_zero(z: _Pair) -> Value:
    return z[0].c.op("and", z[0].test("oeq", 0), z[1].test("oeq", 0))


def _unless(z: _Pair, condition: Value, other: tuple[_Real | float, _Real | float]) -> _Pair:
    return z[0].unless(condition, other[0]), z[1].unless(condition, other[1])


def _add(z: _Pair, w: _Pair) -> _Pair:
    return z[0] + w[0], z[1] + w[1]


def _multiply(z: _Pair, w: _Pair) -> _Pair:
    (a, b), (c, d) = z, w
    return a * c - b * d, b * c + a * d


def _divide(z: _Pair, w: _Pair) -> _Pair:
    """Smith's method, which scales by the larger part of the divisor so as not to overflow."""
    (a, b), (c, d) = z, w
    flip = c.apply("intr.fabs").test("olt", d.apply("intr.fabs"))
    (x, y), (large, small) = _unless(z, flip, (b, -a)), _unless(w, flip, (d, -c))
    ratio = small / large
    scale = large + small * ratio
    return _unless(((x + y * ratio) / scale, (y - x * ratio) / scale), _is_zero(w), (a / c, b / c))


def _magnitude(z: _Pair) -> _Real:
    return z[0].libm("hypot", z[1])


def _times_i(z: _Pair) -> _Pair:
    return -z[1], z[0]


def _over_i(z: _Pair) -> _Pair:
    return z[1], -z[0]


def _exp(z: _Pair) -> _Pair:
    a, b = z
    size = a.apply("intr.exp")
    return size * b.apply("intr.cos"), (size * b.apply("intr.sin")).unless(b.test("oeq", 0), b)


def _log(z: _Pair) -> _Pair:
    return _magnitude(z).apply("intr.log"), z[1].apply("intr.atan2", z[0])


def _sin(z: _Pair) -> _Pair:
    a, b = z
    return a.apply("intr.sin") * b.apply("intr.cosh"), a.apply("intr.cos") * b.apply("intr.sinh")


def _cos(z: _Pair) -> _Pair:
    a, b = z
    return a.apply("intr.cos") * b.apply("intr.cosh"), -a.apply("intr.sin") * b.apply("intr.sinh")


def _tanh(z: _Pair) -> _Pair:
    """Kahan's formula. Far out, where its squares would overflow, the result is 1 or -1."""
    a, b = z
    slope, sinh = b.apply("intr.tan"), a.apply("intr.sinh")
    secant2 = slope * slope + 1
    scale = secant2 * sinh * sinh + 1
    real = secant2 * sinh * a.apply("intr.cosh") / scale
    far = a.apply("intr.fabs").test("ogt", 100)
    return real.unless(far, a.like(1).apply("intr.copysign", a)), slope / scale


def _sqrt(z: _Pair) -> _Pair:
    a, b = z
    large = (a.apply("intr.fabs") / 2 + _magnitude(z) / 2).apply("intr.sqrt")
    small = b / (large * 2)
    left = small.apply("intr.fabs"), large.apply("intr.copysign", b)
    return _unless(_unless((large, small), a.test("olt", 0), left), _is_zero(z), (0, b))


def _log1p(z: _Pair) -> _Pair:
    a, b = z
    size, angle = _log((a + 1, b))
    near_zero = (a * (a + 2) + b * b).libm("log1p") / 2
    return size.unless(_magnitude(z).test("olt", 0.5), near_zero), angle


def _expm1(z: _Pair) -> _Pair:
    a, b = z
    half_sine = (b / 2).apply("intr.sin")
    real = a.libm("expm1") * b.apply("intr.cos") - half_sine * half_sine * 2
    return real, a.apply("intr.exp") * b.apply("intr.sin")


def _sign(z: _Pair) -> _Pair:
    size = _magnitude(z)
    return _unless((z[0] / size, z[1] / size), _is_zero(z), z)


def _power(z: _Pair, w: _Pair) -> _Pair:
    vanishes = z[0].c.op("and", _is_zero(z), w[0].test("ogt", 0))
    return _unless(_unless(_exp(_multiply(w, _log(z))), vanishes, (0, 0)), _is_zero(w), (1, 0))


def _atan2(y: _Pair, x: _Pair) -> _Pair:
    """-i log((x + iy) / sqrt(x² + y²))"""
    radius = _sqrt(_add(_multiply(x, x), _multiply(y, y)))
    return _over_i(_log(_divide(_add(x, _times_i(y)), radius)))


_Formula = Callable[..., _Pair | _Real | Value]

_ALGEBRAIC: dict[str, _Formula] = {
    "re": lambda z: z[0],
    "im": lambda z: z[1],
    "neg": lambda z: (-z[0], -z[1]),
    "conj": lambda z: (z[0], -z[1]),
    "add": _add,
    "sub": lambda z, w: (z[0] - w[0], z[1] - w[1]),
    "mul": _multiply,
    "div": _divide,
    "eq": lambda z, w: z[0].c.op("and", z[0].test("oeq", w[0]), z[1].test("oeq", w[1])),
    "neq": lambda z, w: z[0].c.op("or", z[0].test("une", w[0]), z[1].test("une", w[1])),
}
_ELEMENTARY: dict[str, _Formula] = {
    "sin": _sin,
    "cos": _cos,
    "tan": lambda z: _over_i(_tanh(_times_i(z))),
    "tanh": _tanh,
    "exp": _exp,
    "log": _log,
    "sqrt": _sqrt,
    "abs": _magnitude,
    "angle": lambda z: z[1].apply("intr.atan2", z[0]),
    "rsqrt": lambda z: _divide((z[0].like(1), z[0].like(0)), _sqrt(z)),
    "log1p": _log1p,
    "expm1": _expm1,
    "sign": _sign,
    "pow": _power,
    "powi": _power,
    "atan2": _atan2,
}


def _parts(c: Lowering, value: Value) -> _Pair:
    if isinstance(value.type, IntegerType):
        return _Real(c, c.convert("sitofp", value, f64)), _Real(c, c.number(0, f64))
    return _Real(c, c.member(value, 0)), _Real(c, c.member(value, 1))


def _evaluate(formula: _Formula, precision: Type | None, c: Lowering, op: Op) -> Value:
    operands = [_parts(c, value) for value in c.all(op.operands)]
    type = operands[0][0].value.type
    result = formula(*((re.to(precision or type), im.to(precision or type)) for re, im in operands))
    if isinstance(result, tuple):
        return c.struct(*(part.to(type).value for part in result))
    return result.to(type).value if isinstance(result, _Real) else result


for _formulas, _precision in ((_ALGEBRAIC, None), (_ELEMENTARY, f64)):
    for _name, _formula in _formulas.items():
        RULES[f"complex.{_name}"] = partial(_evaluate, _formula, _precision)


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
