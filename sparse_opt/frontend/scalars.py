"""The scalar ops that compute each of NumPy's ufuncs, for each kind of number."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from math import inf, log, pi

from sparse_opt.dialects import arith, complex, math
from sparse_opt.ir import Builder, ComplexType, Type, Value
from sparse_opt.runtime.data.elements import DType, element_of
from sparse_opt.storage.filling import signless

Rule = Callable[..., Value]
"""Takes a builder, and operands of one type."""


def type_of(dtype: DType) -> Type:
    return signless(element_of(dtype))


def kind_of(dtype: DType) -> str:
    return "f" if dtype.name == "bfloat16" else dtype.kind


def cast(b: Builder, value: Value, source: DType, target: DType) -> Value:
    if target.kind == "b" and source.kind != "b":
        return arith.is_nonzero(b, value)
    integer = source if source.kind in "biu" else target
    return arith.cast(b, value, type_of(target), unsigned=integer.kind != "i")


def _same(b: Builder, x: Value) -> Value:
    return x


def _like(b: Builder, number: float, x: Value) -> Value:
    return arith.number(b, number, x.type)


def _scaled(factor: float) -> Rule:
    return lambda b, x: arith.mulf(b, x, _like(b, factor, x))


def _not(b: Builder, x: Value) -> Value:
    return arith.xori(b, x, _like(b, -1, x))


def _negative(b: Builder, x: Value) -> Value:
    return arith.subi(b, _like(b, 0, x), x)


def _comparison(signed: str, unsigned: str, floating: str) -> dict[str, Rule]:
    return {
        "i": lambda b, x, y: arith.cmpi(b, signed, x, y),
        "bu": lambda b, x, y: arith.cmpi(b, unsigned, x, y),
        "f": lambda b, x, y: arith.cmpf(b, floating, x, y),
    }


def _class_test(predicate: str, *, of_integers: bool) -> dict[str, Rule]:
    """Compares the magnitude with infinity."""

    def test(b: Builder, x: Value) -> Value:
        return arith.cmpf(b, predicate, math.absf(b, x), _like(b, inf, x))

    join = arith.andi if of_integers else arith.ori
    return {
        "biu": lambda b, x: arith.bool_constant(b, of_integers),
        "f": test,
        "c": lambda b, z: join(b, test(b, complex.re(b, z)), test(b, complex.im(b, z))),
    }


def _float_sign(b: Builder, x: Value) -> Value:
    is_signed = arith.cmpf(b, "one", x, _like(b, 0, x))
    return arith.select(b, is_signed, math.copysign(b, _like(b, 1, x), x), x)


def _integer_sign(b: Builder, x: Value) -> Value:
    return arith.maxsi(b, arith.minsi(b, x, _like(b, 1, x)), _like(b, -1, x))


def _float_divmod(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    zero, rest = _like(b, 0, x), arith.remf(b, x, y)
    differ = arith.xori(b, arith.cmpf(b, "olt", rest, zero), arith.cmpf(b, "olt", y, zero))
    wraps = arith.andi(b, differ, arith.cmpf(b, "one", rest, zero))
    whole = math.roundeven(b, arith.divf(b, arith.subf(b, x, rest), y))
    whole = arith.select(b, wraps, arith.subf(b, whole, _like(b, 1, x)), whole)
    whole = arith.select(b, arith.is_nonzero(b, y), whole, arith.divf(b, x, y))
    return whole, arith.select(b, wraps, arith.addf(b, rest, y), rest)


def _unsigned_divmod(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    """NumPy's integers give zero for a divisor of zero."""
    divisor = arith.maxui(b, y, _like(b, 1, y))
    whole = arith.select(b, arith.is_nonzero(b, y), arith.divui(b, x, divisor), y)
    return whole, arith.remui(b, x, divisor)


def _signed_divmod(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    """A divisor of 0 or -1, which could trap, is a factor instead."""
    one = _like(b, 1, y)
    may_trap = arith.cmpi(b, "ule", arith.addi(b, y, one), one)
    divisor = arith.select(b, may_trap, one, y)
    whole = arith.floordivsi(b, x, divisor)
    rest = arith.subi(b, x, arith.muli(b, whole, divisor))
    return arith.select(b, may_trap, arith.muli(b, x, y), whole), rest


def _part_of_divmod(part: int) -> dict[str, Rule]:
    return {
        "f": lambda b, x, y: _float_divmod(b, x, y)[part],
        "u": lambda b, x, y: _unsigned_divmod(b, x, y)[part],
        "i": lambda b, x, y: _signed_divmod(b, x, y)[part],
    }


def _hypot(b: Builder, x: Value, y: Value) -> Value:
    return complex.abs(b, complex.create(b, x, y))


def _logaddexp(b: Builder, x: Value, y: Value) -> Value:
    gap = arith.negf(b, math.absf(b, arith.subf(b, x, y)))
    excess = math.log1p(b, math.exp(b, gap))
    excess = arith.select(b, arith.cmpf(b, "oeq", x, y), _like(b, log(2), x), excess)
    return arith.addf(b, arith.maximumf(b, x, y), excess)


def _expit(b: Builder, x: Value) -> Value:
    one = _like(b, 1, x)
    return arith.divf(b, one, arith.addf(b, one, math.exp(b, arith.negf(b, x))))


def _squaring(multiply: Rule) -> Rule:
    return lambda b, x: multiply(b, x, x)


_MULTIPLY: dict[str, Rule] = {"b": arith.andi, "iu": arith.muli, "f": arith.mulf, "c": complex.mul}
_POWER: dict[str, Rule] = {"iu": math.ipowi, "f": math.powf, "c": complex.pow}
_MAXIMUM: dict[str, Rule] = {"b": arith.ori, "i": arith.maxsi, "u": arith.maxui}
_MINIMUM: dict[str, Rule] = {"b": arith.andi, "i": arith.minsi, "u": arith.minui}
_REAL = "cbrt cosh erf erfc exp2 log10 log2 sinh copysign"
_COMPLEX_TOO = "cos exp expm1 log log1p sin sqrt tan tanh"
_INVERSES = "cos cosh sin sinh tan tanh tan2"

_RULES: dict[str, dict[str, Rule]] = {
    **{name: {"f": getattr(math, name)} for name in _REAL.split()},
    **{f"arc{name}": {"f": getattr(math, f"a{name}")} for name in _INVERSES.split()},
    **{n: {"f": getattr(math, n), "c": getattr(complex, n)} for n in _COMPLEX_TOO.split()},
    **{name: {"biu": _same, "f": getattr(math, name)} for name in ("floor", "ceil", "trunc")},
    **{name: {"f": _scaled(pi / 180)} for name in ("deg2rad", "radians")},
    **{name: {"f": _scaled(180 / pi)} for name in ("rad2deg", "degrees")},
    **{name: {"biufc": _same} for name in ("copy", "positive")},
    "add": {"b": arith.ori, "iu": arith.addi, "f": arith.addf, "c": complex.add},
    "subtract": {"b": arith.xori, "iu": arith.subi, "f": arith.subf, "c": complex.sub},
    "multiply": _MULTIPLY,
    "square": {kinds: _squaring(rule) for kinds, rule in _MULTIPLY.items()},
    "divide": {"f": arith.divf, "c": complex.div},
    "reciprocal": {
        "f": lambda b, x: arith.divf(b, _like(b, 1, x), x),
        "c": lambda b, x: complex.div(b, _like(b, 1, x), x),
    },
    "floor_divide": _part_of_divmod(0),
    "remainder": _part_of_divmod(1),
    "fmod": {"f": arith.remf},
    "power": _POWER,
    "float_power": _POWER,
    "negative": {"iu": _negative, "f": arith.negf, "c": complex.neg},
    "absolute": {"bu": _same, "i": math.absi, "f": math.absf, "c": complex.abs},
    "fabs": {"f": math.absf},
    "sign": {
        "u": lambda b, x: arith.minui(b, x, _like(b, 1, x)),
        "i": _integer_sign,
        "f": _float_sign,
        "c": complex.sign,
    },
    "rint": {"biu": _same, "f": math.roundeven},
    "conjugate": {"biuf": _same, "c": complex.conj},
    "real": {"biuf": _same, "c": complex.re},
    "imag": {"biuf": lambda b, x: _like(b, 0, x), "c": complex.im},
    "maximum": {**_MAXIMUM, "f": arith.maximumf},
    "minimum": {**_MINIMUM, "f": arith.minimumf},
    "fmax": {**_MAXIMUM, "f": arith.maxnumf},
    "fmin": {**_MINIMUM, "f": arith.minnumf},
    "hypot": {"f": _hypot},
    "logaddexp": {"f": _logaddexp},
    "expit": {"f": _expit},
    "bitwise_and": {"biu": arith.andi},
    "bitwise_or": {"biu": arith.ori},
    "bitwise_xor": {"biu": arith.xori},
    "invert": {"biu": _not},
    "equal": {**_comparison("eq", "eq", "oeq"), "c": complex.eq},
    "not_equal": {**_comparison("ne", "ne", "une"), "c": complex.neq},
    "less": _comparison("slt", "ult", "olt"),
    "less_equal": _comparison("sle", "ule", "ole"),
    "greater": _comparison("sgt", "ugt", "ogt"),
    "greater_equal": _comparison("sge", "uge", "oge"),
    "isnan": _class_test("uno", of_integers=False),
    "isinf": _class_test("oeq", of_integers=False),
    "isfinite": _class_test("one", of_integers=True),
    "where": {"biufc": arith.select},
}


def rule_for(name: str, dtype: DType) -> Rule | None:
    rules = _RULES.get(name, {})
    return next((rule for kinds, rule in rules.items() if kind_of(dtype) in kinds), None)


def number(b: Builder, value: builtins.complex, type: Type) -> Value:
    if not isinstance(type, ComplexType):
        return arith.number(b, value.real, type)
    parts = (arith.number_attr(part, type.element) for part in (value.real, value.imag))
    return complex.constant(b, next(parts), next(parts), type)
