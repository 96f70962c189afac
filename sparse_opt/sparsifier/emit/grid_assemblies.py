"""Puts a sparse result together with the threads of a grid."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.algebra import grid_assembly
from sparse_opt.algebra.plan import Stage
from sparse_opt.algebra.schedule import Assembly
from sparse_opt.dialects import arith, memref
from sparse_opt.ir import Value, index
from sparse_opt.levels import Level, Span, SparseLevel
from sparse_opt.sparsifier.emit.appending import Appending, Sharing
from sparse_opt.sparsifier.emit.assemblies import Assembler
from sparse_opt.sparsifier.emit.dealing import Dealing, DealingNest, Portion
from sparse_opt.sparsifier.emit.grid_gathering import Gatherer
from sparse_opt.sparsifier.emit.grid_nest import GridNest
from sparse_opt.sparsifier.emit.parts import parts_of
from sparse_opt.sparsifier.emit.state import Scope
from sparse_opt.storage.appending import Appender, Counter
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.bits import power_of_two_from
from sparse_opt.storage.grid import on_grid
from sparse_opt.storage.scan import GroupScan, sum_in_group

_STEPS_PER_RANGE = 32
"""About what it takes to find its ends."""
_STEPS_PER_PIECE = 8
"""Likewise, within a row."""


class GridAssembler(Assembler):
    nest: GridNest

    def __init__(self, nest: GridNest) -> None:
        super().__init__(nest, threads=1)

    def result(self) -> Value:
        if self.plan.schedule.assembly is Assembly.SHARE_PATTERN:
            return self._share_pattern()
        assert isinstance(self.nest, DealingNest)
        kind = Gatherer if self.plan.schedule.workspace else _InOrder
        filler = kind(self.nest, self.sizes, self.entries)
        counts = filler.count()
        output = Appender(self.b, self.levels, self.sizes, counts)
        filler.fill(output)
        return self._joined(output, counts)

    def _joined(self, output: Appender, counts: Sequence[Value]) -> Value:
        return output.finish_parts(counts)

    def _without_entries(self, nothing: Sequence[Value]) -> Value:
        b, zero = self.b, nothing[0]
        output = Appender(b, self.levels, self.sizes, nothing)
        with on_grid(b, output.parents(0, nothing)) as parent:
            level = output.level(self.tiers[0].listed.start)
            level.close(b, Span(parent.index, plus(b, parent.index, 1)), zero)
        return self._joined(output, nothing)

    def _entries_in(self, levels: Sequence[Level]) -> Value:
        """The host knows the length of the coordinates, but would have to wait for a position."""
        return memref.dim(self.b, levels[-1].buffers[-1], 0)

    def _copy_segments(self, old: SparseLevel, new: SparseLevel, parents: Span) -> None:
        with on_grid(self.b, parents.end) as parent:
            super()._copy_segments(old, new, Span(parent.index, plus(self.b, parent.index, 1)))

    def _run_anywhere(self, writer: Sharing) -> None:
        self.nest.run(writer)


class _InOrder:
    """For entries that come in order. Lanes that share a row count and fill its pieces in turn."""

    def __init__(self, nest: DealingNest, sizes: Sequence[Value], entries: Value) -> None:
        self.b, self.nest, self.plan = nest.b, nest, nest.plan
        self._counter = partial(Counter, nest.b, self.plan.accesses[nest.output].levels, sizes)
        self._group = self.plan.schedule.group or 1
        self._parts = parts_of(nest, _STEPS_PER_RANGE)
        row = grid_assembly.row_loop(self.plan)
        self._shared_row = row if row and row in self.plan.schedule.parallel else None

    def count(self) -> list[Value]:
        """Nothing uses the values here, so lanes within an entry would have no work."""
        b, row, parts = self.b, self._shared_row, self._parts
        with on_grid(b, parts.count, group=self._group if row else 1) as part:
            counter = self._counter()
            takeovers = {row: partial(self._count_row, counter)} if row else {}
            parts.run(part.index, Appending(self.plan, counter), takeovers)
            parts.record(part.index, counter.counts)
        return parts.scan()

    def fill(self, output: Appender) -> None:
        b, row, parts = self.b, self._shared_row, self._parts
        with (
            on_grid(b, parts.count, group=self._group) as part,
            parts.filling(part.index, output) as own,
        ):
            takeovers = (
                {row: partial(self._fill_row, own, GroupScan(b, self._group))} if row else {}
            )
            parts.run(part.index, Appending(self.plan, own), takeovers)
        parts.free()

    def _pieces(self, stage: Stage, scope: Scope) -> Span:
        """One for each iteration, so that lanes read neighbours; of a merge, one for each lane."""
        b, count = self.b, self.nest.extent(stage, scope)
        if grid_assembly.dependence(self.plan, stage.loop):
            steps, most = arith.index_constants(b, (_STEPS_PER_PIECE, self._group))
            wanted = arith.minui(b, plus(b, arith.divui(b, count, steps), 1), most)
            count = arith.select(b, arith.is_nonzero(b, count), power_of_two_from(b, wanted), count)
        return Span(arith.zero(b, index), count)

    def _run(self, output: Counter, stage: Stage, scope: Scope, piece: Portion) -> Value:
        self.nest.resume(stage, scope, Appending(self.plan, output), Dealing({stage.loop: piece}))
        return output.count

    def _count_piece(self, stage: Stage, scope: Scope, pieces: Span, piece: Value) -> Value:
        return self._run(self._counter(), stage, scope, Portion(piece, pieces.end))

    def _count_row(self, counter: Counter, stage: Stage, scope: Scope) -> None:
        pieces = self._pieces(stage, scope)
        entries = sum_in_group(self.b, pieces, partial(self._count_piece, stage, scope, pieces))
        counter.count = arith.addi(self.b, counter.count, entries)

    def _fill_row(self, output: Appender, scanner: GroupScan, stage: Stage, scope: Scope) -> None:
        pieces = self._pieces(stage, scope)

        def fill(piece: Value, start: Value) -> None:
            own = output.part(pieces.first, [*output.counts[:-1], start])
            self._run(own, stage, scope, Portion(piece, pieces.end))

        count = partial(self._count_piece, stage, scope, pieces)
        output.count = scanner.run(pieces, output.count, count, fill)
