"""Shares each step of a conversion between threads. For one thread, there is no loop over tasks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, Value, before, index
from sparse_opt.levels import Span
from sparse_opt.sparsifier.emit.chunks import SHARES_PER_THREAD, on_threads
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.control import bisect
from sparse_opt.targets import Target
from sparse_opt.targets.cpu.passes.sparse_counting_sort.stored import Stored

_ROW_COST = 2
"""In entries."""


class Sums(NamedTuple):
    totals: Sequence[Value]
    before: Callable[[Value], Sequence[Value]]
    """Builds the sums over the tasks before one."""


class Tasks:
    """As many as the `entries` pay for, where each task has a counter for each of `sizes`."""

    def __init__(
        self, b: Builder, target: Target, entries: Value, grain: int, sizes: Sequence[Value]
    ) -> None:
        self.b, self.target, self.is_single = b, target, target.threads == 1
        self.zero, self.count = arith.index_constants(b, [0, 1])
        if not self.is_single:
            cost = arith.index_constant(b, grain)
            for size in sizes:
                cost = arith.maxui(b, cost, arith.shrui(b, size, self.count))
            affordable = arith.maxui(b, arith.divui(b, entries, cost), self.count)
            most = target.threads * (1 if sizes else SHARES_PER_THREAD)
            self.count = arith.minui(b, affordable, arith.index_constant(b, most))

    @contextmanager
    def each(self) -> Iterator[Value]:
        if self.is_single:
            yield self.zero
        else:
            with on_threads(self.b, self.count) as task:
                yield task

    def share(self, task: Value, size: Value) -> Span:
        """An equal part of the numbers below `size`."""
        b = self.b
        ends = (arith.muli(b, size, number) for number in (task, plus(b, task, 1)))
        return Span(*(arith.divui(b, end, self.count) for end in ends))

    @contextmanager
    def sums(self, count: Callable[[Value], Sequence[Value]]) -> Iterator[Sums]:
        """Adds up the numbers that `count` builds for each task."""
        b = self.b
        with self.each() as task:
            numbers = count(task)
            if not self.is_single:
                assert task.block.parent_op is not None
                with b.at(before(task.block.parent_op)):
                    tallies = [arrays.new_array(b, index, self.count) for _ in numbers]
                for number, tally in zip(numbers, tallies, strict=True):
                    memref.store(b, number, tally, [task])
        if self.is_single:
            yield Sums(numbers, lambda _: [self.zero] * len(numbers))
            return
        totals = [arrays.counts_to_starts(b, tally, self.count) for tally in tallies]
        yield Sums(totals, lambda task: [memref.load(b, tally, [task]) for tally in tallies])
        for tally in tallies:
            memref.dealloc(b, tally)

    @contextmanager
    def split(self, stored: Stored) -> Iterator[Callable[[Value], Span]]:
        """Gives the span of each task: about as much work, and whole runs of a coordinate."""
        b, whole, first = self.b, stored.whole(), stored.levels[0].type
        if self.is_single:
            yield lambda _: whole
            return

        def weight(position: Value) -> Value:
            entries = stored.below(position, stored.packed_rank)
            return arith.addi(b, entries, times(b, position, _ROW_COST))

        bounds = arrays.new_array(b, index, plus(b, self.count, 1))
        memref.store(b, whole.first, bounds, [self.zero])
        memref.store(b, whole.end, bounds, [self.count])
        with scf.for_(b, arith.one(b, index), self.count) as task:
            bound = bisect(b, whole, weight, "ult", self.share(task.index, weight(whole.end)).first)
            if first.ordered and not first.unique:
                run = stored.first_coordinate(bound)
                bound = bisect(b, whole, stored.first_coordinate, "ult", run)
            memref.store(b, bound, bounds, [task.index])
        yield lambda task: Span(*(memref.load(b, bounds, [plus(b, task, n)]) for n in (0, 1)))
        memref.dealloc(b, bounds)
