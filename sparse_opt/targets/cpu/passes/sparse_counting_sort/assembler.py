"""Builds a tensor from entries that are in order: each task counts its own, then appends them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from sparse_opt.dialects import arith, memref
from sparse_opt.formats import Levels, storage_fields
from sparse_opt.formats.tiers import tiers_of
from sparse_opt.ir import Value, index
from sparse_opt.levels import Place, Span
from sparse_opt.storage import abi, filling
from sparse_opt.storage.appending import Appender, Counter
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.checking import any_of
from sparse_opt.storage.control import either
from sparse_opt.targets.cpu.passes.sparse_counting_sort.stored import Carried, Stored
from sparse_opt.targets.cpu.passes.sparse_counting_sort.tasks import Sums, Tasks


class _Census(NamedTuple):
    source: Stored
    span_of: Callable[[Value], Span]
    counts: Sums
    """Of the entries in each tier."""


class Assembler:
    """For a `result` whose levels have `sizes`. With `sums`, equal coordinates become one entry."""

    def __init__(self, tasks: Tasks, result: Levels, sizes: Sequence[Value], *, sums: bool) -> None:
        self.b, self.tasks, self.result, self.sizes, self.sums = tasks.b, tasks, result, sizes, sums
        self.listed = tiers_of(result.lvl_types)[-1].listed
        """The levels of the last tier."""

    @property
    def can_adopt(self) -> bool:
        """Whether buckets by the first level, with the `listed` ones, are the result's arrays."""
        is_apart = all(field.stride == 1 for field in storage_fields(self.result.encoding))
        return is_apart and self.listed.start <= 1 and self.listed.stop == self.result.lvl_rank

    def build(self, source: Stored, arrays: Sequence[Value] = ()) -> Value:
        """It takes over or frees the `arrays`, which hold the source's coordinates and values."""
        b, leaves = self.b, source.leaves(source.whole())
        with self._count(source) as census:
            if not (self.sums and leaves and self.listed.stop == self.result.lvl_rank):
                return self._fill(census, arrays, sums=self.sums)
            # Most lists that may repeat a coordinate do not, and are quicker to append.
            entries = arith.subi(b, leaves.end, leaves.first)
            repeats = arith.cmpi(b, "ne", census.counts.totals[-1], entries)
            summing, plain = (partial(self._fill, census, arrays, sums=s) for s in (True, False))
            return either(b, repeats, self.result.type, summing, plain)

    @contextmanager
    def _count(self, source: Stored) -> Iterator[_Census]:
        def count(task: Value) -> Sequence[Value]:
            counter = Counter(self.b, self.result, self.sizes)
            _Writer(source, counter, sums=self.sums).write(span_of(task))
            return counter.counts

        with self.tasks.split(source) as span_of, self.tasks.sums(count) as counts:
            yield _Census(source, span_of, counts)

    def _fill(self, census: _Census, arrays: Sequence[Value], *, sums: bool) -> Value:
        b, (source, span_of, counts) = self.b, census
        adopted = arrays if self.can_adopt and not sums else ()
        room = [*counts.totals[:-1], self.tasks.zero] if adopted else counts.totals
        output = Appender(b, self.result, self.sizes, room)
        for number, array in enumerate(adopted, -len(adopted)):
            memref.dealloc(b, output.arrays[number])
            output.arrays[number] = array
        with self.tasks.each() as task:
            span = span_of(task)
            is_first = arith.cmpi(b, "eq", task, self.tasks.zero)
            first, end = map(source.first_coordinate, span)
            part = output.part(arith.select(b, is_first, task, first), counts.before(task))
            _Writer(source, part, sums=sums, stores=not adopted).write(span)
            part.end_part(end)
        for array in () if adopted else arrays:
            memref.dealloc(b, array)
        output.join(counts.totals)
        return output.finish(may_be_roomy=False)


class _Writer:
    """Takes entries to an `output`. Unless it `stores`, the last tier has them already."""

    def __init__(self, source: Stored, output: Counter, *, sums: bool, stores: bool = True) -> None:
        self.b, self.source, self.output, self.sums = output.b, source, output, sums
        self.appender = output if stores and isinstance(output, Appender) else None
        listed = output.tiers[-1].listed
        self.depth = listed.stop if output.block else listed.start
        """How many levels tell one segment or block from the next."""
        self.rank = len(source.levels)
        self.only_counts = not (self.appender or sums) and source.packed_rank == self.rank
        self.sum_type = filling.sum_type(output.levels.element)
        self.block_sums: Value | None = None
        """The latest block in that type, if it is a wider one."""

    def write(self, span: Span) -> None:
        b, output = self.b, self.output
        if self.sums and self.appender and output.block and output.levels.element in filling.WIDER:
            size = output.spread(arith.one(b, index), output.block)
            self.block_sums = memref.alloc(b, abi.array_of(self.sum_type), [size])
        self._write(span)
        if self.block_sums:
            memref.dealloc(b, self.block_sums)

    def _write(self, span: Span) -> None:
        source, output = self.source, self.output
        are_rows = all(level.type.unique for level in source.levels[: self.depth])
        if output.block or not are_rows or source.holders[: self.depth] != [*range(self.depth)]:
            self._entries((), span)
        elif self.depth:
            output.state = source.walk((), span, self.depth, output.state, self._row)
        else:
            self._segment((), span)

    def _row(self, outer: Sequence[Value], place: Place, carried: Carried) -> Carried:
        output = self.output
        output.state = carried
        start = output.count
        self._segment(outer, place)
        output.hang_any(outer, start)
        return output.state

    def _segment(self, outer: Sequence[Value], where: Span | Place) -> None:
        b, output = self.b, self.output
        if not self.only_counts:
            self._entries(outer, where, is_one_segment=True)
            return
        if isinstance(where, Place):
            parent = where.position_or_zero(b)
            where = Span(parent, arith.addi(b, parent, arith.one(b, index)))
        first, end = (self.source.below(bound, self.rank, max(len(outer), 1)) for bound in where)
        output.count = arith.addi(b, output.count, arith.subi(b, end, first))

    def _entries(
        self, outer: Sequence[Value], where: Span | Place, *, is_one_segment: bool = False
    ) -> None:
        """The loops carry the latest entry: its value, and the coordinates that may change."""
        b, output = self.b, self.output

        def visit(at: Sequence[Value], place: Place, carried: Carried) -> Carried:
            total, *latest = carried[: 1 + len(watched)]
            output.state = carried[1 + len(watched) :]
            value = self.source.value(place)
            changes = [
                arith.cmpi(b, "ne", at[n], old) for n, old in zip(watched, latest, strict=True)
            ]
            if self.depth and not is_one_segment:
                if self.appender:  # The branch rules out vectors, which would do without.
                    self.source.prefetch(place.position_or_zero(b))
                    self.appender.prefetch()
                output.when(any_of(b, changes[: self.depth]), partial(self._move_on, at))
            if not output.block:
                if self.sums:  # A repeated entry takes the place of the one before.
                    is_new = any_of(b, changes)
                    term = arith.cast(b, value, total.type)
                    total = arith.select(b, is_new, term, filling.add(b, total, term))
                    value = arith.cast(b, total, value.type)
                    output.count = arith.select(b, is_new, output.count, plus(b, output.count, -1))
                output.add(at)
            self._store(at, value)
            return [total, *(at[n] for n in watched), *output.state]

        end = output.levels.lvl_rank if self.sums and not output.block else self.depth
        watched = range(self.depth if is_one_segment else 0, end)
        nothing = arith.zero(b, self.sum_type if self.sums else index)
        carry = [nothing, *[arith.index_constant(b, -1)] * len(watched), *output.state]
        output.state = self.source.entries(where, carry, visit, outer)[1 + len(watched) :]

    def _move_on(self, at: Sequence[Value]) -> None:
        self.output.hang(at, self.output.count)
        if self.output.block:
            self.output.add(at)
            self.output.clear_block()

    def _store(self, at: Sequence[Value], value: Value) -> None:
        b, appender = self.b, self.appender
        if appender is None:
            return
        place = [appender.place_of(at)]
        if self.sums and appender.block:
            value = self._added_in_block(at, memref.load(b, appender.values, place), value)
        memref.store(b, value, appender.values, place)

    def _added_in_block(self, at: Sequence[Value], old: Value, value: Value) -> Value:
        """The first term keeps the sign of its zero."""
        b, output = self.b, self.output
        is_begun = arith.is_nonzero(b, old)
        if self.block_sums is None:
            return arith.select(b, is_begun, filling.add(b, old, value), value)
        cell = [output.locate(arith.zero(b, index), output.block, at)]
        held, term = memref.load(b, self.block_sums, cell), arith.cast(b, value, self.sum_type)
        total = arith.select(b, is_begun, filling.add(b, held, term), term)
        memref.store(b, total, self.block_sums, cell)
        return arith.cast(b, total, value.type)
