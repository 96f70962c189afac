"""A workspace that is as large as the longest row has entries, whatever its coordinates.

    pairs     7 0 | 2 1 | 9 2 |         the coordinates as they came, each with its slot
    values    a   | b   | c   | 0
    table     . 2 . 0 . . 1 .           the slots, by the hash of their coordinates

The table holds each slot plus a base, and a place with less is free. So raising the base clears it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, math, memref, scf, sparse_tensor
from sparse_opt.ir import AffineMap, Builder, Type, Value, i1, i64, index
from sparse_opt.sparsifier.emit.workspaces.base import Accumulator, Tally
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.stateful import Stateful

_FIRST_SLOTS = 64
_PLACES_PER_SLOT = 4
_GOLDEN_RATIO = 0x9E3779B97F4A7C15 - (1 << 64)


class Hashed(Accumulator, Tally):
    def __init__(self, b: Builder, element: Type, block: Value) -> None:
        self.b, self._element, self._block = b, element, block
        room = arith.index_constant(b, _FIRST_SLOTS)
        self._arrays = [
            arrays.new_array(b, index, times(b, room, 2)),
            arrays.zeros(b, index, times(b, room, _PLACES_PER_SLOT)),
            arrays.zeros(b, element, arrays.product(b, block, room)),
        ]
        self._numbers = [room, arith.one(b, index), arith.zero(b, index)]
        """How many slots there are, the base, and how many slots are in use."""

    def changing(self) -> Sequence[list[Value]]:
        return self._arrays, self._numbers

    @property
    def values(self) -> Value:
        return self._arrays[-1]

    @property
    def most(self) -> Value:
        return self._numbers[-1]

    def contains(self, slot: Value) -> Value:
        return arith.cmpi(self.b, "ult", slot, self.most)

    def _probe(self, coordinate: Value) -> tuple[Value, Value]:
        """The place that has the coordinate, or else the first free one; and what it holds."""
        b, (pairs, table, _), (room, base, count) = self.b, self._arrays, self._numbers
        mask = plus(b, times(b, room, _PLACES_PER_SLOT), -1)
        unused = arith.index_cast(b, math.ctlz(b, arith.index_cast(b, mask, i64)), index)
        scattered = arith.muli(b, coordinate, arith.index_constant(b, _GOLDEN_RATIO))
        search = scf.while_(b, [arith.shrui(b, scattered, unused)], [index, index])
        with search.before() as (place,):
            slot = arith.subi(b, memref.load(b, table, [place]), base)
            is_taken = scf.if_(b, arith.cmpi(b, "ult", slot, count), [i1])
            with is_taken.then():
                holder = memref.load(b, pairs, [times(b, slot, 2)])
                is_taken.yield_(arith.cmpi(b, "ne", holder, coordinate))
            with is_taken.otherwise():
                is_taken.yield_(arith.bool_constant(b, False))
            search.condition(is_taken.results[0], [place, slot])
        with search.after() as (place, _):
            search.yield_(arith.andi(b, plus(b, place, 1), mask))
        return search.results[0], search.results[1]

    def find(self, coordinate: Value) -> Value:
        self.when(arith.cmpi(self.b, "eq", self.most, self._numbers[0]), self._grow)
        return arith.minui(self.b, self._probe(coordinate)[1], self.most)

    def add(self, coordinate: Value, slot: Value) -> None:
        self.when(arith.cmpi(self.b, "eq", slot, self.most), lambda: self._claim(coordinate))

    def _claim(self, coordinate: Value) -> None:
        b, (pairs, table, _), (_, base, slot) = self.b, self._arrays, self._numbers
        memref.store(b, arith.addi(b, base, slot), table, [self._probe(coordinate)[0]])
        memref.store(b, coordinate, pairs, [times(b, slot, 2)])
        memref.store(b, slot, pairs, [plus(b, times(b, slot, 2), 1)])
        self._numbers[-1] = plus(b, slot, 1)

    def _grow(self) -> None:
        b, (room, base, count) = self.b, self._numbers
        more, zero = times(b, room, 2), arith.zero(b, index)
        used, length = (arrays.product(b, self._block, slots) for slots in (room, more))
        lengths = times(b, more, 2), times(b, more, _PLACES_PER_SLOT), length
        self._arrays[:] = [memref.realloc(b, *p) for p in zip(self._arrays, lengths, strict=True)]
        pairs, table, values = self._arrays
        arrays.fill_with_zeros(b, table)
        with scf.for_(b, used, length) as place:
            memref.store(b, arith.zero(b, self._element), values, [place.index])
        self._numbers[:] = more, base, zero
        with self.loop(zero, count) as slot:
            self._claim(memref.load(b, pairs, [times(b, slot, 2)]))

    def clear(self) -> Value:
        room, base, count = self._numbers
        self._numbers[:] = room, arith.addi(self.b, base, count), arith.zero(self.b, index)
        return count

    def drain(self, carrier: Stateful, take: Callable[[Value, Value], None]) -> None:
        b, pairs, count = self.b, self._arrays[0], self.clear()
        order = AffineMap.identity(1)
        sparse_tensor.sort(b, count, pairs, [], order, 1, sparse_tensor.HYBRID_QUICK_SORT)
        with carrier.loop(arith.zero(b, index), count) as number:
            first = times(b, number, 2)
            take(memref.load(b, pairs, [first]), memref.load(b, pairs, [plus(b, first, 1)]))

    def free(self) -> None:
        for array in self._arrays:
            memref.dealloc(self.b, array)
