"""Cuts the rows of an operand into shares of equal work, however unequal the rows are.

A row and an entry each count as one step of a path through the storage (Merrill and Garland,
"Merge-based parallel sparse matrix-vector multiplication"). A share is a stretch of that path:

    positions    0     2  2              7
    path         a  b  |  |  c  d  e  f  g  |
    shares       0-------  1-------  2-------  3
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects import arith, memref
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels import Level, Span
from sparse_opt.sparsifier.emit.chunks import positions_in
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.control import bisect
from sparse_opt.storage.grid import on_grid


class Share(NamedTuple):
    rows: Span
    """Positions in the first level. The first and the last row may be in other shares too."""
    entries: Span
    """Positions in the second."""


class Shares:
    """Of `steps` each, for the first two of these packed levels."""

    def __init__(self, b: Builder, levels: Sequence[Level], steps: int) -> None:
        self.b, self._steps = b, steps
        self._height = height = positions_in(b, levels[:1], None).end

        def steps_before(row: Value) -> Value:
            return arith.addi(b, row, levels[1].offset(b, row))

        # The host knows the length of the coordinates, but would have to wait for a position.
        length = arith.addi(b, height, memref.dim(b, levels[1].buffers[-1], 0))
        self.count = arith.ceildivui(b, length, arith.index_constant(b, steps))
        ends, rows = plus(b, self.count, 1), (arith.one(b, index), plus(b, height, 1))
        self._first_rows = arrays.new_array(b, index, ends)
        with on_grid(b, ends) as share:
            beyond = bisect(b, rows, steps_before, "ule", times(b, share.index, steps))
            memref.store(b, plus(b, beyond, -1), self._first_rows, [share.index])

    def share(self, number: Value) -> Share:
        b, ends = self.b, (number, plus(self.b, number, 1))
        rows = [memref.load(b, self._first_rows, [end]) for end in ends]
        steps = (times(b, end, self._steps) for end in ends)
        entries = Span(*(arith.subi(b, step, row) for step, row in zip(steps, rows, strict=True)))
        return Share(Span(rows[0], arith.minui(b, plus(b, rows[1], 1), self._height)), entries)

    def free(self) -> None:
        memref.dealloc(self.b, self._first_rows)
