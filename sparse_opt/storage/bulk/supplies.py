"""Shares the entries of a tensor among threads, in the order of its storage."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial, reduce
from itertools import takewhile
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import levels_of
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels import FullLevel, Level, Place, SparseLevel, level_buffers, make_level
from sparse_opt.storage import arrays, filling, staging
from sparse_opt.storage.control import bisect
from sparse_opt.storage.filling import Entries
from sparse_opt.storage.sinks import Placer, visit_entries
from sparse_opt.storage.stateful import Stateful

Coordinates = Sequence[Value]


class Supply(NamedTuple):
    threads: Value | None
    """None for one that works alone."""
    give: Callable[[Value], object]
    """Builds what the thread of that number does."""


def of_tensor(taker: Stateful, source: Value, place: Placer) -> Supply:
    """A thread takes an entry, or with loose or batch levels all under the first full levels."""
    b, levels = taker.b, levels_of(source)
    if not (levels.encoding.is_slice or staging.is_sparse_constant(source)):
        if all(type.is_packed or type.is_padded for type in levels.lvl_types):
            entries = _Numbered(b, source)
            return Supply(entries.count, lambda n: place(entries.coordinates(n), entries.value(n)))
        if not levels.lvl_types[0].is_sparse:
            return _by_rows(taker, source, place)
    return alone(taker, filling.entries_of(b, source), place)


def alone(taker: Stateful, entries: Entries, place: Placer) -> Supply:
    return Supply(None, lambda _: visit_entries(taker, entries, place))


def of_box(b: Builder, sizes: Sequence[Value], give: Callable[[Coordinates], object]) -> Supply:
    """A thread for each point."""

    def at_point(number: Value) -> None:
        at: list[Value] = []
        for size in reversed(sizes):
            at.insert(0, arith.remui(b, number, size))
            number = arith.divui(b, number, size)
        give(at)

    return Supply(reduce(partial(arrays.product, b), sizes, arith.one(b, index)), at_point)


def stored_levels(b: Builder, demapped: Value) -> list[Level]:
    return [
        make_level(type, st.lvl(b, demapped, n), level_buffers(b, demapped, n, type))
        for n, type in enumerate(levels_of(demapped).lvl_types)
    ]


def _by_rows(taker: Stateful, source: Value, place: Placer) -> Supply:
    b, stored = taker.b, st.demap(taker.b, source)
    levels, values = stored_levels(b, stored), st.values(b, stored)

    def walk(row: Coordinates) -> None:
        at, parent, zero = [*row], Place(), arith.zero(b, index)
        with ExitStack() as loops:
            for n, level in enumerate(levels):
                if isinstance(level, SparseLevel):
                    position = loops.enter_context(taker.loop(*level.entries(b, parent)))
                    at.append(level.coordinate(b, parent, position))
                    parent = parent._replace(position=position)
                    continue
                assert isinstance(level, FullLevel)
                if n >= len(row):
                    at.append(loops.enter_context(taker.loop(zero, level.size)))
                parent = level.locate(b, parent, level.row_start(b, parent), at[n])
            value = memref.load(b, values, [*parent.batch, parent.position_or_zero(b)])
            place(st.crd_translate(b, at, st.LVL_TO_DIM, levels_of(source).encoding), value)

    full = takewhile(lambda level: not level.type.is_sparse, levels)
    return of_box(b, [level.size for level in full], walk)


class _Numbered:
    """A tensor in which the position of a value tells its coordinates."""

    def __init__(self, b: Builder, source: Value) -> None:
        self.b, self._source, self._type = b, source, levels_of(source)
        if self._type.has_encoding:
            stored = st.demap(b, source)
            self._levels = stored_levels(b, stored)
            self._values, self.count = st.values(b, stored), st.number_of_entries(b, source)
        else:
            sizes = filling.dimension_sizes(b, source)
            self._levels = [*map(make_level, self._type.lvl_types, sizes)]
            self.count = reduce(partial(arith.muli, b), sizes, arith.one(b, index))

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
