"""A value for each coordinate, and a bit that tells whether it is in use.

Each word of the first layer stands for 64 coordinates, and each bit of a layer above for a word
that is not zero. A scan so costs about as much as the set has members, and needs no sort.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, math, memref, scf
from sparse_opt.ir import Builder, Type, Value, i64, index
from sparse_opt.sparsifier.emit.workspaces.base import Accumulator
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.control import while_true
from sparse_opt.storage.stateful import Stateful

_LAYERS = 3
_WORD_SHIFT = 6
_WORD_BITS = 1 << _WORD_SHIFT


class Bitmap(Accumulator):
    def __init__(self, b: Builder, size: Value, element: Type, block: Value) -> None:
        self.b, self._size = b, size
        self._values = arrays.zeros(b, element, arrays.product(b, block, size))
        self._layers = []
        for _ in range(_LAYERS):
            size = plus(b, self._word_of(size), 1)
            self._layers.append(arrays.zeros(b, i64, size))
        self._top_size = size

    @property
    def values(self) -> Value:
        return self._values

    @property
    def most(self) -> Value:
        return self._size

    def _word_of(self, place: Value) -> Value:
        return arith.shrui(self.b, place, arith.index_constant(self.b, _WORD_SHIFT))

    def _bit_of(self, place: Value) -> Value:
        b = self.b
        offset = arith.andi(b, place, arith.index_constant(b, _WORD_BITS - 1))
        return arith.shli(b, arith.one(b, i64), arith.index_cast(b, offset, i64))

    def contains(self, slot: Value) -> Value:
        word = memref.load(self.b, self._layers[0], [self._word_of(slot)])
        return arith.is_nonzero(self.b, arith.andi(self.b, word, self._bit_of(slot)))

    def add(self, coordinate: Value, slot: Value) -> None:
        b, (first, *upper) = self.b, self._layers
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

    def drain(self, carrier: Stateful, take: Callable[[Value, Value], None]) -> None:
        with carrier.loop(arith.zero(self.b, index), self._top_size) as place:
            self._scan(self._layers, place, carrier, take)

    def _scan(
        self,
        layers: Sequence[Value],
        place: Value,
        carrier: Stateful,
        take: Callable[[Value, Value], None],
    ) -> None:
        """Visits and clears the bits under one word of the last of `layers`."""
        if not layers:
            take(place, place)
            return
        b, nothing = self.b, arith.zero(self.b, i64)
        word = memref.load(b, layers[-1], [place])
        memref.store(b, nothing, layers[-1], [place])
        first = times(b, place, _WORD_BITS)
        loop = while_true(b, [word, *carrier.state], lambda w, *_: arith.cmpi(b, "ne", w, nothing))
        with loop.after() as (bits, *carrier.state):
            lowest = arith.addi(b, first, arith.index_cast(b, math.cttz(b, bits), index))
            self._scan(layers[:-1], lowest, carrier, take)
            loop.yield_(arith.andi(b, bits, plus(b, bits, -1)), *carrier.state)
        carrier.state = loop.results[1:]

    def free(self) -> None:
        for array in (self._values, *self._layers):
            memref.dealloc(self.b, array)
