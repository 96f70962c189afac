"""Tables that find the entry of a coordinate with a load or two."""

from __future__ import annotations

from abc import ABC, abstractmethod

from sparse_opt.dialects import arith, linalg, memref, scf
from sparse_opt.ir import Builder, Value, i32, i64, index
from sparse_opt.levels import Place, SparseLevel
from sparse_opt.levels.base import load_index, store_index, successor
from sparse_opt.sparsifier.iterators.base import Cursor
from sparse_opt.storage.arrays import new_array, zeros

_LOG_WORD = 6


class Scattered(ABC):
    """The positions of one segment of a level, by their coordinates."""

    def __init__(self, b: Builder, level: SparseLevel, pos_width: int) -> None:
        self._level = level
        self._element = i32 if 0 < pos_width <= i32.width else i64
        self._positions = new_array(b, self._element, successor(b, level.size))
        self.arrays = [self._positions]
        """To be freed after the loops."""

    @abstractmethod
    def hold(self, b: Builder, segment: Cursor) -> None:
        """Makes the table that of a segment. One of a later level must have entries."""

    @abstractmethod
    def has(self, b: Builder, segment: Cursor, coordinate: Value) -> Value:
        """Whether the segment that is held has the coordinate."""

    def position(self, b: Builder, coordinate: Value) -> Value:
        return load_index(b, self._positions, [coordinate])


class ScatteredOnce(Scattered):
    """For a first level, which has one segment. Threads can share it.

    A bit for each coordinate answers most lookups, from far less of the cache.
    """

    def __init__(self, b: Builder, level: SparseLevel, pos_width: int) -> None:
        super().__init__(b, level, pos_width)
        self._bits = zeros(b, i64, successor(b, _word(b, level.size)))
        self.arrays.append(self._bits)
        first, end = level.entries(b, Place())
        self.entries = arith.subi(b, end, first)
        with scf.for_(b, first, end) as loop:
            coordinate = level.coordinate(b, Place(), loop.index)
            store_index(b, loop.index, self._positions, coordinate)
            word = _word(b, coordinate)
            marked = arith.ori(b, memref.load(b, self._bits, [word]), _bit(b, coordinate))
            memref.store(b, marked, self._bits, [word])

    def hold(self, b: Builder, segment: Cursor) -> None:
        """It does from the start."""

    def has(self, b: Builder, segment: Cursor, coordinate: Value) -> Value:
        return self.marks(b, coordinate)

    def marks(self, b: Builder, coordinate: Value) -> Value:
        word = memref.load(b, self._bits, [_word(b, coordinate)])
        return arith.is_nonzero(b, arith.andi(b, word, _bit(b, coordinate)))


class ScatteredInTurn(Scattered):
    """For a later level. What other segments have left lies outside the positions of this one, so
    nothing is ever cleared.

    coordinates    1  4 | 0  4  5        the second segment is held, after the first
    positions      2  0  -  -  3  4      and a last place has its end, to tell it by
    """

    def __init__(self, b: Builder, level: SparseLevel, pos_width: int) -> None:
        super().__init__(b, level, pos_width)
        linalg.fill(b, arith.int_constant(b, -1, self._element), self._positions)
        store_index(b, arith.zero(b, index), self._positions, level.size)

    def hold(self, b: Builder, segment: Cursor) -> None:
        (first,), (end,), last = segment.state, segment.bounds, self._level.size
        with scf.if_(b, arith.cmpi(b, "ne", self.position(b, last), end)):
            with scf.for_(b, first, end) as loop:
                coordinate = self._level.coordinate(b, segment.parent, loop.index)
                store_index(b, loop.index, self._positions, coordinate)
            store_index(b, end, self._positions, last)

    def has(self, b: Builder, segment: Cursor, coordinate: Value) -> Value:
        offset = arith.subi(b, self.position(b, coordinate), segment.state[0])
        return arith.cmpi(b, "ult", offset, entries_left(b, segment))


def entries_left(b: Builder, cursor: Cursor) -> Value:
    return arith.subi(b, cursor.bounds[0], cursor.state[0])


def _word(b: Builder, coordinate: Value) -> Value:
    return arith.shrui(b, coordinate, arith.index_constant(b, _LOG_WORD))


def _bit(b: Builder, coordinate: Value) -> Value:
    place = arith.andi(b, coordinate, arith.index_constant(b, i64.width - 1))
    return arith.shli(b, arith.one(b, i64), arith.index_cast(b, place, i64))
