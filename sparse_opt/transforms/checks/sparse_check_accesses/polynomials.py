"""Polynomials over numbered unknowns. Their arithmetic is exact: nothing wraps around."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

Monomial = tuple[int, ...]
"""The unknowns that are multiplied, in rising order."""


@dataclass(frozen=True)
class Polynomial:
    terms: tuple[tuple[Monomial, int], ...] = ()

    @staticmethod
    def of(terms: Iterable[tuple[Monomial, int]]) -> Polynomial:
        sums = Counter[Monomial]()
        for monomial, factor in terms:
            sums[monomial] += factor
        return Polynomial(tuple(sorted(term for term in sums.items() if term[1])))

    @staticmethod
    def unknown(number: int) -> Polynomial:
        return Polynomial((((number,), 1),))

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial.of(self.terms + as_polynomial(other).terms)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + as_polynomial(other) * -1

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial.of(
            (tuple(sorted(first + second)), a * b)
            for first, a in self.terms
            for second, b in as_polynomial(other).terms
        )

    @property
    def constant(self) -> int | None:
        return None if self.degree else sum(factor for _, factor in self.terms)

    @property
    def degree(self) -> int:
        return max((len(monomial) for monomial, _ in self.terms), default=0)

    @property
    def unknowns(self) -> list[int]:
        return sorted({number for monomial, _ in self.terms for number in monomial})

    @property
    def as_unknown(self) -> int | None:
        match self.terms:
            case (((number,), 1),):
                return number
        return None

    def sides(self) -> tuple[Polynomial, Polynomial]:
        """Two with positive factors whose difference this is."""
        gains = Polynomial(tuple(term for term in self.terms if term[1] > 0))
        return gains, gains - self

    def linear_in(self, number: int) -> tuple[Polynomial, Polynomial] | None:
        """The slope in an unknown, and the value where that is zero."""
        if any(monomial.count(number) > 1 for monomial, _ in self.terms):
            return None
        slope = [(tuple(n for n in m if n != number), f) for m, f in self.terms if number in m]
        return Polynomial.of(slope), Polynomial(tuple(t for t in self.terms if number not in t[0]))


ZERO = Polynomial()
ONE = Polynomial((((), 1),))


def as_polynomial(number: Polynomial | int) -> Polynomial:
    return number if isinstance(number, Polynomial) else Polynomial.of([((), number)])


def product(factors: Iterable[Polynomial]) -> Polynomial:
    return reduce(Polynomial.__mul__, factors, ONE)
