"""The two kinds of iterator: one that can jump to a coordinate, and one that has to step."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Builder, Type, Value
from sparse_opt.levels import Place
from sparse_opt.storage.control import choose


class Cursor(NamedTuple):
    state: tuple[Value, ...]
    """What changes with each step, and is carried by the loop."""
    bounds: tuple[Value, ...]
    """What is fixed for as long as the parent is."""
    parent: Place

    def at(self, state: Sequence[Value]) -> Cursor:
        return Cursor(tuple(state), self.bounds, self.parent)


class Gap(NamedTuple):
    """The coordinates from a cursor's own up to one that may be needed. It may be empty."""

    own: Value
    target: Value


class Precedence(IntEnum):
    """A loop over several iterators carries and tests the higher ones first."""

    ENTRIES = 0
    SEGMENTS = 1
    SCAN = 2
    SLIDE = 3
    STRIDED = 4
    PADDED = 5


class _Iterator(ABC):
    name: str
    state_types: tuple[Type, ...]

    @abstractmethod
    def begin(self, b: Builder, parent: Place) -> Cursor:
        """A cursor at the first coordinate under `parent`."""

    @abstractmethod
    def extent(self, b: Builder) -> Value:
        """All coordinates are less than this."""


class DenseIterator(_Iterator):
    @abstractmethod
    def locate(self, b: Builder, cursor: Cursor, at: Value) -> Place:
        """The place of a coordinate."""


class SparseIterator(_Iterator):
    precedence: Precedence
    is_counted = False
    """Whether the state is a position that counts up to `bounds[0]`, as in an scf.for."""

    @abstractmethod
    def has_entry(self, b: Builder, cursor: Cursor) -> Value:
        """Whether the cursor is not past the end."""

    @abstractmethod
    def coordinate(self, b: Builder, cursor: Cursor) -> Value: ...

    @abstractmethod
    def advance(self, b: Builder, cursor: Cursor) -> Cursor: ...

    @abstractmethod
    def place(self, cursor: Cursor) -> Place: ...

    def advance_if(self, b: Builder, cursor: Cursor, condition: Value) -> Cursor:
        branch = scf.if_(b, condition, self.state_types)
        with branch.otherwise():
            branch.yield_(*cursor.state)
        with branch.then():
            branch.yield_(*self.advance(b, cursor).state)
        return cursor.at(branch.results)

    def advance_towards(self, b: Builder, cursor: Cursor, is_at: Value, gap: Gap) -> Cursor:
        """As `advance_if`, but free to skip the coordinates in the gap."""
        return self.advance_if(b, cursor, is_at)

    def with_entry(
        self,
        b: Builder,
        cursor: Cursor,
        then: Callable[[Value], Sequence[Value]],
        otherwise: Sequence[Value],
    ) -> Sequence[Value]:
        """`then(coordinate)` if the cursor is at an entry, and `otherwise` past the end."""
        types, has_entry = [value.type for value in otherwise], self.has_entry(b, cursor)
        return choose(b, has_entry, types, lambda: then(self.coordinate(b, cursor)), otherwise)

    def entry_satisfies(self, b: Builder, cursor: Cursor, test: Callable[[Value], Value]) -> Value:
        """Whether the cursor is at an entry whose coordinate passes `test`."""
        no = arith.bool_constant(b, False)
        return self.with_entry(b, cursor, lambda coordinate: [test(coordinate)], [no])[0]


Iterator: TypeAlias = DenseIterator | SparseIterator
