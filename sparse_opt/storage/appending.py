"""Builds a tensor with plain stores, from entries that come in the order of its levels.

The classes here build with their `b` and change their `state`, which loops have to carry.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Self

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, StorageField, field_index, storage_fields
from sparse_opt.formats.tiers import all_tiers, tiers_of
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels import Span, SparseLevel, make_level
from sparse_opt.storage import arrays, widths
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.checking import any_of
from sparse_opt.storage.control import choose
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS
from sparse_opt.storage.stateful import Stateful

_PREFETCH_DISTANCE = 192
_MOST_WASTE = 4
"""Finished arrays move to smaller ones if they have room for this many times their entries."""

Multiply = Callable[[Builder, Value, Value], Value]
Numbers = Sequence[Value]
"""One for each tier."""


class Counter(Stateful):
    """Counts the entries that each tier would get, and stores nothing. `sizes` are the levels'."""

    grows = False

    def __init__(self, b: Builder, levels: Levels, sizes: Sequence[Value]) -> None:
        self.b, self.levels, self.sizes = b, levels, sizes
        self.tiers = all_tiers(levels.lvl_types)
        self.block = range(self.tiers[-1].listed.stop, levels.lvl_rank)
        """The full levels under the last tier."""
        self.counts = [arith.index_constant(b, 0)] * len(self.tiers)
        # The coordinates of the latest entry of the upper tiers.
        self._latest = [arith.index_constant(b, -1)] * self.tiers[-1].located.start

    def changing(self) -> Sequence[list[Value]]:
        return self.counts, self._latest

    @property
    def count(self) -> Value:
        """Of the last tier."""
        return self.counts[-1]

    @count.setter
    def count(self, value: Value) -> None:
        self.counts[-1] = value

    def spread(self, count: Value, levels: range, multiply: Multiply = arith.muli) -> Value:
        """The positions under `count` parents after some full levels."""
        return reduce(partial(multiply, self.b), (self.sizes[n] for n in levels), count)

    def locate(self, parent: Value, levels: range, coordinates: Sequence[Value]) -> Value:
        b = self.b
        for level in levels:
            parent = arith.addi(b, arith.muli(b, parent, self.sizes[level]), coordinates[level])
        return parent

    def reserve(self, more: Value, tier: int = -1) -> None:
        """Makes room for more entries."""

    def prefetch(self) -> None:
        """Asks for the memory that later entries go to, which a store would have to wait for."""

    def clear_block(self) -> None:
        """That of the latest entry."""

    def add(self, coordinates: Sequence[Value]) -> None:
        """Appends an entry to the last tier, which `hang` then has to give a parent."""
        self.store_coordinates(-1, self.count, coordinates)
        self.count = plus(self.b, self.count, 1)

    def hang(self, coordinates: Sequence[Value], start: Value) -> None:
        """Makes the entries from `start` on the children of these coordinates.

        Storing an upper entry again spares a branch.
        """
        b, parent = self.b, arith.index_constant(self.b, 0)
        is_new = arith.bool_constant(b, False)
        for n, (located, listed) in enumerate(self.tiers[:-1]):
            self._reach(n, self.locate(parent, located, coordinates), self.counts[n])
            for level in (*located, *listed):
                differs = arith.cmpi(b, "ne", coordinates[level], self._latest[level])
                is_new, self._latest[level] = arith.ori(b, is_new, differs), coordinates[level]
            self.reserve(arith.index_constant(b, 1), n)
            self.counts[n] = arith.addi(b, self.counts[n], arith.index_castui(b, is_new, index))
            parent = plus(b, self.counts[n], -1)
            self.store_coordinates(n, parent, coordinates)
        self._reach(-1, self.locate(parent, self.tiers[-1].located, coordinates), start)

    def hang_any(self, coordinates: Sequence[Value], start: Value) -> None:
        """Likewise, where there may be no such entries."""
        if len(self.tiers) == 1:
            self.hang(coordinates, start)
        else:
            has_any = arith.cmpi(self.b, "ne", self.count, start)
            self.when(has_any, partial(self.hang, coordinates, start))

    def store_coordinates(self, tier: int, position: Value, coordinates: Sequence[Value]) -> None:
        """Those that a tier lists for an entry."""

    def _reach(self, tier: int, parent: Value, end: Value) -> None:
        """Closes the segments before that of `parent`."""


class Appender(Counter):
    """Has `room` for so many entries in each tier. Unless it `grows`, that has to be enough."""

    def __init__(
        self,
        b: Builder,
        levels: Levels,
        sizes: Sequence[Value],
        room: Sequence[Value],
        *,
        grows: bool = False,
    ) -> None:
        super().__init__(b, levels, sizes)
        self._room, self.grows = list(room), grows
        self._fields = storage_fields(levels.encoding)
        self.arrays = self._allocate(room)
        self._closed = list(self.counts)
        for tier in self.tiers:
            self.level(tier.listed.start).start(b)

    @classmethod
    def guessing(cls, b: Builder, levels: Levels, sizes: Sequence[Value], values: Value) -> Self:
        """One that grows, with room for about so many values at first."""
        one, tiers = arith.index_constant(b, 1), tiers_of(levels.lvl_types)
        for size in sizes[tiers[-1].listed.stop :]:
            values = arith.divui(b, values, arith.maxui(b, size, one))
        return cls(b, levels, sizes, [*[one] * len(tiers[1:]), values], grows=True)

    def changing(self) -> Sequence[list[Value]]:
        growing = [self._room, self.arrays] if self.grows else []
        return *super().changing(), self._closed, *growing

    @property
    def values(self) -> Value:
        return self.arrays[-1]

    def level(self, number: int) -> SparseLevel:
        type = self.levels.lvl_types[number]
        kinds = [POSITIONS, COORDINATES] if type.has_positions else [COORDINATES]
        buffers = [self.arrays[field_index(self.levels.encoding, kind, number)] for kind in kinds]
        level = make_level(type, self.sizes[number], buffers)
        assert isinstance(level, SparseLevel)
        return level

    def _tier_of(self, field: StorageField) -> int:
        last = len(self.tiers) - 1
        return next((n for n, tier in enumerate(self.tiers) if field.level in tier.listed), last)

    def parents(self, tier: int, counts: Sequence[Value], multiply: Multiply = arith.muli) -> Value:
        above = counts[tier - 1] if tier else arith.index_constant(self.b, 1)
        return self.spread(above, self.tiers[tier].located, multiply)

    def _used(
        self, field: StorageField, counts: Sequence[Value], multiply: Multiply = arith.muli
    ) -> Value:
        tier = self._tier_of(field)
        if field.kind is POSITIONS:
            return plus(self.b, self.parents(tier, counts, multiply), 1)
        if field.kind is COORDINATES:
            return times(self.b, counts[tier], field.stride)
        return self.spread(counts[tier], self.block, multiply)

    def _length(self, field: StorageField, room: Sequence[Value]) -> Value:
        """An array without room could not double, if the tensor is inserted into later."""
        used = self._used(field, room, arrays.product)
        return arith.maxui(self.b, used, arith.index_constant(self.b, 1))

    def _allocate(self, room: Sequence[Value]) -> list[Value]:
        return [
            arrays.new_array(self.b, field.element(self.levels), self._length(field, room))
            for field in self._fields
        ]

    def reserve(self, more: Value, tier: int = -1) -> None:
        """At least doubles the arrays if they are too small."""
        if not self.grows:
            return
        b, tier = self.b, tier % len(self.tiers)
        needed = arith.addi(b, self.counts[tier], more)

        def grow() -> None:
            self._room[tier] = arith.maxui(b, needed, times(b, self._room[tier], 2))
            for n, field in enumerate(self._fields):
                if self._tier_of(field) == tier + (field.kind is POSITIONS):
                    length = self._length(field, self._room)
                    self.arrays[n] = memref.realloc(b, self.arrays[n], length)

        self.when(arith.cmpi(b, "ugt", needed, self._room[tier]), grow)

    def prefetch(self) -> None:
        ahead = [plus(self.b, self.count, _PREFETCH_DISTANCE)] * len(self.tiers)
        for field, array in zip(self._fields, self.arrays, strict=True):
            if field.kind is not POSITIONS and self._tier_of(field) == len(self.tiers) - 1:
                memref.prefetch(self.b, array, [self._used(field, ahead)], write=True)

    def store_coordinates(self, tier: int, position: Value, coordinates: Sequence[Value]) -> None:
        for level in self.tiers[tier].listed:
            widths.check_fits(self.b, coordinates[level], self.levels, COORDINATES, level)
            slot = self._slot(level, position)
            self.level(level).append(self.b, slot, coordinates[level])

    def _slot(self, level: int, position: Value) -> Value:
        _, first, stride = self._fields[field_index(self.levels.encoding, COORDINATES, level)]
        assert first is not None
        return plus(self.b, times(self.b, position, stride), level - first)

    def _reach(self, tier: int, parent: Value, end: Value) -> None:
        if self.tiers[tier].listed.start:
            is_new = arith.cmpi(self.b, "slt", self._closed[tier], parent)
            self.when(is_new, partial(self._close, tier, parent, end))

    def _close(self, tier: int, parent: Value, end: Value) -> None:
        level = self.level(self.tiers[tier].listed.start)
        level.close(self.b, Span(self._closed[tier], parent), end)
        self._closed[tier] = parent

    def clear_block(self) -> None:
        b, last = self.b, plus(self.b, self.count, -1)
        if self.block:
            with scf.for_(b, *(self.spread(n, self.block) for n in (last, self.count))) as loop:
                memref.store(b, arith.zero(b, self.levels.element), self.values, [loop.index])

    def place_of(self, coordinates: Sequence[Value]) -> Value:
        """Of an element of the latest entry, among the values."""
        return self.locate(plus(self.b, self.count, -1), self.block, coordinates)

    def part(self, row: Value, starts: Sequence[Value]) -> Self:
        """One for the first level's coordinates from `row` on, whose entries go to `starts`."""
        part = copy.copy(self)
        part.counts, part._latest, part.arrays = list(starts), [*self._latest], [*self.arrays]
        part._closed = self._parents_before(row, starts)
        return part

    def _parents_before(self, row: Value, counts: Sequence[Value]) -> list[Value]:
        """Parts leave the only segment of a first level to `join`."""
        located = self.tiers[0].located
        first = self.spread(row, located[1:]) if located else arith.index_constant(self.b, 0)
        return [first, *(self.parents(n, counts) for n in range(1, len(self.tiers)))]

    def end_part(self, row: Value) -> None:
        for n, parent in enumerate(self._parents_before(row, self.counts)):
            self._reach(n, parent, self.counts[n])

    def copy_part(
        self, source: Appender, rows: Span, firsts: Numbers, sizes: Numbers, starts: Numbers
    ) -> None:
        """Copies the part of `source` that has these rows, and `sizes` entries from `firsts` on."""
        b, ends = self.b, [*map(partial(arith.addi, self.b), firsts, sizes)]
        spans = map(Span, *map(self._parents_before, rows, (firsts, ends)))
        for n, (parents, to) in enumerate(
            zip(spans, self._parents_before(rows.first, starts), strict=True)
        ):
            level, shift = self.tiers[n].listed.start, arith.subi(b, starts[n], firsts[n])
            self.level(level).copy_segments(b, source.level(level), parents, to, shift)
        for field, old, new in zip(self._fields, source.arrays, self.arrays, strict=True):
            if field.kind is not POSITIONS:
                first, end, to = (self._used(field, counts) for counts in (firsts, ends, starts))
                arrays.copy_range(b, old, first, new, to, arith.subi(b, end, first))

    def join(self, counts: Sequence[Value]) -> None:
        """After the parts, which have so many entries in all."""
        rows = self.sizes[0]
        self.counts, self._closed = list(counts), self._parents_before(rows, counts)

    def finish(self, *, may_be_roomy: bool = True) -> Value:
        """The tensor."""
        for n, tier in enumerate(self.tiers):
            widths.check_fits(self.b, self.counts[n], self.levels, POSITIONS, tier.listed.start)
            self._close(n, self.parents(n, self.counts), self.counts[n])
        if may_be_roomy:
            self._trim()
        return st.adopt(self.b, self.arrays, self.sizes, self.levels.type)

    def finish_parts(self, counts: Sequence[Value]) -> Value:
        """As `join` and `finish`, with no loop over the segments that the parts have closed, and
        no read of the positions, for which a host would have to wait."""
        for tier, count in zip(self.tiers, counts, strict=True):
            widths.check_fits(self.b, count, self.levels, POSITIONS, tier.listed.start)
        if not self.tiers[0].located:
            self._close(0, arith.one(self.b, index), counts[0])
        used = [self._used(field, counts) for field in self._fields]
        return st.adopt(self.b, self.arrays, self.sizes, self.levels.type, used)

    def _trim(self) -> None:
        b, needed = self.b, times(self.b, plus(self.b, self.count, 1), _MOST_WASTE)
        is_roomy, old = arith.cmpi(b, "ult", needed, self._room[-1]), self.arrays[1:]

        def smaller(field: StorageField, array: Value) -> Value:
            new = arrays.new_array(b, field.element(self.levels), self._length(field, self.counts))
            arrays.copy_prefix(b, array, new, self._used(field, self.counts))
            return new

        moved = map(smaller, self._fields[1:], old)
        self.arrays[1:] = choose(b, is_roomy, [array.type for array in old], lambda: [*moved], old)

    def free(self) -> None:
        for array in self.arrays:
            memref.dealloc(self.b, array)


class Stream(Stateful):
    """Takes one entry after another, and finds out for itself where a segment or a block ends."""

    def __init__(self, output: Appender) -> None:
        self.b, self.output = output.b, output
        listed = output.tiers[-1].listed
        depth = listed.stop if output.block else listed.start
        # Closing the segments of a lone tier is itself a test of whether the parent is new.
        is_plain = len(output.tiers) == 1 and not output.block
        self._previous = [] if is_plain else [arith.index_constant(self.b, -1)] * depth

    def changing(self) -> Sequence[list[Value]]:
        return *self.output.changing(), self._previous

    def insert(self, coordinates: Sequence[Value], value: Value) -> None:
        """The coordinates are those of the levels."""
        b, output = self.b, self.output

        def add() -> None:
            output.reserve(arith.index_constant(b, 1))
            output.add(coordinates)
            output.clear_block()

        def move_on() -> None:
            self._previous[:] = coordinates[: len(self._previous)]
            output.hang(coordinates, output.count)
            if output.block:
                add()

        if self._previous:
            pairs = zip(coordinates, self._previous, strict=False)
            changes = [arith.cmpi(b, "ne", *pair) for pair in pairs]
            self.when(any_of(b, changes), move_on)
        else:
            move_on()
        if not output.block:
            add()
        memref.store(b, value, output.values, [output.place_of(coordinates)])
