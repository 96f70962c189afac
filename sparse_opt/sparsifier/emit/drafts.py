"""Appends on threads without counting first, which for a merge takes nearly as long as to run it.

Threads claim small chunks in order, and write each to a draft. By then the chunks before it have
usually been finished, so its place in the result is known and it is copied there from the cache.
The thread uses the same piece of the draft again. If not, the chunk is left for the end: no thread
ever waits for another, which might not be running.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Value, i64, index
from sparse_opt.levels import Span
from sparse_opt.sparsifier.emit.chunks import Chunks, on_threads
from sparse_opt.storage import arrays
from sparse_opt.storage.appending import Appender
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.checking import all_of
from sparse_opt.storage.control import while_true


class Drafter:
    """`bound` gives the most entries that each tier gets in some rows, and `fill` appends them."""

    def __init__(
        self,
        chunks: Chunks,
        output: Appender,
        draft: Appender,
        bound: Callable[[Span], list[Value]],
        fill: Callable[[Appender, Span], None],
    ) -> None:
        b = self.b = chunks.b
        self.chunks, self.output, self.draft = chunks, output, draft
        self.bound, self.fill = bound, fill
        self.zero, self.tiers = arith.zero(b, index), len(output.tiers)
        self.counts, self.left = chunks.table(self.tiers), chunks.table(1 + self.tiers)
        """A chunk's entries; and whether it was left in the draft, and where."""
        self.flags = arrays.zeros(b, i64, plus(b, chunks.count, 1))
        """Whether each chunk has its counts, and then how many have been claimed."""

    def run(self, threads: Value) -> Value:
        b, chunks = self.b, self.chunks
        with on_threads(b, arith.minui(b, threads, chunks.count)):
            self._work()
        totals = self.counts.to_starts()
        with chunks.each() as (chunk, rows):
            is_left, *firsts = self.left.load(chunk)
            with scf.if_(b, arith.is_nonzero(b, is_left)):
                places, ends = map(self.counts.load, (chunk, plus(b, chunk, 1)))
                counts = [*map(partial(arith.subi, b), ends, places)]
                self.output.copy_part(self.draft, rows, firsts, counts, places)
        memref.dealloc(b, self.flags)
        self.draft.free()
        chunks.free()
        self.output.join(totals)
        return self.output.finish()

    def _add_to_flag(self, number: Value, amount: int) -> Value:
        b, term = self.b, arith.int_constant(self.b, amount, i64)
        old = memref.atomic_rmw(b, "addi", term, self.flags, [number])
        return arith.index_cast(b, old, index)

    def _catch_up(self, chunk: Value, sums: Sequence[Value]) -> Sequence[Value]:
        """`sums` are a number of chunks and their entries. Adds the finished ones up to `chunk`."""
        b = self.b

        def is_finished(known: Value, *_: Value) -> Value:
            has_counts = arith.is_nonzero(b, self._add_to_flag(known, 0))
            return arith.andi(b, arith.cmpi(b, "ult", known, chunk), has_counts)

        loop = while_true(b, sums, is_finished)
        with loop.after() as (known, *places):
            more = self.counts.load(known)
            loop.yield_(plus(b, known, 1), *map(partial(arith.addi, b), places, more))
        return loop.results

    def _work(self) -> None:
        """The loop carries the start and room of the thread's piece of the draft, and its sums."""
        b, tiers, count = self.b, self.tiers, self.chunks.count

        def pick(test: Value, these: Sequence[Value], those: Sequence[Value]) -> list[Value]:
            return [*map(partial(arith.select, b, test), these, those)]

        carry = [self._add_to_flag(count, 1), *[self.zero] * (3 * tiers + 1)]
        loop = while_true(b, carry, lambda chunk, *_: arith.cmpi(b, "ult", chunk, count))
        with loop.after() as (chunk, *state):
            rows, start, room = self.chunks.rows(chunk), state[:tiers], state[tiers : 2 * tiers]
            most = self.bound(rows)
            fits = all_of(b, map(partial(arith.cmpi, b, "ule"), most, room))
            start = pick(fits, start, self.bound(Span(self.zero, rows.first)))
            known, *places = self._catch_up(chunk, state[2 * tiers :])
            needs_draft = arith.cmpi(b, "ne", known, chunk)
            firsts = pick(needs_draft, start, places)
            part = self.output.part(rows.first, firsts)
            part.arrays[:] = pick(needs_draft, self.draft.arrays, self.output.arrays)
            self.fill(part, rows)
            counts = [*map(partial(arith.subi, b), part.counts, firsts)]
            self.counts.store(chunk, counts)
            self._add_to_flag(chunk, 1)
            known, *places = self._catch_up(chunk, [known, *places])
            is_left = arith.cmpi(b, "ne", known, chunk)
            self.left.store(chunk, [arith.index_castui(b, is_left, index), *firsts])
            with scf.if_(b, arith.xori(b, needs_draft, is_left)):
                self.output.copy_part(self.draft, rows, firsts, counts, places)
            room = pick(is_left, [self.zero] * tiers, pick(fits, room, most))
            loop.yield_(self._add_to_flag(count, 1), *start, *room, known, *places)
