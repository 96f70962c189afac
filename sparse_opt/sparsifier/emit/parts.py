"""The parts of the outermost loop that the groups of a grid take, to count them and fill them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from sparse_opt.algebra import assembly, grid_assembly
from sparse_opt.algebra.schedule import Split
from sparse_opt.dialects import arith, memref
from sparse_opt.ir import Value, index
from sparse_opt.levels import Span
from sparse_opt.sparsifier.emit.chunks import Table
from sparse_opt.sparsifier.emit.dealing import Dealing, DealingNest, Portion, Takeover
from sparse_opt.sparsifier.emit.writers import Writer
from sparse_opt.storage import arrays
from sparse_opt.storage.appending import Appender
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.scan import exclusive_scan


class Parts:
    """There is only one, unless the outermost loop is parallel."""

    def __init__(self, nest: DealingNest, count: Value | None = None) -> None:
        self.b, self.nest = nest.b, nest
        self.count = count or arith.one(nest.b, index)
        self._arrays: list[Value] = []
        self._starts = self.table(len(assembly.output_tiers(nest.plan)))

    def table(self, width: int) -> Table:
        length = plus(self.b, self.count, 1)
        self._arrays += [arrays.new_array(self.b, index, length) for _ in range(width)]
        return Table(self.b, self.count, self._arrays[-width:])

    def rows(self, part: Value) -> Span:
        """Those whose positions it writes, if the result has some for every row."""
        return Span(arith.zero(self.b, index), self.nest.sizes[0])

    def _dealing(self, part: Value) -> Dealing:
        return Dealing()

    def run(self, part: Value, writer: Writer, takeovers: Mapping[int, Takeover]) -> None:
        self.nest.deal(writer, self._dealing(part)._replace(takeovers=takeovers))

    def record(self, part: Value, counts: Sequence[Value]) -> None:
        """How many entries it has in each tier."""
        self._starts.store(part, counts)

    def scan(self) -> list[Value]:
        """Once all are counted. Gives the sums."""
        return [exclusive_scan(self.b, column, self.count) for column in self._starts.columns]

    @contextmanager
    def filling(self, part: Value, output: Appender) -> Iterator[Appender]:
        rows = self.rows(part)
        own = output.part(rows.first, self._starts.load(part))
        yield own
        own.end_part(rows.end)

    def free(self) -> None:
        for array in self._arrays:
            memref.dealloc(self.b, array)


class _Coordinates(Parts):
    """Each has one coordinate of a dense loop."""

    def rows(self, part: Value) -> Span:
        return Span(part, plus(self.b, part, 1))

    def _dealing(self, part: Value) -> Dealing:
        return Dealing(rows=self.rows(part))


class _Entries(Parts):
    """Each has one entry of an operand's sparse level, and the gap after it."""

    def __init__(self, nest: DealingNest) -> None:
        assert nest.plan.root is not None
        (self._segment,) = nest.segments(nest.plan.root, nest.outermost_scope())
        b = nest.b
        super().__init__(nest, arith.maxui(b, self._segment.length(b), arith.one(b, index)))

    def rows(self, part: Value) -> Span:
        if not grid_assembly.leaves_gaps(self.nest.plan):
            return super().rows(part)
        numbers, size = (part, plus(self.b, part, 1)), self.nest.sizes[0]
        return Span(*(self._segment.cut(self.b, n, n, size) for n in numbers))

    def _dealing(self, part: Value) -> Dealing:
        return Dealing({0: Portion(part, self.count)})


class _Ranges(_Coordinates):
    def __init__(self, nest: DealingNest, steps: int) -> None:
        has_all_rows = bool(assembly.output_tiers(nest.plan)[0].located)
        self._chunks = nest.chunks(steps, counts_rows=has_all_rows)
        super().__init__(nest, self._chunks.count)

    def rows(self, part: Value) -> Span:
        return self._chunks.rows(part)

    def free(self) -> None:
        super().free()
        self._chunks.free()


def parts_of(nest: DealingNest, steps: int) -> Parts:
    """A range has about `steps` entries."""
    plan = nest.plan
    assert plan.root is not None
    if 0 not in plan.schedule.parallel:
        return Parts(nest)
    if plan.schedule.split is Split.RANGES:
        return _Ranges(nest, steps)
    return _Entries(nest) if plan.root.lattice[0].stored else _Coordinates(nest, nest.sizes[0])
