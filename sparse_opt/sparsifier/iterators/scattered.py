"""A table that finds the entry of a coordinate with one load."""

from __future__ import annotations

from sparse_opt.dialects import arith, linalg, scf
from sparse_opt.ir import Builder, Value, i32, index
from sparse_opt.levels import Place, SparseLevel
from sparse_opt.levels.base import load_index, store_index, successor
from sparse_opt.sparsifier.iterators.base import Cursor
from sparse_opt.storage.arrays import new_array


class Scattered:
    """The positions of one segment of a level, by their coordinates.

    coordinates    1  4 | 0  4  5        the second segment is scattered, after the first
    positions      2  0  -  -  3  4

    What other segments have left lies outside this one's positions, so nothing is ever cleared.
    A last place tells which segment the table holds, by its end.
    """

    def __init__(self, b: Builder, level: SparseLevel, pos_width: int, *, is_first: bool) -> None:
        """A first level has one segment. That is scattered here, so threads can share the table."""
        self._level, self._is_first = level, is_first
        element = i32 if 0 < pos_width <= i32.width else index
        self.positions = new_array(b, element, successor(b, level.size))
        """To be freed after the loops."""
        linalg.fill(b, arith.int_constant(b, -1, element), self.positions)
        if is_first:
            self._scatter(b, Place(), *level.entries(b, Place()))
        else:
            store_index(b, arith.zero(b, index), self.positions, level.size)

    def hold(self, b: Builder, segment: Cursor) -> None:
        """Scatters a segment that has entries, unless it was the last to be."""
        if self._is_first:
            return
        (first,), (end,), last = segment.state, segment.bounds, self._level.size
        with scf.if_(b, arith.cmpi(b, "ne", load_index(b, self.positions, [last]), end)):
            self._scatter(b, segment.parent, first, end)
            store_index(b, end, self.positions, last)

    def _scatter(self, b: Builder, parent: Place, first: Value, end: Value) -> None:
        with scf.for_(b, first, end) as loop:
            coordinate = self._level.coordinate(b, parent, loop.index)
            store_index(b, loop.index, self.positions, coordinate)

    def find(self, b: Builder, segment: Cursor, coordinate: Value) -> tuple[Value, Cursor]:
        """Whether the segment that is held has the coordinate, and a cursor there if so."""
        position = load_index(b, self.positions, [coordinate])
        offset = arith.subi(b, position, segment.state[0])
        return arith.cmpi(b, "ult", offset, entries_left(b, segment)), segment.at([position])


def entries_left(b: Builder, cursor: Cursor) -> Value:
    return arith.subi(b, cursor.bounds[0], cursor.state[0])
