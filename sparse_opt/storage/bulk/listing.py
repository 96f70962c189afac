"""A list of entries, in which each has a number."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import memref
from sparse_opt.ir import Builder, Type, Value, index
from sparse_opt.storage import arrays, filling
from sparse_opt.storage.bulk.radix import sorting_order


class Listing:
    """Arrays for `count` entries."""

    def __init__(self, b: Builder, rank: int, element: Type, count: Value) -> None:
        self.b, self.count, self._element = b, count, element
        self._order: Value | None = None
        self._coordinates = [arrays.new_array(b, index, count) for _ in range(rank)]
        self._values = arrays.new_array(b, element, count)

    def store(self, slot: Value, at: Sequence[Value], value: Value) -> None:
        b = self.b
        for coordinate, array in zip(at, self._coordinates, strict=True):
            memref.store(b, coordinate, array, [slot])
        memref.store(b, filling.cast_element(b, value, self._element), self._values, [slot])

    def sort(self, sizes: Sequence[Value]) -> None:
        """Stably, by the first levels, which have these sizes."""
        if sizes:
            self._order = sorting_order(self.b, self._coordinates[: len(sizes)], sizes, self.count)

    def _slot(self, number: Value) -> list[Value]:
        return [memref.load(self.b, self._order, [number]) if self._order else number]

    def coordinates(self, number: Value, rank: int | None = None) -> list[Value]:
        slot = self._slot(number)
        return [memref.load(self.b, array, slot) for array in self._coordinates[:rank]]

    def value(self, number: Value) -> Value:
        return memref.load(self.b, self._values, self._slot(number))

    def free(self) -> None:
        for array in filter(None, (*self._coordinates, self._values, self._order)):
            memref.dealloc(self.b, array)
