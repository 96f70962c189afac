"""Cuts the outermost loop into ranges of coordinates with about equal numbers of entries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import UNIT, Builder, Value, index
from sparse_opt.levels import Level, Place, Span, SparseLevel
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.control import bisect

CHUNKS = "sparse_opt.chunks"
"""Marks an scf.parallel of which each iteration is worth a thread."""


def positions_before(b: Builder, levels: Sequence[Level], row: Value) -> Value:
    """In the last of some packed levels, under the coordinates of the first that precede `row`."""
    first, *others = levels
    if isinstance(first, SparseLevel):
        row = bisect(
            b, first.entries(b, Place()), partial(first.coordinate, b, Place()), "ult", row
        )
    return reduce(lambda parent, level: level.offset(b, parent), others, row)


def positions_in(b: Builder, levels: Sequence[Level], rows: Span | None) -> Span:
    """Likewise, under some rows or under all."""
    if rows:
        return Span(*(positions_before(b, levels, row) for row in rows))
    roots = arith.index_constants(b, (0, 1))
    return Span(*(reduce(lambda at, level: level.offset(b, at), levels, root) for root in roots))


class Chunks:
    """Of the coordinates below `size`. The first takes `lead` of the `shares`, the others one each.

    The entries are those of the `guides`, which are the levels of some inputs.
    """

    def __init__(
        self, b: Builder, size: Value, guides: Sequence[Sequence[Level]], shares: Value, lead: Value
    ) -> None:
        self.b, self._guides = b, guides
        zero, extra = arith.zero(b, index), plus(b, lead, -1)
        self.count = arith.subi(b, shares, extra)
        self._tables: list[Value] = []
        self._rows = self.table()
        share = arith.divui(b, self._weight(size), shares)
        with scf.for_(b, arith.one(b, index), self.count, carry=[zero]) as chunk:
            weight = arith.muli(b, share, arith.addi(b, chunk.index, extra))
            row = bisect(b, (chunk.carried[0], size), self._weight, "ult", weight)
            memref.store(b, row, self._rows, [chunk.index])
            chunk.yield_(row)
        memref.store(b, zero, self._rows, [zero])
        memref.store(b, size, self._rows, [self.count])

    def _weight(self, row: Value) -> Value:
        entries = [positions_before(self.b, levels, row) for levels in self._guides]
        return reduce(partial(arith.addi, self.b), entries or [row])

    def table(self) -> Value:
        """An array with a number for each chunk, and one more."""
        self._tables.append(arrays.new_array(self.b, index, plus(self.b, self.count, 1)))
        return self._tables[-1]

    @contextmanager
    def each(self, *, first: int = 0, parallel: bool = True) -> Iterator[tuple[Value, Span]]:
        """In a loop: the number of a chunk, and its rows."""
        b, start = self.b, arith.index_constant(self.b, first)
        with (
            scf.parallel(b, start, self.count, attributes={CHUNKS: UNIT})
            if parallel
            else scf.for_(b, start, self.count)
        ) as loop:
            ends = loop.index, plus(b, loop.index, 1)
            yield loop.index, Span(*(memref.load(b, self._rows, [end]) for end in ends))

    def free(self) -> None:
        for table in self._tables:
            memref.dealloc(self.b, table)
