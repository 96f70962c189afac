"""Iterators that show another with zeros before and after it, so that no padded copy is made."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Value, i1
from sparse_opt.levels import Place
from sparse_opt.sparsifier.iterators.base import (
    Cursor,
    DenseIterator,
    Iterator,
    Precedence,
    SparseIterator,
)


class Padding(NamedTuple):
    low: Value
    high: Value

    def around(self, b: Builder, size: Value) -> Value:
        return arith.addi(b, arith.addi(b, size, self.low), self.high)


class PaddedCoordinates(DenseIterator):
    def __init__(self, inner: DenseIterator, padding: Padding) -> None:
        self.inner = inner
        self.padding = padding
        self.name = f"pad<{inner.name}>"
        self.state_types = (*inner.state_types, i1)

    def begin(self, b: Builder, parent: Place) -> Cursor:
        return self.inner.begin(b, parent)

    def extent(self, b: Builder) -> Value:
        return self.padding.around(b, self.inner.extent(b))

    def locate(self, b: Builder, cursor: Cursor, at: Value) -> Place:
        low = self.padding.low
        place = self.inner.locate(b, cursor, arith.subi(b, at, low))
        before = arith.cmpi(b, "ult", at, low)
        after = arith.cmpi(b, "uge", at, arith.addi(b, self.inner.extent(b), low))
        outside = arith.ori(b, before, after)
        if place.in_padding:
            outside = arith.ori(b, place.in_padding, outside)
        return place._replace(in_padding=outside)


class PaddedEntries(SparseIterator):
    precedence = Precedence.PADDED

    def __init__(self, inner: SparseIterator, padding: Padding) -> None:
        self.inner = inner
        self.padding = padding
        self.name = f"pad<{inner.name}>"
        self.state_types = inner.state_types
        self.is_counted = inner.is_counted

    def begin(self, b: Builder, parent: Place) -> Cursor:
        return self.inner.begin(b, parent)

    def extent(self, b: Builder) -> Value:
        return self.padding.around(b, self.inner.extent(b))

    def has_entry(self, b: Builder, cursor: Cursor) -> Value:
        return self.inner.has_entry(b, cursor)

    def coordinate(self, b: Builder, cursor: Cursor) -> Value:
        return arith.addi(b, self.inner.coordinate(b, cursor), self.padding.low)

    def advance(self, b: Builder, cursor: Cursor) -> Cursor:
        return self.inner.advance(b, cursor)

    def place(self, cursor: Cursor) -> Place:
        return self.inner.place(cursor)


def padded(inner: Iterator, padding: Padding) -> Iterator:
    if isinstance(inner, SparseIterator):
        return PaddedEntries(inner, padding)
    return PaddedCoordinates(inner, padding)
