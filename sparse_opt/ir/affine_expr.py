"""Affine expressions. Python's operators build them, simplified as far as MLIR's builders go."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal

from sparse_opt.ir.interned import Interned

BinaryKind = Literal["+", "*", "floordiv", "ceildiv", "mod"]


class AffineExpr(Interned):
    def __add__(self, other: AffineExpr | int) -> AffineExpr:
        return _add(self, _expr(other))

    def __mul__(self, other: AffineExpr | int) -> AffineExpr:
        return _multiply(self, _expr(other))

    def __neg__(self) -> AffineExpr:
        return self * -1

    def __sub__(self, other: AffineExpr | int) -> AffineExpr:
        return self + -_expr(other)

    def __floordiv__(self, other: AffineExpr | int) -> AffineExpr:
        return _divide("floordiv", self, _expr(other))

    def ceildiv(self, other: AffineExpr | int) -> AffineExpr:
        return _divide("ceildiv", self, _expr(other))

    def __mod__(self, other: AffineExpr | int) -> AffineExpr:
        return _modulo(self, _expr(other))

    def walk(self) -> Iterator[AffineExpr]:
        """Every subexpression, operands first."""
        yield self

    @cached_property
    def dims(self) -> tuple[int, ...]:
        """The positions of the dimensions mentioned, in order of first mention."""
        return tuple(dict.fromkeys(e.position for e in self.walk() if isinstance(e, AffineDim)))

    @property
    def known_divisor(self) -> int:
        """The largest number known to divide every value of the expression."""
        return 1

    def substitute(self, replacements: Mapping[AffineExpr, AffineExpr]) -> AffineExpr:
        return replacements.get(self, self)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        """The value at a point. Raises ZeroDivisionError as Python does."""
        raise NotImplementedError

    def spell(self, names: Mapping[AffineExpr, str] | None = None) -> str:
        """The text, with `names` in place of d0, s0 and so on."""
        return _spell(self, names or {}, tight=False)

    def __str__(self) -> str:
        return self.spell()

    __repr__ = __str__


class AffineDim(AffineExpr):
    position: int

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        return dims[self.position]


class AffineSymbol(AffineExpr):
    position: int

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        return symbols[self.position]


class AffineConstant(AffineExpr):
    value: int

    @property
    def known_divisor(self) -> int:
        return abs(self.value)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        return self.value


class AffineBinary(AffineExpr):
    kind: BinaryKind
    lhs: AffineExpr
    rhs: AffineExpr

    def walk(self) -> Iterator[AffineExpr]:
        yield from self.lhs.walk()
        yield from self.rhs.walk()
        yield self

    @cached_property
    def dims(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.lhs.dims + self.rhs.dims))

    @property
    def known_divisor(self) -> int:
        left = self.lhs.known_divisor
        if self.kind == "*":
            return left * self.rhs.known_divisor
        if self.kind in ("+", "mod"):
            return math.gcd(left, self.rhs.known_divisor)
        divisor = _constant(self.rhs)
        return abs(left // divisor) if divisor and left % divisor == 0 else 1

    def substitute(self, replacements: Mapping[AffineExpr, AffineExpr]) -> AffineExpr:
        if self in replacements:
            return replacements[self]
        lhs, rhs = self.lhs.substitute(replacements), self.rhs.substitute(replacements)
        return self if lhs is self.lhs and rhs is self.rhs else combine(self.kind, lhs, rhs)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> int:
        return _apply(self.kind, self.lhs.evaluate(dims, symbols), self.rhs.evaluate(dims, symbols))


def combine(kind: BinaryKind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    """`lhs kind rhs`, simplified."""
    if kind == "+":
        return lhs + rhs
    if kind == "*":
        return lhs * rhs
    return lhs % rhs if kind == "mod" else _divide(kind, lhs, rhs)


def _apply(kind: BinaryKind, a: int, b: int) -> int:
    if kind == "+":
        return a + b
    if kind == "*":
        return a * b
    if kind == "mod":
        return a % b
    return a // b if kind == "floordiv" else -(-a // b)


def _folded(kind: BinaryKind, a: int, b: int) -> AffineExpr:
    value = _apply(kind, a, b)
    if -(2**63) <= value < 2**63:
        return AffineConstant(value)
    return AffineBinary(kind, AffineConstant(a), AffineConstant(b))


def _expr(value: AffineExpr | int) -> AffineExpr:
    """A number wraps around in 64 bits, as an index does."""
    return AffineConstant((value + 2**63) % 2**64 - 2**63) if isinstance(value, int) else value


def _constant(expr: AffineExpr) -> int | None:
    return expr.value if isinstance(expr, AffineConstant) else None


def _with_constant(expr: AffineExpr, kind: BinaryKind) -> tuple[AffineExpr, int] | None:
    """(e, c) if `expr` is `e kind c`."""
    if isinstance(expr, AffineBinary) and expr.kind == kind:
        constant = _constant(expr.rhs)
        return None if constant is None else (expr.lhs, constant)
    return None


def _commuted(kind: BinaryKind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    if isinstance(lhs, AffineDim | AffineSymbol) and isinstance(rhs, type(lhs)):
        lhs, rhs = sorted((lhs, rhs), key=lambda expr: expr.position)
    return AffineBinary(kind, lhs, rhs)


def _add(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    return _simpler_sum(lhs, rhs) or _commuted("+", lhs, rhs)


def _simpler_sum(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr | None:
    a, b = _constant(lhs), _constant(rhs)
    if a is not None and b is not None:
        return _folded("+", a, b)
    if a is not None or (rhs.dims and not lhs.dims):
        return rhs + lhs
    if b == 0:
        return lhs
    shifted = _with_constant(lhs, "+")
    if shifted and b is not None:
        return shifted[0] + (shifted[1] + b)
    first, m = _with_constant(lhs, "*") or (lhs, 1)
    second, n = _with_constant(rhs, "*") or (rhs, 1)
    if first is second:
        return first * (m + n)
    if shifted:
        return shifted[0] + rhs + shifted[1]
    return _as_remainder(lhs, second, n) if second is not rhs else None


def _as_remainder(lhs: AffineExpr, term: AffineExpr, factor: int) -> AffineExpr | None:
    """`lhs + term * factor` with a `mod`, where that is `e - (e floordiv q) * q`."""
    if not isinstance(term, AffineBinary):
        return None
    if factor == -1 and term.kind == "*" and term.lhs is AffineBinary("floordiv", lhs, term.rhs):
        return lhs % term.rhs
    if term.kind != "floordiv":
        return None
    if factor < 0 and term.lhs is lhs and _constant(term.rhs) == -factor:
        return lhs % term.rhs
    if isinstance(lhs, AffineBinary) and lhs.kind == "+":
        last = _simpler_sum(lhs.rhs, AffineBinary("*", term, AffineConstant(factor)))
        return lhs.lhs + last if last else None
    return None


def _multiply(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    a, b = _constant(lhs), _constant(rhs)
    if a is not None and b is not None:
        return _folded("*", a, b)
    if lhs.dims and rhs.dims:
        return _commuted("*", lhs, rhs)
    if rhs.dims or a is not None:
        return rhs * lhs
    if b in (0, 1):
        return lhs if b else rhs
    if scaled := _with_constant(lhs, "*"):
        return scaled[0] * (scaled[1] * b) if b is not None else scaled[0] * rhs * scaled[1]
    return _commuted("*", lhs, rhs)


def _divide(kind: BinaryKind, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    a, b = _constant(lhs), _constant(rhs)
    if not b:
        return AffineBinary(kind, lhs, rhs)
    if a is not None:
        return _folded(kind, a, b)
    if b == 1:
        return lhs
    scaled = _with_constant(lhs, "*")
    if scaled and scaled[1] % b == 0:
        return scaled[0] * (scaled[1] // b)
    if (
        kind == "floordiv"
        and isinstance(lhs, AffineBinary)
        and lhs.kind == "+"
        and (lhs.lhs.known_divisor % b == 0 or lhs.rhs.known_divisor % b == 0)
    ):
        return lhs.lhs // b + lhs.rhs // b
    return AffineBinary(kind, lhs, rhs)


def _modulo(lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    a, b = _constant(lhs), _constant(rhs)
    if b is None or b < 1:
        return AffineBinary("mod", lhs, rhs)
    if a is not None:
        return AffineConstant(a % b)
    if lhs.known_divisor % b == 0:
        return AffineConstant(0)
    if isinstance(lhs, AffineBinary) and lhs.kind == "+":
        if lhs.lhs.known_divisor % b == 0:
            return lhs.rhs % b
        if lhs.rhs.known_divisor % b == 0:
            return lhs.lhs % b
    inner = _with_constant(lhs, "mod")
    if inner and inner[1] >= 1 and inner[1] % b == 0:
        return inner[0] % b
    return AffineBinary("mod", lhs, rhs)


def _spell(expr: AffineExpr, names: Mapping[AffineExpr, str], *, tight: bool) -> str:
    match expr:
        case AffineDim():
            return names.get(expr) or f"d{expr.position}"
        case AffineSymbol():
            return names.get(expr) or f"s{expr.position}"
        case AffineConstant():
            return str(expr.value)
    assert isinstance(expr, AffineBinary)
    if expr.kind == "+":
        text = _spell(expr.lhs, names, tight=False) + _spell_term(expr.rhs, names)
    elif expr.kind == "*" and _constant(expr.rhs) == -1:
        text = f"-{_spell(expr.lhs, names, tight=True)}"
    else:
        lhs, rhs = (_spell(side, names, tight=True) for side in (expr.lhs, expr.rhs))
        text = f"{lhs} {expr.kind} {rhs}"
    return f"({text})" if tight else text


def _spell_term(term: AffineExpr, names: Mapping[AffineExpr, str]) -> str:
    """The right side of a sum, as a subtraction if it is negative."""
    base, factor = _with_constant(term, "*") or (term, 1)
    if factor == -1:
        is_sum = isinstance(base, AffineBinary) and base.kind == "+"
        return f" - {_spell(base, names, tight=is_sum)}"
    if factor < -1:
        return f" - {_spell(base, names, tight=True)} * {-factor}"
    if isinstance(term, AffineConstant) and term.value < 0:
        return f" - {-term.value}"
    return f" + {_spell(term, names, tight=False)}"
