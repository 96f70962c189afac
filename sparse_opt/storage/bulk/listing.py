"""The entries of some tensors as one list, in which each has a number."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import Builder, Type, Value, index
from sparse_opt.levels import Level, Place, SparseLevel, level_buffers, make_level
from sparse_opt.storage import arrays, filling, staging
from sparse_opt.storage.bulk.radix import sorting_order
from sparse_opt.storage.control import bisect
from sparse_opt.storage.grid import on_grid
from sparse_opt.storage.scan import scan

Coordinates = Sequence[Value]
Visit = Callable[[Coordinates, Value], object]
"""Builds what is done with an entry, from its coordinates in the new levels and its value."""


class Source(NamedTuple):
    tensor: Value
    move: Callable[[Coordinates], Coordinates] = list
    """From its dimensions to those of the new tensor."""
    keeps_zeros: bool = True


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


def _in_levels(b: Builder, source: Source, new: Levels, at: Coordinates) -> Coordinates:
    return st.crd_translate(b, source.move(at), st.DIM_TO_LVL, new.encoding)


def for_each_entry(b: Builder, source: Source, new: Levels, visit: Visit) -> None:
    """In no order."""
    if Numbered.suits(source.tensor):
        entries = Numbered(b, source.tensor)
        with on_grid(b, entries.count) as entry:
            at = _in_levels(b, source, new, entries.coordinates(entry.index))
            visit(at, entries.value(entry.index))
        return

    def step(at: Coordinates, value: Value, _: Sequence[Value]) -> list[Value]:
        visit(_in_levels(b, source, new, at), value)
        return []

    filling.for_each_entry(b, source.tensor, (), step)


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


class SourceListing(Listing):
    """It has their coordinates in the levels of `new`, and their values as they were."""

    def __init__(self, b: Builder, sources: Sequence[Source], new: Levels) -> None:
        self.b, self._new = b, new
        counts = [self._count(source) for source in sources]
        elements = {levels_of(source.tensor).element for source in sources}
        element = elements.pop() if len(elements) == 1 else new.element
        super().__init__(b, new.lvl_rank, element, reduce(partial(arith.addi, b), counts))
        start = arith.zero(b, index)
        for source, count in zip(sources, counts, strict=True):
            self._append(source, start)
            start = arith.addi(b, start, count)

    def _is_kept(self, source: Source, value: Value) -> Value:
        b = self.b
        return arith.bool_constant(b, True) if source.keeps_zeros else arith.is_nonzero(b, value)

    def _one_if_kept(self, source: Source, value: Value) -> Value:
        return arith.index_castui(self.b, self._is_kept(source, value), index)

    def _count(self, source: Source) -> Value:
        b, zero = self.b, arith.zero(self.b, index)
        if not Numbered.suits(source.tensor):

            def step(_: Coordinates, value: Value, count: Sequence[Value]) -> list[Value]:
                return [arith.addi(b, count[0], self._one_if_kept(source, value))]

            return filling.for_each_entry(b, source.tensor, [zero], step)[0]
        entries = Numbered(b, source.tensor)
        if source.keeps_zeros:
            return entries.count
        with on_grid(b, entries.count, initial=[zero]) as entry:
            term = self._one_if_kept(source, entries.value(entry.index))
            entry.reduce([term], [partial(arith.addi, b)])
        return entry.results[0]

    def _append(self, source: Source, start: Value) -> None:
        b = self.b

        def put(slot: Value, at: Callable[[], Coordinates], value: Value) -> None:
            with scf.if_(b, self._is_kept(source, value)):
                self.store(slot, _in_levels(b, source, self._new, at()), value)

        def step(at: Coordinates, value: Value, slot: Sequence[Value]) -> list[Value]:
            put(slot[0], lambda: at, value)
            return [arith.addi(b, slot[0], self._one_if_kept(source, value))]

        if not Numbered.suits(source.tensor):
            filling.for_each_entry(b, source.tensor, [start], step)
            return
        entries = Numbered(b, source.tensor)

        def receive(position: Value, before: Value) -> None:
            slot = arith.addi(b, start, before)
            put(slot, partial(entries.coordinates, position), entries.value(position))

        if source.keeps_zeros:
            with on_grid(b, entries.count) as entry:
                receive(entry.index, entry.index)
        else:
            scan(b, entries.count, lambda at: self._one_if_kept(source, entries.value(at)), receive)
