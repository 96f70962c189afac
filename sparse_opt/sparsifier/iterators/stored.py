"""Iterators over a level just as it is stored."""

from __future__ import annotations

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Builder, Value, i1, index
from sparse_opt.levels import FullLevel, Level, Place, SparseLevel
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.iterators.base import (
    Cursor,
    DenseIterator,
    Iterator,
    Precedence,
    SparseIterator,
)


class Coordinates(DenseIterator):
    """Every coordinate of a dense or batch level."""

    state_types = (index,)

    def __init__(self, level: FullLevel) -> None:
        self.level = level
        self.name = f"trivial<{level.name}>"

    def begin(self, b: Builder, parent: Place) -> Cursor:
        return Cursor((), self.level.row_start(b, parent), parent)

    def extent(self, b: Builder) -> Value:
        return self.level.size

    def locate(self, b: Builder, cursor: Cursor, at: Value) -> Place:
        return self.level.locate(b, cursor.parent, cursor.bounds, at)


class Positions(SparseIterator):
    """The state starts with a position, and the only bound is the end of the parent's entries."""

    def __init__(self, level: SparseLevel, kind: str) -> None:
        self.level = level
        self.name = f"{kind}<{level.name}>"

    @staticmethod
    def _unpadded(parent: Place) -> Place:
        return parent._replace(in_padding=None) if parent.in_padding else parent

    def begin(self, b: Builder, parent: Place) -> Cursor:
        return self.between(b, self._unpadded(parent), *self.level.entries(b, parent))

    def between(self, b: Builder, parent: Place, first: Value, end: Value) -> Cursor:
        """A cursor at the start of a range of positions."""
        return Cursor((first,), (end,), parent)

    def extent(self, b: Builder) -> Value:
        return self.level.size

    def has_entry(self, b: Builder, cursor: Cursor) -> Value:
        return arith.cmpi(b, "ult", cursor.state[0], cursor.bounds[0])

    def coordinate(self, b: Builder, cursor: Cursor) -> Value:
        return self.level.coordinate(b, cursor.parent, cursor.state[0])


class Entries(Positions):
    """Each stored entry of a sparse level."""

    precedence = Precedence.ENTRIES
    state_types = (index,)
    is_counted = True

    def __init__(self, level: SparseLevel) -> None:
        super().__init__(level, "trivial")

    def advance(self, b: Builder, cursor: Cursor) -> Cursor:
        return cursor.at([successor(b, cursor.state[0])])

    def advance_if(self, b: Builder, cursor: Cursor, condition: Value) -> Cursor:
        (following,) = self.advance(b, cursor).state
        return cursor.at([arith.select(b, condition, following, cursor.state[0])])

    def place(self, cursor: Cursor) -> Place:
        return cursor.parent._replace(position=cursor.state[0], segment_end=None)


class Segments(Positions):
    """Each run of equal coordinates in a nonunique level. The state is its start and its end."""

    precedence = Precedence.SEGMENTS
    state_types = (index, index)

    def __init__(self, level: SparseLevel) -> None:
        super().__init__(level, "dedup")

    def between(self, b: Builder, parent: Place, first: Value, end: Value) -> Cursor:
        """Emits `last = first; while last < end and crd[last] == crd[first]: last += 1`."""
        search = scf.while_(b, [first])
        with search.before() as (last,):
            inside = scf.if_(b, arith.cmpi(b, "ult", last, end), [i1])
            with inside.then():
                head = self.level.coordinate(b, parent, first)
                inside.yield_(arith.cmpi(b, "eq", head, self.level.coordinate(b, parent, last)))
            with inside.otherwise():
                inside.yield_(arith.bool_constant(b, False))
            search.condition(inside.results[0], [last])
        with search.after() as (last,):
            search.yield_(successor(b, last))
        return Cursor((first, search.results[0]), (end,), parent)

    def advance(self, b: Builder, cursor: Cursor) -> Cursor:
        return self.between(b, cursor.parent, cursor.state[1], cursor.bounds[0])

    def place(self, cursor: Cursor) -> Place:
        return cursor.parent._replace(position=cursor.state[0], segment_end=cursor.state[1])


def over_level(level: Level, *, every_entry: bool = False) -> Iterator:
    """With `every_entry`, equal coordinates of a nonunique level are visited one by one."""
    if isinstance(level, SparseLevel):
        return Entries(level) if level.type.unique or every_entry else Segments(level)
    assert isinstance(level, FullLevel)
    return Coordinates(level)
