"""Runs the loops of a kernel, once or twice, with the writers that its assembly takes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from sparse_opt.algebra import assembly, parallel
from sparse_opt.algebra.schedule import Assembly, Workspace
from sparse_opt.dialects import arith, bufferization, sparse_tensor
from sparse_opt.formats.long_dimensions import PLACES_PER_ENTRY, SHORT_DIMENSION
from sparse_opt.ir import DYNAMIC, Value, i32, index
from sparse_opt.levels import Level, Span, SparseLevel
from sparse_opt.sparsifier.emit.appending import (
    CHECKS_ASCENT,
    Appending,
    Gathering,
    Sharing,
    Tallying,
)
from sparse_opt.sparsifier.emit.chunks import SHARES_PER_THREAD, Chunks, positions_in
from sparse_opt.sparsifier.emit.drafts import Drafter
from sparse_opt.sparsifier.emit.scf_nest import ScfNest
from sparse_opt.sparsifier.emit.workspaces.bitmap import Bitmap
from sparse_opt.sparsifier.emit.workspaces.hashed import Hashed
from sparse_opt.sparsifier.emit.workspaces.stamps import Stamps
from sparse_opt.sparsifier.reader import HAS_TERMS
from sparse_opt.storage import arrays
from sparse_opt.storage.appending import Appender, Counter
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.checking import all_of
from sparse_opt.storage.control import either

# A product tends to outgrow its operands, and room that is never touched costs only addresses.
_FILL_IN = 3
_MOST_EXTRA = 1 << 24
_GUESSED_THREADS = 16
"""For a parallel loop on a target that tells of one thread."""
_ENTRIES_PER_SHARE = {True: 2048, False: 16384}
"""The fewest that pay for waking a thread, by whether the kernel has a reduction."""
_CACHED = 65536
"""The entries of the inputs in a chunk whose draft stays in the cache."""


class Assembler:
    """For the assemblies that mlir-opt lacks."""

    def __init__(self, nest: ScfNest, threads: int) -> None:
        self.nest, self.b, self.plan = nest, nest.b, nest.plan
        self.threads = threads if threads > 1 else _GUESSED_THREADS
        self.empty = nest.operands[nest.output].value
        self.levels = self.plan.accesses[nest.output].levels
        self.tiers = assembly.output_tiers(self.plan)
        assert self.empty.op is not None
        dynamic = iter(self.empty.op.operands)
        self.sizes = [
            next(dynamic) if size == DYNAMIC else arith.index_constant(self.b, size)
            for size in self.levels.lvl_shape
        ]
        self.row_size = self.sizes[self.tiers[-1].listed[-1]]
        inputs = [nest.operands[n] for n in nest.operands if n != nest.output]
        stored = dict.fromkeys(o.storage.tensor for o in inputs if o.storage.has_encoding)
        self.entries = self._sum([sparse_tensor.number_of_entries(self.b, t) for t in stored])
        """How many values the sparse inputs store."""
        self.is_parallel = 0 in self.plan.schedule.parallel

    def _sum(self, terms: Sequence[Value]) -> Value:
        return reduce(partial(arith.addi, self.b), terms, arith.zero(self.b, index))

    def result(self) -> Value:
        b, schedule = self.b, self.plan.schedule
        if schedule.assembly is Assembly.SHARE_PATTERN:
            return self._share_pattern()
        build = self._append if schedule.assembly is Assembly.APPEND else self._count_then_fill
        if schedule.workspace is not Workspace.BY_SIZE:
            return build(schedule.workspace)
        longest = plus(b, times(b, self.entries, PLACES_PER_ENTRY), SHORT_DIMENSION)
        is_long = arith.cmpi(b, "ugt", self.row_size, longest)
        hashed, bitmap = (partial(build, w) for w in (Workspace.HASHED, Workspace.BITMAP))
        return either(b, is_long, self.empty.type, hashed, bitmap)

    def _fill(self, output: Appender, workspace: Workspace | None, rows: Span | None) -> None:
        b, element = self.b, self.levels.element
        if workspace is None:
            ascent = self.nest.reader.op.attributes.get(CHECKS_ASCENT)
            self.nest.run(Appending(self.plan, output, ascent), rows)
            return
        block = output.spread(arith.one(b, index), output.block, arrays.product)
        space = (
            Hashed(b, element, block)
            if workspace is Workspace.HASHED
            else Bitmap(b, self.row_size, element, block)
        )
        self.nest.run(Gathering(self.plan, output, space), rows)
        space.free()

    def _fill_part(self, workspace: Workspace | None, part: Appender, rows: Span) -> None:
        self._fill(part, workspace, rows)
        part.end_part(rows.end)

    def _count(self, workspace: Workspace | None, rows: Span | None) -> list[Value]:
        b, counter = self.b, Counter(self.b, self.levels, self.sizes)
        if workspace is None:
            self.nest.run(Appending(self.plan, counter), rows)
            return counter.counts
        is_narrow = 0 < self.levels.encoding.pos_width <= i32.width
        space = (
            Hashed(b, index, arith.zero(b, index))
            if workspace is Workspace.HASHED
            else Stamps(b, self.row_size, i32 if is_narrow else index)
        )
        self.nest.run(Tallying(self.plan, counter, space), rows)
        space.free()
        return counter.counts

    def _most_entries(self, rows: Span | None) -> list[Value]:
        """For each tier."""
        b, bounds = self.b, assembly.bounds(self.plan)
        assert bounds is not None

        def entries(input: int, level: int) -> Value:
            first, end = positions_in(b, self.nest.levels[input][: level + 1], rows)
            return arith.subi(b, end, first)

        return [
            self._sum(
                [
                    reduce(partial(arith.minui, b), (entries(n, level) for n in group))
                    for group in groups
                ]
            )
            for level, groups in bounds
        ]

    def _guess(self, workspace: Workspace | None) -> Value:
        """How many values the result will have. Only speed depends on it."""
        b, hint = self.b, self.empty.defined_by(bufferization.AllocTensorOp)
        guess = hint.size_hint if hint and hint.size_hint else self.entries
        if workspace:
            extra = arith.minui(b, times(b, guess, _FILL_IN), arith.index_constant(b, _MOST_EXTRA))
            guess = arith.addi(b, guess, extra)
        guess = arith.maxsi(b, guess, arith.zero(b, index))
        return arith.minui(b, guess, reduce(partial(arrays.product, b), self.sizes))

    def _append(self, workspace: Workspace | None) -> Value:
        if self.is_parallel:
            return self._append_in_chunks()
        if assembly.bounds(self.plan):
            output = Appender(self.b, self.levels, self.sizes, self._most_entries(None))
        else:
            output = Appender.guessing(self.b, self.levels, self.sizes, self._guess(workspace))
        self._fill(output, workspace, None)
        return output.finish()

    def _chunks(self, workspace: Workspace | None, *, small: bool = False) -> Chunks:
        b, accesses, one = self.b, self.plan.accesses, arith.one(self.b, index)
        guides = [
            levels
            for n, levels in self.nest.levels.items()
            if assembly.follows_output(accesses[n], 1) and all(v.type.is_packed for v in levels)
        ]
        cost = arith.index_constant(b, _ENTRIES_PER_SHARE[any(self.plan.kernel.nest.is_reduction)])
        if workspace is Workspace.BITMAP:  # Each chunk clears one of its own.
            cost = arith.addi(b, cost, arith.shrui(b, self.row_size, one))
        work = self.entries if guides else reduce(partial(arrays.product, b), self.nest.sizes)
        most = arith.index_constant(b, SHARES_PER_THREAD * self.threads)
        shares = arith.maxui(b, arith.minui(b, arith.divui(b, work, cost), most), one)
        if small:
            shares = arith.maxui(b, shares, arith.divui(b, work, arith.index_constant(b, _CACHED)))
        return Chunks(b, self.sizes[0], guides, shares)

    def _count_then_fill(self, workspace: Workspace | None) -> Value:
        if not self.is_parallel:
            output = Appender(self.b, self.levels, self.sizes, self._count(workspace, None))
            self._fill(output, workspace, None)
            return output.finish(may_be_roomy=False)
        chunks = self._chunks(workspace)
        starts = chunks.table(len(self.tiers))
        with chunks.each() as (chunk, rows):
            starts.store(chunk, self._count(workspace, rows))
        totals = starts.to_starts()
        output = Appender(self.b, self.levels, self.sizes, totals)
        with chunks.each() as (chunk, rows):
            self._fill_part(workspace, output.part(rows.first, starts.load(chunk)), rows)
        chunks.free()
        return self._joined(output, totals)

    def _append_in_chunks(self) -> Value:
        b, room = self.b, self._most_entries(None)
        output, draft = (Appender(b, self.levels, self.sizes, room) for _ in range(2))
        fill = partial(self._fill_part, None)
        drafter = Drafter(self._chunks(None, small=True), output, draft, self._most_entries, fill)
        return drafter.run(arith.index_constant(b, self.threads))

    def _share_pattern(self) -> Value:
        """A reduction without terms gives no entries."""
        b, sizes = self.b, self.nest.sizes[self.levels.lvl_rank :]
        if HAS_TERMS in self.nest.reader.op.attributes or all(n.constant_int for n in sizes):
            return self._fill_pattern()
        nothing = [arith.zero(b, index)] * len(self.tiers)
        return either(
            b,
            all_of(b, [arith.is_nonzero(b, size) for size in sizes]),
            self.empty.type,
            self._fill_pattern,
            partial(self._without_entries, nothing),
        )

    def _without_entries(self, nothing: Sequence[Value]) -> Value:
        return Appender(self.b, self.levels, self.sizes, nothing).finish(may_be_roomy=False)

    def _joined(self, output: Appender, counts: Sequence[Value]) -> Value:
        output.join(counts)
        return output.finish(may_be_roomy=False)

    def _fill_pattern(self) -> Value:
        b, zero, source = self.b, arith.zero(self.b, index), assembly.pattern_source(self.plan)
        assert source is not None
        levels = self.nest.levels[source]
        counts = [self._entries_in(levels[: tier.listed.stop]) for tier in self.tiers]
        output = Appender(b, self.levels, self.sizes, counts)
        for number, tier in enumerate(self.tiers):
            old, parents = levels[tier.listed.start], Span(zero, output.parents(number, counts))
            assert isinstance(old, SparseLevel)
            self._copy_segments(old, output.level(tier.listed.start), parents)
        self._run_anywhere(Sharing(self.plan, output, source))
        return self._joined(output, counts)

    def _entries_in(self, levels: Sequence[Level]) -> Value:
        """Those of the last, which is sparse."""
        return positions_in(self.b, levels, None).end

    def _copy_segments(self, old: SparseLevel, new: SparseLevel, parents: Span) -> None:
        new.copy_segments(self.b, old, parents, parents.first, arith.zero(self.b, index))

    def _run_anywhere(self, writer: Sharing) -> None:
        """With a writer that takes the entries in any order."""
        assert self.plan.root is not None
        if self.is_parallel and not parallel.is_counted(self.plan, 0, self.plan.root.lattice[0]):
            chunks = self._chunks(None)
            with chunks.each() as (_, rows):
                self.nest.run(writer, rows)
            chunks.free()
        else:
            self.nest.run(writer)
