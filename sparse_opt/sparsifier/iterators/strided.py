"""Iterators over the coordinates `offset + stride * i` of another, for `i` below `size`."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Builder, Value
from sparse_opt.levels import Place
from sparse_opt.sparsifier.iterators.base import (
    Cursor,
    DenseIterator,
    Iterator,
    Precedence,
    SparseIterator,
)


class Stride(NamedTuple):
    offset: Value
    stride: Value
    size: Value

    def outer(self, b: Builder, inner: Value) -> Value:
        """The index for a coordinate of the level; huge for one before the offset."""
        return arith.divui(b, arith.subi(b, inner, self.offset), self.stride)

    def inner(self, b: Builder, outer: Value) -> Value:
        return arith.addi(b, arith.muli(b, outer, self.stride), self.offset)

    def misses(self, b: Builder, inner: Value) -> Value:
        """Whether no index stands for that coordinate."""
        outer = self.outer(b, inner)
        missed = arith.cmpi(b, "ne", self.inner(b, outer), inner)
        missed = arith.ori(b, arith.cmpi(b, "ult", inner, self.offset), missed)
        return arith.ori(b, arith.cmpi(b, "uge", outer, self.size), missed)

    def is_below_size(self, b: Builder, inner: Value) -> Value:
        return arith.cmpi(b, "ult", self.outer(b, inner), self.size)


class StridedCoordinates(DenseIterator):
    def __init__(self, inner: DenseIterator, stride: Stride) -> None:
        self.inner = inner
        self.stride = stride
        self.name = f"filter<{inner.name}>"
        self.state_types = inner.state_types

    def begin(self, b: Builder, parent: Place) -> Cursor:
        return self.inner.begin(b, parent)

    def extent(self, b: Builder) -> Value:
        return self.stride.size

    def locate(self, b: Builder, cursor: Cursor, at: Value) -> Place:
        return self.inner.locate(b, cursor, self.stride.inner(b, at))


class StridedEntries(SparseIterator):
    """Steps over the entries that the stride misses."""

    precedence = Precedence.STRIDED

    def __init__(self, inner: SparseIterator, stride: Stride, *, ordered: bool) -> None:
        self.inner = inner
        self.stride = stride
        self.ordered = ordered
        self.name = f"filter<{inner.name}>"
        self.state_types = inner.state_types

    def begin(self, b: Builder, parent: Place) -> Cursor:
        cursor = self.inner.begin(b, parent)
        missed = self.inner.entry_satisfies(b, cursor, lambda at: self.stride.misses(b, at))
        return self.advance_if(b, cursor, missed)

    def extent(self, b: Builder) -> Value:
        return self.stride.size

    def has_entry(self, b: Builder, cursor: Cursor) -> Value:
        return self.inner.entry_satisfies(b, cursor, lambda at: self.stride.is_below_size(b, at))

    def coordinate(self, b: Builder, cursor: Cursor) -> Value:
        return self.stride.outer(b, self.inner.coordinate(b, cursor))

    def advance(self, b: Builder, cursor: Cursor) -> Cursor:
        """Emits `while has_entry and (first or skips): step`, with one copy of the inner step."""
        search = scf.while_(b, [*cursor.state, arith.bool_constant(b, True)])
        with search.before() as (*state, first):
            goes_on = self.inner.entry_satisfies(
                b, cursor.at(state), lambda at: arith.ori(b, self._skips(b, at), first)
            )
            search.condition(goes_on, [*state, first])
        with search.after() as (*state, _):
            following = self.inner.advance(b, cursor.at(state))
            search.yield_(*following.state, arith.bool_constant(b, False))
        return cursor.at(search.results[:-1])

    def _skips(self, b: Builder, at: Value) -> Value:
        """Whether an entry is missed, and a later one might not be."""
        missed = self.stride.misses(b, at)
        if not self.ordered:
            return missed
        early = self.stride.is_below_size(b, at)
        # With a smaller offset, no entry but the first can come before it.
        if self.stride.offset.constant_int not in (0, 1):
            early = arith.ori(b, early, arith.cmpi(b, "ult", at, self.stride.offset))
        return arith.andi(b, early, missed)

    def place(self, cursor: Cursor) -> Place:
        return self.inner.place(cursor)


def strided(inner: Iterator, stride: Stride, *, ordered: bool = True) -> Iterator:
    if isinstance(inner, SparseIterator):
        return StridedEntries(inner, stride, ordered=ordered)
    return StridedCoordinates(inner, stride)
