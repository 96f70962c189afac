"""A set of coordinates that lists them in order, without a sort.

Each word of the first layer stands for 64 coordinates, and each bit of a layer above for a word
that is not zero. A scan so costs about as much as the set has members, however far apart they are.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, math, memref, scf
from sparse_opt.ir import Builder, Value, i64, index
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus, times

_LAYERS = 3
_WORD_SHIFT = 6
_WORD_BITS = 1 << _WORD_SHIFT

Action = Callable[[Value, Sequence[Value]], Sequence[Value]]
"""From a coordinate and what is carried, builds what to carry on."""


class Bitmap:
    """Starts empty, for coordinates below `size`. Its methods build with `b`."""

    def __init__(self, b: Builder, size: Value) -> None:
        self.b = b
        self.layers = []
        for _ in range(_LAYERS):
            size = plus(b, self._word_of(size), 1)
            self.layers.append(arrays.zeros(b, i64, size))
        self._top_size = size

    def _word_of(self, place: Value) -> Value:
        return arith.shrui(self.b, place, arith.index_constant(self.b, _WORD_SHIFT))

    def _bit_of(self, place: Value) -> Value:
        b = self.b
        offset = arith.andi(b, place, arith.index_constant(b, _WORD_BITS - 1))
        return arith.shli(b, arith.one(b, i64), arith.index_cast(b, offset, i64))

    def contains(self, coordinate: Value) -> Value:
        word = memref.load(self.b, self.layers[0], [self._word_of(coordinate)])
        return arith.is_nonzero(self.b, arith.andi(self.b, word, self._bit_of(coordinate)))

    def add(self, coordinate: Value) -> None:
        b, (first, *upper) = self.b, self.layers
        place, old = self._set(first, coordinate)
        with scf.if_(b, arith.cmpi(b, "eq", old, arith.zero(b, i64))):
            for layer in upper:
                place, _ = self._set(layer, place)

    def _set(self, layer: Value, bit: Value) -> tuple[Value, Value]:
        """Gives the place of the word, and what it was."""
        b, place = self.b, self._word_of(bit)
        old = memref.load(b, layer, [place])
        memref.store(b, arith.ori(b, old, self._bit_of(bit)), layer, [place])
        return place, old

    def drain(self, state: Sequence[Value], act: Action) -> Sequence[Value]:
        """Visits the members in order, and leaves none."""
        with scf.for_(self.b, arith.zero(self.b, index), self._top_size, carry=state) as loop:
            loop.yield_(*self._scan(self.layers, loop.index, loop.carried, act))
        return loop.results

    def free(self) -> None:
        for layer in self.layers:
            memref.dealloc(self.b, layer)

    def _scan(
        self, layers: Sequence[Value], place: Value, state: Sequence[Value], act: Action
    ) -> Sequence[Value]:
        """Visits and clears the bits under one word of the last of `layers`."""
        if not layers:
            return act(place, state)
        b, nothing = self.b, arith.zero(self.b, i64)
        word = memref.load(b, layers[-1], [place])
        memref.store(b, nothing, layers[-1], [place])
        first = times(b, place, _WORD_BITS)
        loop = scf.while_(b, [word, *state])
        with loop.before() as carried:
            loop.condition(arith.cmpi(b, "ne", carried[0], nothing), carried)
        with loop.after() as (bits, *carried):
            lowest = arith.addi(b, first, arith.index_cast(b, math.cttz(b, bits), index))
            following = self._scan(layers[:-1], lowest, carried, act)
            loop.yield_(arith.andi(b, bits, plus(b, bits, -1)), *following)
        return loop.results[1:]
