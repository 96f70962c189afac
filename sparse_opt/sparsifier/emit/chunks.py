"""Cuts the outermost loop into ranges of coordinates with about equal numbers of entries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import UNIT, Builder, Value, index
from sparse_opt.levels import Level, Place, Span, SparseLevel
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.control import bisect

CHUNKS = "sparse_opt.chunks"
"""Marks an scf.parallel of which each iteration is worth a thread."""
SHARES_PER_THREAD = 4
"""So that one that is slow to wake, or gets the costly rows, holds up nobody."""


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


@contextmanager
def on_threads(b: Builder, count: Value) -> Iterator[Value]:
    with scf.parallel(b, arith.zero(b, index), count, attributes={CHUNKS: UNIT}) as loop:
        yield loop.index


class Table(NamedTuple):
    """Some numbers for each of the `chunks`, and for one more."""

    b: Builder
    chunks: Value
    columns: list[Value]

    def store(self, chunk: Value, numbers: Sequence[Value]) -> None:
        for number, column in zip(numbers, self.columns, strict=True):
            memref.store(self.b, number, column, [chunk])

    def load(self, chunk: Value) -> list[Value]:
        return [memref.load(self.b, column, [chunk]) for column in self.columns]

    def to_starts(self) -> list[Value]:
        """Turns the entries of each chunk into where they start. Gives the sums."""
        totals = [arrays.counts_to_starts(self.b, column, self.chunks) for column in self.columns]
        self.store(self.chunks, totals)
        return totals


class Chunks:
    """Of the coordinates below `size`. The entries are those of `guides`, some inputs' levels."""

    def __init__(
        self,
        b: Builder,
        size: Value,
        guides: Sequence[Sequence[Level]],
        count: Value,
        *,
        are_many: bool = False,
        counts_rows: bool = False,
        weight: Value | None = None,
    ) -> None:
        """With `counts_rows`, each coordinate weighs as much as an entry. The `weight` of all
        spares a search."""
        self.b, self.count, self._guides = b, count, guides
        self._counts_rows = counts_rows or not guides
        self._arrays: list[Value] = []
        self._rows, zero = self.table(1), arith.zero(b, index)
        share = arith.divui(b, weight or self._weight(size), count)
        # A search within a search misses the cache so often that it is worth threads.
        is_nested = any(isinstance(levels[0], SparseLevel) for levels in guides)
        loop = (
            partial(scf.parallel, attributes={CHUNKS: UNIT}) if is_nested or are_many else scf.for_
        )
        with loop(b, arith.one(b, index), count) as chunk:
            row = bisect(b, (zero, size), self._weight, "ult", arith.muli(b, share, chunk.index))
            self._rows.store(chunk.index, [row])
        self._rows.store(zero, [zero])
        self._rows.store(count, [size])

    def _weight(self, row: Value) -> Value:
        entries = [positions_before(self.b, levels, row) for levels in self._guides]
        return reduce(partial(arith.addi, self.b), [*entries, *[row] * self._counts_rows])

    def table(self, width: int) -> Table:
        length = plus(self.b, self.count, 1)
        self._arrays += [arrays.new_array(self.b, index, length) for _ in range(width)]
        return Table(self.b, self.count, self._arrays[-width:])

    def rows(self, chunk: Value) -> Span:
        return Span(*self._rows.load(chunk), *self._rows.load(plus(self.b, chunk, 1)))

    @contextmanager
    def each(self) -> Iterator[tuple[Value, Span]]:
        """In a parallel loop: the number of a chunk, and its rows."""
        with on_threads(self.b, self.count) as chunk:
            yield chunk, self.rows(chunk)

    def free(self) -> None:
        for array in self._arrays:
            memref.dealloc(self.b, array)
