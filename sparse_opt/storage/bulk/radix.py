"""A stable radix sort, from the last digit to the first.

For each digit, a thread counts the values in its run of the keys. A scan of these counts, value by
value and run by run, tells where each thread moves its keys.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, Value, index
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.control import while_true
from sparse_opt.storage.grid import on_grid
from sparse_opt.storage.scan import exclusive_scan

_DIGIT_BITS = 5
_RUN = 128
"""So that there are a quarter as many counts as keys."""
_TWO_SIDES = MemRefType((DYNAMIC, DYNAMIC), index)


def sorting_order(b: Builder, keys: Sequence[Value], sizes: Sequence[Value], count: Value) -> Value:
    """A new array with the numbers below `count`, in the order of their keys in these arrays.

    The keys in each are below its size, and the first array counts most.
    """
    zero, two = arith.index_constants(b, (0, 2))
    runs = arith.ceildivui(b, count, arith.index_constant(b, _RUN))
    moved, numbers = (memref.alloc(b, _TWO_SIDES, [two, count]) for _ in range(2))
    counts = arrays.new_array(b, index, times(b, runs, 1 << _DIGIT_BITS))
    sorter, side = _Sorter(b, count, runs, moved, numbers, counts), zero
    with on_grid(b, count) as item:
        memref.store(b, item.index, sorter.numbers, [zero, item.index])
    for array, size in reversed([*zip(keys, sizes, strict=True)]):
        side = sorter.sort_by(array, size, side)
    order = arrays.new_array(b, index, count)
    with on_grid(b, count) as item:
        memref.store(b, memref.load(b, sorter.numbers, [side, item.index]), order, [item.index])
    for array in (moved, numbers, counts):
        memref.dealloc(b, array)
    return order


class _Sorter(NamedTuple):
    b: Builder
    length: Value
    runs: Value
    keys: Value
    numbers: Value
    """Like the keys, it has two sides. Each digit moves the items from one to the other."""
    counts: Value

    def sort_by(self, array: Value, size: Value, side: Value) -> Value:
        """Gives the side that the items end up on."""
        b, (zero, one, bits) = self.b, arith.index_constants(self.b, (0, 1, _DIGIT_BITS))
        with on_grid(b, self.length) as item:
            key = memref.load(b, array, [memref.load(b, self.numbers, [side, item.index])])
            memref.store(b, key, self.keys, [side, item.index])
        largest = plus(b, arith.maxui(b, size, one), -1)
        digits = while_true(b, [largest, zero, side], lambda left, *_: arith.is_nonzero(b, left))
        with digits.after() as (left, shift, old):
            new = arith.subi(b, one, old)
            self._sort_by_digit(shift, old, new)
            digits.yield_(arith.shrui(b, left, bits), arith.addi(b, shift, bits), new)
        return digits.results[2]

    def _sort_by_digit(self, shift: Value, old: Value, new: Value) -> None:
        b = self.b
        arrays.fill_with_zeros(b, self.counts)
        with self._each_item(shift, old):
            pass
        exclusive_scan(b, self.counts, memref.dim(b, self.counts, 0))
        with self._each_item(shift, old) as (item, place):
            for array in (self.keys, self.numbers):
                memref.store(b, memref.load(b, array, [old, item]), array, [new, place])

    @contextmanager
    def _each_item(self, shift: Value, side: Value) -> Iterator[tuple[Value, Value]]:
        """Adds one to the count for its digit and run. Gives the item, and the count before."""
        b, mask = self.b, arith.index_constant(self.b, (1 << _DIGIT_BITS) - 1)
        with on_grid(b, self.runs) as run:
            first = times(b, run.index, _RUN)
            with scf.for_(b, first, arith.minui(b, plus(b, first, _RUN), self.length)) as item:
                key = memref.load(b, self.keys, [side, item.index])
                digit = arith.andi(b, arith.shrui(b, key, shift), mask)
                cell = [arith.addi(b, arith.muli(b, digit, self.runs), run.index)]
                before = memref.load(b, self.counts, cell)
                memref.store(b, plus(b, before, 1), self.counts, cell)
                yield item.index, before
