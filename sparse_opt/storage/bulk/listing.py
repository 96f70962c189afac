"""Entries that have numbers: those of a tensor, and those of a list."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, memref, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import levels_of
from sparse_opt.ir import Builder, Type, Value, index
from sparse_opt.levels import Level, Place, SparseLevel, level_buffers, make_level
from sparse_opt.storage import arrays, filling, staging
from sparse_opt.storage.bulk.radix import sorting_order
from sparse_opt.storage.control import bisect

Coordinates = Sequence[Value]


class Numbered:
    """A tensor in which the position of a value tells its coordinates."""

    def __init__(self, b: Builder, source: Value) -> None:
        self.b, self._source, self._type = b, source, levels_of(source)
        if self._type.has_encoding:
            stored = st.demap(b, source)
            self._levels = [
                make_level(type, st.lvl(b, stored, n), level_buffers(b, stored, n, type))
                for n, type in enumerate(self._type.lvl_types)
            ]
            self._values, self.count = st.values(b, stored), st.number_of_entries(b, source)
        else:
            sizes = filling.dimension_sizes(b, source)
            self._levels = [*map(make_level, self._type.lvl_types, sizes)]
            self.count = reduce(partial(arith.muli, b), sizes, arith.one(b, index))

    @staticmethod
    def suits(source: Value) -> bool:
        levels = levels_of(source)
        is_whole = not (levels.encoding.is_slice or staging.is_sparse_constant(source))
        return is_whole and all(type.is_packed or type.is_padded for type in levels.lvl_types)

    def coordinates(self, position: Value) -> Coordinates:
        at: list[Value] = []
        for number, level in reversed([*enumerate(self._levels)]):
            if isinstance(level, SparseLevel):
                at.insert(0, level.coordinate(self.b, Place(), position))
            else:
                at.insert(0, arith.remui(self.b, position, level.size) if number else position)
            position = self._parent(level, position) if number else position
        return st.crd_translate(self.b, at, st.LVL_TO_DIM, self._type.encoding)

    def _parent(self, level: Level, position: Value) -> Value:
        b, type = self.b, level.type
        if not type.has_offsets:
            width = arith.index_constant(b, type.width) if type.is_sparse else level.size
            return arith.divui(b, position, width)
        ends = arith.one(b, index), memref.dim(b, level.buffers[0], 0)
        return arrays.plus(b, bisect(b, ends, partial(level.offset, b), "ule", position), -1)

    def value(self, position: Value) -> Value:
        if self._type.has_encoding:
            return memref.load(self.b, self._values, [position])
        return tensor.extract(self.b, self._source, self.coordinates(position))


class Listing:
    """Arrays for `count` entries."""

    def __init__(self, b: Builder, rank: int, element: Type, count: Value) -> None:
        self.b, self.count, self._element = b, count, element
        self._order: Value | None = None
        self._coordinates = [arrays.new_array(b, index, count) for _ in range(rank)]
        self._values = arrays.new_array(b, element, count)

    def store(self, slot: Value, at: Coordinates, value: Value) -> None:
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
