"""What is known of the indices and sizes of a function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.ir import (
    DYNAMIC,
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineSymbol,
    Op,
    ShapedType,
    Value,
)
from sparse_opt.transforms.checks.sparse_check_accesses.polynomials import (
    ONE,
    ZERO,
    Polynomial,
    as_polynomial,
)

Shape = list[Polynomial]


class Extent(NamedTuple):
    """The size of a dimension, where nothing tells it but the tensor or memref itself."""

    value: Value
    dim: int


class Counter(NamedTuple):
    """The index of one of the loops of a linalg op."""

    op: Op
    loop: int


Unknown = Value | Extent | Counter


class Bounds(NamedTuple):
    least: Polynomial | None
    most: Polynomial | None


class Loop(NamedTuple):
    """An unknown that takes each value from `start` on and below `end`, `step` apart."""

    unknown: int
    start: Polynomial
    end: Polynomial
    step: Polynomial = ONE


class Facts:
    """Unknowns are numbered so that the bounds of each are in terms of earlier ones."""

    def __init__(self) -> None:
        self.unknowns: list[Unknown] = []
        self.numbers: dict[Value, Polynomial] = {}
        self.shapes: dict[Value, Shape] = {}
        self.bounds: dict[int, Bounds] = {}
        self.loops: dict[Op, list[Loop]] = {}
        self._natural: set[int] = set()
        self._extents: dict[Extent, Polynomial] = {}

    def _fresh(self, unknown: Unknown) -> Polynomial:
        self.unknowns.append(unknown)
        return Polynomial.unknown(len(self.unknowns) - 1)

    def bounded(self, unknown: Unknown, bounds: Bounds) -> Polynomial:
        number = len(self.unknowns)
        self.bounds[number] = bounds
        if bounds.least and self.is_natural(bounds.least):
            self._natural.add(number)
        return self._fresh(unknown)

    def add_loop(
        self, op: Op, index: Unknown, start: Polynomial, end: Polynomial, step: Polynomial = ONE
    ) -> Polynomial:
        self.loops.setdefault(op, []).append(Loop(len(self.unknowns), start, end, step))
        most = end - 1
        if (span := (most - start).constant) is not None and (step.constant or 0) > 0:
            most -= span % (step.constant or 1)
        return self.bounded(index, Bounds(start, most))

    def number(self, value: Mixed) -> Polynomial:
        if isinstance(value, int):
            return as_polynomial(value)
        if value not in self.numbers:
            known = value.constant_int
            self.numbers[value] = self._fresh(value) if known is None else as_polynomial(known)
        return self.numbers[value]

    def all(self, values: Sequence[Mixed]) -> list[Polynomial]:
        return [self.number(value) for value in values]

    def extent(self, value: Value, dim: int) -> Polynomial:
        extent = Extent(value, dim)
        if extent not in self._extents:
            self._natural.add(len(self.unknowns))
            self._extents[extent] = self._fresh(extent)
        return self._extents[extent]

    def shape(self, value: Value) -> Shape:
        if not isinstance(value.type, ShapedType):
            return []
        known = self.shapes.get(value)
        return [
            as_polynomial(size) if size != DYNAMIC else known[n] if known else self.extent(value, n)
            for n, size in enumerate(value.type.shape)
        ]

    def is_natural(self, number: Polynomial) -> bool:
        """Whether no term of it is ever negative."""
        return all(f > 0 and self._natural.issuperset(monomial) for monomial, f in number.terms)

    def lowered(self, number: Polynomial, unknown: int) -> Polynomial | None:
        """A lower bound in which one bounded unknown does not occur."""
        parts, (least, most) = number.linear_in(unknown), self.bounds[unknown]
        if parts is None:
            return None
        slope, rest = parts
        end = least if self.is_natural(slope) else most if self.is_natural(ZERO - slope) else None
        return None if end is None else slope * end + rest

    def proves(self, claim: Polynomial) -> bool:
        """Whether it is at least zero."""
        bound: Polynomial | None = claim
        while bound is not None and not self.is_natural(bound):
            bounded = [unknown for unknown in bound.unknowns if unknown in self.bounds]
            bound = self.lowered(bound, bounded[-1]) if bounded else None
        return bound is not None


def evaluate(
    expr: AffineExpr, dims: Sequence[Polynomial], symbols: Sequence[Polynomial] = ()
) -> Polynomial | None:
    """None if it divides."""
    if isinstance(expr, AffineConstant):
        return as_polynomial(expr.value)
    if isinstance(expr, AffineDim | AffineSymbol):
        return (dims if isinstance(expr, AffineDim) else symbols)[expr.position]
    assert isinstance(expr, AffineBinary)
    lhs, rhs = (evaluate(side, dims, symbols) for side in (expr.lhs, expr.rhs))
    if lhs is None or rhs is None or expr.kind not in ("+", "*"):
        return None
    return lhs + rhs if expr.kind == "+" else lhs * rhs
