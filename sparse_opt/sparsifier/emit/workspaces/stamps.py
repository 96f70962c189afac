"""Counts the coordinates of a row, with a stamp for each that tells the last row to have it.

Unlike the bits of a word, neighbours are added without waiting for each other.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref
from sparse_opt.ir import Builder, Type, Value, index
from sparse_opt.sparsifier.emit.workspaces.base import Tally
from sparse_opt.storage import arrays


class Stamps(Tally):
    def __init__(self, b: Builder, size: Value, type: Type) -> None:
        """`type` has to hold the number of entries in all rows."""
        self.b = b
        self._stamps = arrays.zeros(b, type, size)
        self._current, self._count = [arith.one(b, type)], [arith.zero(b, index)]

    def changing(self) -> Sequence[list[Value]]:
        return self._current, self._count

    def add(self, coordinate: Value, slot: Value) -> None:
        b, (current,), (count,) = self.b, self._current, self._count
        is_new = arith.cmpi(b, "ne", memref.load(b, self._stamps, [slot]), current)
        memref.store(b, current, self._stamps, [slot])
        self._count[0] = arith.addi(b, count, arith.index_castui(b, is_new, index))

    def clear(self) -> Value:
        b, (current,), (count,) = self.b, self._current, self._count
        following = arith.select(b, arith.is_nonzero(b, count), arrays.plus(b, current, 1), current)
        self.state = [following, arith.zero(b, index)]
        return count

    def free(self) -> None:
        memref.dealloc(self.b, self._stamps)
