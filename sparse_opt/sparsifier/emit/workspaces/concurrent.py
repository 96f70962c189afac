"""The coordinates of a row, to which many threads add at once. It is a stretch of words:

    hashed    0 8 0 3 10 0 0 0 | 3 | 3 8 10      each coordinate plus one; their number; in order
    bitmap    0b1010 0b0100 | 0 2                where the row is short; the bits before each word

It holds no values. Once the coordinates are in the result, it tells the place of each there, where
the values are summed. For that a table gets the places in its own list instead: 0 2 0 1 3 0 0 0.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sparse_opt.algebra.schedule import Workspace
from sparse_opt.dialects import arith, math, memref, scf
from sparse_opt.ir import Builder, IntegerType, Value, bit_width, element_type, index
from sparse_opt.levels import Span
from sparse_opt.levels.base import zero_extend
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.bits import power_of_two_from
from sparse_opt.storage.control import either, while_true
from sparse_opt.storage.scan import Receiver, Term, sum_in_group
from sparse_opt.storage.sorting.bitonic import sort_unsigned

_GOLDEN_RATIO = {32: 0x9E3779B1 - (1 << 32), 64: 0x9E3779B97F4A7C15 - (1 << 64)}

Scanner = Callable[[Span, Value, Term, Receiver], Value]
"""As `GroupScan.run`."""


class Layout(NamedTuple):
    is_bitmap: Value
    slots: Value
    """The words that are added to."""
    length: Value
    """All its words."""


class Sizer(NamedTuple):
    b: Builder
    kind: Workspace
    row_size: Value
    word: IntegerType
    sorts: bool
    thrift: int = 1
    """A bitmap is taken unless a table has so many times fewer slots."""

    def layout(self, most: Value) -> Layout:
        """For so many coordinates. A table is at most three quarters full."""
        b, (three, bits) = self.b, arith.index_constants(self.b, (3, self.word.width))
        wanted = plus(b, arith.addi(b, most, arith.divui(b, most, three)), 2)
        slots = power_of_two_from(b, wanted)
        words = arith.ceildivui(b, self.row_size, bits)
        if self.kind is Workspace.BY_SIZE:
            is_bitmap = arith.cmpi(b, "ule", words, times(b, slots, self.thrift))
        else:
            is_bitmap = arith.bool_constant(b, self.kind is Workspace.BITMAP)
        slots = arith.select(b, is_bitmap, words, slots)
        if not self.sorts:
            return Layout(is_bitmap, slots, slots)
        more = arith.select(b, is_bitmap, words, plus(b, most, 1))
        return Layout(is_bitmap, slots, arith.addi(b, slots, more))


class ConcurrentSet:
    """In `words` from `first` on. `add` and `rank` are for one thread; the others are for all."""

    def __init__(self, b: Builder, words: Value, first: Value, layout: Layout) -> None:
        self.b, self._words, self._first = b, words, first
        self._is_bitmap, self._slots = layout.is_bitmap, layout.slots
        self._word = element_type(words.type)
        self._width = bit_width(self._word)
        self._all = Span(arith.zero(b, index), layout.slots)

    def _at(self, slot: Value) -> list[Value]:
        return [arith.addi(self.b, self._first, slot)]

    def _load(self, slot: Value) -> Value:
        return memref.load(self.b, self._words, self._at(slot))

    def _empty(self, slot: Value) -> None:
        memref.store(self.b, arith.zero(self.b, self._word), self._words, self._at(slot))

    def clear(self) -> None:
        with scf.parallel(self.b, *self._all) as slot:
            self._empty(slot.index)

    def add(self, coordinate: Value) -> None:
        b = self.b
        branch = scf.if_(b, self._is_bitmap)
        with branch.then():
            slot, bit = self._bit(coordinate)
            memref.atomic_rmw(b, "ori", bit, self._words, self._at(slot))
        with branch.otherwise():
            key = self._key(coordinate)
            self._claim(key, key)

    def _bit(self, coordinate: Value) -> tuple[Value, Value]:
        """Its slot, and a word with only that bit."""
        b, bits = self.b, arith.index_constant(self.b, self._width)
        place = arith.cast(b, arith.remui(b, coordinate, bits), self._word)
        return arith.divui(b, coordinate, bits), arith.shli(b, arith.one(b, self._word), place)

    def _key(self, coordinate: Value) -> Value:
        return arith.cast(self.b, plus(self.b, coordinate, 1), self._word)

    def _probe(self, key: Value, visit: Callable[[Value], tuple[Value, Value]], to: Value) -> Value:
        """Goes through the slots for a key, until one is empty or stands for `to`. Gives its word.

        `visit` builds the word of a slot, and what it stands for.
        """
        b, mask = self.b, arith.cast(self.b, plus(self.b, self._slots, -1), self._word)
        scattered = times(b, key, _GOLDEN_RATIO[self._width])
        search = scf.while_(b, [arith.shrui(b, scattered, math.ctlz(b, mask))], [self._word] * 2)
        with search.before() as (slot,):
            word, meant = visit(zero_extend(b, slot, index))
            is_other = arith.andi(b, arith.is_nonzero(b, word), arith.cmpi(b, "ne", meant, to))
            search.condition(is_other, [slot, word])
        with search.after() as (slot, _):
            search.yield_(arith.andi(b, plus(b, slot, 1), mask))
        return search.results[1]

    def _claim(self, key: Value, word: Value) -> None:
        """Sees to it that a slot for the key holds the word."""
        b = self.b

        def keep(old: Value) -> Value:
            return arith.select(b, arith.is_nonzero(b, old), old, word)

        def visit(slot: Value) -> tuple[Value, Value]:
            holder = memref.generic_atomic_rmw(b, self._words, self._at(slot), keep)
            return holder, holder

        self._probe(key, visit, word)

    def _population(self, slot: Value) -> Value:
        b, word = self.b, self._load(slot)
        keys = arith.minui(b, word, arith.one(b, self._word))
        return zero_extend(b, arith.select(b, self._is_bitmap, math.ctpop(b, word), keys), index)

    def size(self) -> Value:
        return sum_in_group(self.b, self._all, self._population)

    def drain(self, start: Value, scanner: Scanner, take: Receiver) -> Value:
        """Hands over positions from `start` on, with the coordinates in order. Gives their end."""
        take_bits = partial(self._take_bits, start, take)
        bits = partial(scanner, self._all, start, self._population, take_bits)
        return either(self.b, self._is_bitmap, index, bits, partial(self._take_keys, start, take))

    def rank(self, coordinate: Value) -> Value:
        """After `drain`: how many come before it. Of an absent one, at most their number."""
        b = self.b

        def after_slots(offset: Value) -> Value:
            return self._load(arith.addi(b, self._slots, offset))

        def in_bitmap() -> Value:
            slot, bit = self._bit(coordinate)
            lower = arith.andi(b, self._load(slot), plus(b, bit, -1))
            return arith.addi(b, after_slots(slot), math.ctpop(b, lower))

        def visit(slot: Value) -> tuple[Value, Value]:
            place = self._load(slot)
            return place, after_slots(zero_extend(b, place, index))

        def in_table() -> Value:
            key = self._key(coordinate)
            place = self._probe(key, visit, key)
            return plus(b, arith.maxui(b, place, arith.one(b, self._word)), -1)

        return zero_extend(b, either(b, self._is_bitmap, self._word, in_bitmap, in_table), index)

    def _take_bits(self, origin: Value, take: Receiver, slot: Value, start: Value) -> None:
        b, first = self.b, times(self.b, slot, self._width)
        before = arith.cast(b, arith.subi(b, start, origin), self._word)
        memref.store(b, before, self._words, self._at(arith.addi(b, self._slots, slot)))
        loop = while_true(b, [self._load(slot), start], lambda word, _: arith.is_nonzero(b, word))
        with loop.after() as (word, position):
            take(position, arith.addi(b, first, zero_extend(b, math.cttz(b, word), index)))
            loop.yield_(arith.andi(b, word, plus(b, word, -1)), plus(b, position, 1))

    def _take_keys(self, start: Value, take: Receiver) -> Value:
        b, counter, first = self.b, self._slots, plus(self.b, self._slots, 1)
        self._empty(counter)
        with scf.parallel(b, *self._all) as slot:
            key = self._load(slot.index)
            with scf.if_(b, arith.is_nonzero(b, key)):
                one = arith.one(b, self._word)
                rank = memref.atomic_rmw(b, "addi", one, self._words, self._at(counter))
                place = arith.addi(b, first, zero_extend(b, rank, index))
                memref.store(b, key, self._words, self._at(place))
                self._empty(slot.index)
        count = zero_extend(b, self._load(counter), index)
        sort_unsigned(b, self._words, self._at(first)[0], count)
        with scf.parallel(b, self._all.first, count) as entry:
            key = self._load(arith.addi(b, first, entry.index))
            take(arith.addi(b, start, entry.index), plus(b, zero_extend(b, key, index), -1))
            self._claim(key, arith.cast(b, plus(b, entry.index, 1), self._word))
        return arith.addi(b, start, count)
