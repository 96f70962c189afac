"""Iterators that emit one made-up op for each thing that another would do, to show the loops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Type, UnregisteredOp, Value, i1, index
from sparse_opt.levels import Place
from sparse_opt.sparsifier.iterators.base import Cursor, DenseIterator, Iterator, SparseIterator
from sparse_opt.sparsifier.iterators.stored import Coordinates


def _call(
    b: Builder, name: str, operands: Sequence[Value], results: Sequence[Type]
) -> tuple[Value, ...]:
    op = UnregisteredOp(list(operands), results, {}, loc=b.loc)
    op.name = name
    return b.insert(op).results


class TracedCoordinates(DenseIterator):
    def __init__(self, inner: DenseIterator) -> None:
        self.inner = inner
        self.name = inner.name
        self.state_types = inner.state_types

    def begin(self, b: Builder, parent: Place) -> Cursor:
        state = _call(b, f"{self.name}.begin", [], self.state_types)
        return Cursor(self._locate(b, state, arith.index_constant(b, 0)), (), parent)

    def extent(self, b: Builder) -> Value:
        return self.inner.extent(b)

    def _locate(self, b: Builder, state: Sequence[Value], at: Value) -> tuple[Value, ...]:
        return _call(b, f"{self.name}.locate", [*state, at], self.state_types)

    def locate(self, b: Builder, cursor: Cursor, at: Value) -> Place:
        state = self._locate(b, cursor.state, at)
        if isinstance(self.inner, Coordinates) and self.inner.level.type.is_batch:
            return self.inner.locate(b, cursor, at)
        return cursor.parent._replace(position=state[0])


class TracedEntries(SparseIterator):
    def __init__(self, inner: SparseIterator) -> None:
        self.inner = inner
        self.name = inner.name
        self.state_types = inner.state_types
        self.precedence = inner.precedence

    def begin(self, b: Builder, parent: Place) -> Cursor:
        return Cursor(_call(b, f"{self.name}.begin", [], self.state_types), (), parent)

    def extent(self, b: Builder) -> Value:
        return self.inner.extent(b)

    def has_entry(self, b: Builder, cursor: Cursor) -> Value:
        return _call(b, f"{self.name}.not_end", cursor.state, [i1])[0]

    def coordinate(self, b: Builder, cursor: Cursor) -> Value:
        return _call(b, f"{self.name}.deref", cursor.state, [index])[0]

    def advance(self, b: Builder, cursor: Cursor) -> Cursor:
        return cursor.at(_call(b, f"{self.name}.next", cursor.state, self.state_types))

    def place(self, cursor: Cursor) -> Place:
        return cursor.parent._replace(position=cursor.state[0])


def traced(inner: Iterator) -> Iterator:
    return TracedEntries(inner) if isinstance(inner, SparseIterator) else TracedCoordinates(inner)
