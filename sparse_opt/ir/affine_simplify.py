"""Brings an affine expression into a normal form: a sum of multiples of distinct terms."""

from __future__ import annotations

import math
from functools import lru_cache

from sparse_opt.ir.affine_expr import (
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineSymbol,
    BinaryKind,
    combine,
)
from sparse_opt.ir.affine_map import AffineMap

Terms = dict[AffineExpr, int]
"""The factor, never zero, of each dimension, symbol, quotient or product, and of `ONE`."""

ONE = AffineConstant(1)
_ZERO = AffineConstant(0)


class _BadDivisorError(Exception):
    pass


def simplify_map(map: AffineMap) -> AffineMap:
    return map.replace(results=tuple(simplify(result) for result in map.results))


@lru_cache(maxsize=4096)
def simplify(expr: AffineExpr) -> AffineExpr:
    if not is_pure_affine(expr):
        expr = _cancel_symbols(expr)
    flattener = _Flattener()
    try:
        terms = flattener.flatten(expr)
    except _BadDivisorError:
        return expr
    plain = flattener.rebuild(terms)
    return plain if plain is expr or is_pure_affine(expr) else flattener.rebuild_by_position(terms)


def is_pure_affine(expr: AffineExpr) -> bool:
    """Whether the expression multiplies and divides only by constants."""
    return all(
        part.kind == "+" or isinstance(part.rhs, AffineConstant)
        for part in expr.walk()
        if isinstance(part, AffineBinary)
    )


def linear_terms(expr: AffineExpr) -> Terms | None:
    """The terms of an expression that needs no quotient or product of variables."""
    flattener = _Flattener()
    try:
        terms = flattener.flatten(expr)
    except _BadDivisorError:
        return None
    return None if flattener.opaque else terms


def from_linear_terms(terms: Terms) -> AffineExpr:
    return _Flattener().rebuild(terms)


def add_terms(left: Terms, right: Terms, scale: int = 1) -> Terms:
    """`left + right * scale`."""
    total = {term: left.get(term, 0) + right.get(term, 0) * scale for term in left | right}
    return {term: factor for term, factor in total.items() if factor}


class _Flattener:
    def __init__(self) -> None:
        self.opaque: dict[AffineExpr, int] = {}
        """The quotients and products that count as variables, numbered as they turn up."""

    def flatten(self, expr: AffineExpr) -> Terms:
        if isinstance(expr, AffineConstant):
            return {ONE: expr.value} if expr.value else {}
        if not isinstance(expr, AffineBinary):
            return {expr: 1}
        left, right = self.flatten(expr.lhs), self.flatten(expr.rhs)
        if expr.kind == "+":
            return add_terms(left, right)
        if not isinstance(expr.rhs, AffineConstant):
            return self._variable(combine(expr.kind, self.rebuild(left), self.rebuild(right)))
        if expr.kind == "*":
            return add_terms({}, left, expr.rhs.value)
        return self._divide(expr.kind, left, expr.rhs.value)

    def _divide(self, kind: BinaryKind, dividend: Terms, divisor: int) -> Terms:
        if divisor <= 0:
            raise _BadDivisorError
        common = math.gcd(divisor, *dividend.values())
        quotient = {term: factor // common for term, factor in dividend.items()}
        if common != divisor:
            rounding: BinaryKind = "floordiv" if kind == "mod" else kind
            reduced = AffineConstant(divisor // common)
            quotient = self._variable(combine(rounding, self.rebuild(quotient), reduced))
        return add_terms(dividend, quotient, -divisor) if kind == "mod" else quotient

    def _variable(self, expr: AffineExpr) -> Terms:
        self.opaque.setdefault(expr, len(self.opaque))
        if isinstance(expr, AffineBinary):
            return {expr: 1}
        return self.flatten(expr)

    def rebuild(self, terms: Terms) -> AffineExpr:
        """Dimensions first, then symbols, opaque terms and the constant."""
        return _sum(terms, sorted(terms, key=self._rank))

    def _rank(self, term: AffineExpr) -> tuple[int, int]:
        if isinstance(term, AffineDim | AffineSymbol):
            return isinstance(term, AffineSymbol), term.position
        return (3, 0) if term is ONE else (2, self.opaque[term])

    def rebuild_by_position(self, terms: Terms) -> AffineExpr:
        """For a semi-affine sum: d0, d0 * s0 and s0 come before d1, d1 * s0 and s1."""

        def rank(term: AffineExpr) -> tuple[float, ...]:
            if isinstance(term, AffineDim | AffineSymbol):
                return term.position, 0 if isinstance(term, AffineDim) else 3
            if (
                not isinstance(term, AffineBinary)
                or not isinstance(term.lhs, AffineDim | AffineSymbol)
                or isinstance(term.rhs, AffineBinary)
            ):
                return math.inf, *self._rank(term)
            if isinstance(term.lhs, AffineSymbol):
                return term.lhs.position, 4, self.opaque[term]
            if isinstance(term.rhs, AffineSymbol | AffineDim):
                return term.lhs.position, 2, term.rhs.position
            return term.lhs.position, 1, -self.opaque[term]

        return _sum(terms, sorted(terms, key=rank))


def _sum(terms: Terms, order: list[AffineExpr]) -> AffineExpr:
    total: AffineExpr = _ZERO
    for term in order:
        total += term * terms[term]
    return total


def _cancel_symbols(expr: AffineExpr) -> AffineExpr:
    """Carries out the exact divisions by a symbol, as in `(d0 * s0) floordiv s0`."""
    if not isinstance(expr, AffineBinary):
        return expr
    lhs, rhs = _cancel_symbols(expr.lhs), _cancel_symbols(expr.rhs)
    if expr.kind not in ("+", "*") and isinstance(rhs, AffineSymbol):
        quotient = _exact_quotient(lhs, rhs)
        if quotient is not None:
            return _ZERO if expr.kind == "mod" else quotient
    return combine(expr.kind, lhs, rhs)


def _exact_quotient(expr: AffineExpr, symbol: AffineSymbol) -> AffineExpr | None:
    if expr is symbol:
        return ONE
    if not isinstance(expr, AffineBinary):
        return _ZERO if expr is _ZERO else None
    lhs, rhs = _exact_quotient(expr.lhs, symbol), _exact_quotient(expr.rhs, symbol)
    if expr.kind == "*":
        return lhs * expr.rhs if lhs else rhs and expr.lhs * rhs
    return combine(expr.kind, lhs, rhs) if lhs and rhs and expr.kind in ("+", "mod") else None
