"""A set of coordinates that cannot list them, but is emptied in one step.

A coordinate is a member if its stamp is the current one. Unlike the bits of a word, neighbours
are added without waiting for each other.
"""

from __future__ import annotations

from sparse_opt.dialects import arith, memref
from sparse_opt.ir import Builder, MemRefType, Value, index
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus


class Stamps:
    """Starts empty, for coordinates below `size`. Its methods build with `b`."""

    def __init__(self, b: Builder, size: Value) -> None:
        self.b = b
        self._stamps = arrays.zeros(b, index, size)
        self._current = memref.alloc(b, MemRefType((), index), [])
        memref.store(b, arith.one(b, index), self._current, [])

    def _stamp(self) -> Value:
        return memref.load(self.b, self._current, [])

    def contains(self, coordinate: Value) -> Value:
        stamp = memref.load(self.b, self._stamps, [coordinate])
        return arith.cmpi(self.b, "eq", stamp, self._stamp())

    def add(self, coordinate: Value) -> None:
        memref.store(self.b, self._stamp(), self._stamps, [coordinate])

    def clear(self) -> None:
        memref.store(self.b, plus(self.b, self._stamp(), 1), self._current, [])

    def free(self) -> None:
        for array in (self._stamps, self._current):
            memref.dealloc(self.b, array)
