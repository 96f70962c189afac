"""One task's part of a round: it counts its entries, and later moves them to their slots.

Stores wait for their cache lines one after another, but prefetches overlap. So it finds and
prefetches the slots for a stretch of entries, and only then moves those. Short rows in a band need
less: their slots creep forward, and one prefetch for each row keeps ahead of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, Value, element_type, f64, index
from sparse_opt.levels import Place, Span
from sparse_opt.levels.base import load_index, store_index, zero_extend
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.control import either
from sparse_opt.targets import Target
from sparse_opt.targets.cpu.passes.sparse_counting_sort.stored import AHEAD, Carried, Stored

_STRETCH = 192
_WAYS = 8


class Key(NamedTuple):
    """The bucket of an entry is its coordinate in a level, less some low bits."""

    level: int
    shift: Value | None


class Mover(NamedTuple):
    source: Stored
    span: Span
    room: Value
    """More than the source has entries."""
    key: Key
    counters: Value
    lists: dict[int, Value]
    values: Value
    target: Target

    @property
    def b(self) -> Builder:
        return self.source.b

    def tally(self) -> None:
        def count(at: Sequence[Value], _: Place, carried: Carried) -> Carried:
            self._increment(at)
            return carried

        b, source, ways = self.b, self.source, arith.index_constant(self.b, _WAYS)
        arrays.fill_with_zeros(b, self.counters)
        leaves = self._listed_keys(self.span)
        if leaves is None:
            source.entries(self.span, (), count)
            return
        whole = arith.subi(b, leaves.end, arith.remui(b, arith.subi(b, *leaves[::-1]), ways))
        with scf.for_(b, leaves.first, whole, ways) as loop:
            keys = source.listed[source.holders[self.key.level]].buffers[-1]
            memref.prefetch(b, keys, [plus(b, loop.index, AHEAD)])
            for at in [source.listed_at(plus(b, loop.index, n)) for n in range(_WAYS)]:
                self._increment(at)
        with scf.for_(b, whole, leaves.end) as loop:
            self._increment(source.listed_at(loop.index))

    def move(self) -> None:
        """The loop carries the last slot of the stretch before, and how far that had crept."""
        b, source = self.b, self.source
        step = plus(b, arith.divui(b, times(b, source.whole().end, _STRETCH), self.room), 1)
        slots = arrays.new_array(b, element_type(self.counters.type), self._longest(step))
        start = arith.index_constants(b, [0, -1])
        with scf.for_(b, self.span.first, self.span.end, step, carry=start) as loop:
            (previous, advance), stretch = loop.carried, self._stretch(loop.index, step)
            by_rows = partial(self._move_rows, stretch, previous)
            by_slots = partial(self._move_by_way_of, slots, stretch, previous)
            if [*source.listed][:1] == [1]:
                last = either(b, self._is_band(step, advance), index, by_rows, by_slots)
            else:
                last = by_slots()
            loop.yield_(last, arith.subi(b, last, previous))
        memref.dealloc(b, slots)

    def _is_band(self, rows: Value, advance: Value) -> Value:
        """For a stretch: whether a row has at most about a line of values, and slots creep."""
        b = self.b
        fewest, most = arith.index_constants(b, [_STRETCH // self.target.per_line(f64), AHEAD])
        return arith.andi(
            b, arith.cmpi(b, "uge", rows, fewest), arith.cmpi(b, "ult", advance, most)
        )

    def _move_rows(self, stretch: Span, slot: Value) -> Value:
        source = self.source

        def move(at: Sequence[Value], place: Place, _: Carried) -> Carried:
            slot = self._increment(at)
            self._store(slot, at, place)
            return [slot]

        def move_row(outer: Sequence[Value], row: Place, carried: Carried) -> Carried:
            source.prefetch(source.listed[1].entries(self.b, row)[0])
            for array in self._outputs:
                memref.prefetch(self.b, array, [plus(self.b, carried[0], AHEAD)], write=True)
            return source.entries(row, carried, move, outer)

        return source.walk((), stretch, 1, [slot], move_row)[0]

    def _move_by_way_of(self, slots: Value, stretch: Span, slot: Value) -> Value:
        b, source, zero = self.b, self.source, arith.zero(self.b, index)

        def find(at: Sequence[Value], _: Place, carried: Carried) -> Carried:
            slot = self._increment(at)
            store_index(b, slot, slots, carried[0])
            for array in self._outputs:
                memref.prefetch(b, array, [slot], write=True)
            return [plus(b, carried[0], 1), slot]

        def move(at: Sequence[Value], place: Place, carried: Carried) -> Carried:
            source.prefetch(place.position_or_zero(b))
            self._store(load_index(b, slots, carried), at, place)
            return [plus(b, carried[0], 1)]

        if leaves := self._listed_keys(stretch):
            with scf.for_(b, *leaves, carry=[zero, slot]) as loop:
                loop.yield_(*find(source.listed_at(loop.index), Place(), loop.carried))
            last = loop.results[1]
        else:
            last = source.entries(stretch, [zero, slot], find)[1]
        source.entries(stretch, [zero], move)
        return last

    @property
    def _outputs(self) -> list[Value]:
        return [*self.lists.values(), self.values]

    def _listed_keys(self, span: Span) -> Span | None:
        """The positions of its entries, if one loop over those can tell their buckets."""
        is_listed = self.source.holders[self.key.level] in self.source.listed
        return self.source.leaves(span) if is_listed else None

    def _stretch(self, start: Value, step: Value) -> Span:
        return Span(start, arith.minui(self.b, arith.addi(self.b, start, step), self.span.end))

    def _longest(self, step: Value) -> Value:
        b, span = self.b, self.span
        with scf.for_(b, span.first, span.end, step, carry=[arith.zero(b, index)]) as loop:
            leaves = self.source.leaves(self._stretch(loop.index, step))
            length = arith.subi(b, leaves.end, leaves.first) if leaves else self.room
            loop.yield_(arith.maxui(b, loop.carried[0], length))
        return loop.results[0]

    def _increment(self, at: Sequence[Value]) -> Value:
        """Gives what the counter of an entry's bucket was."""
        b, (level, shift) = self.b, self.key
        bucket = [arith.shrui(b, at[level], shift) if shift else at[level]]
        count = memref.load(b, self.counters, bucket)
        memref.store(b, plus(b, count, 1), self.counters, bucket)
        return zero_extend(b, count, index)

    def _store(self, slot: Value, at: Sequence[Value], place: Place) -> None:
        value = self.source.value(place)
        for level, array in self.lists.items():
            store_index(self.b, at[level], array, slot)
        memref.store(self.b, value, self.values, [slot])
