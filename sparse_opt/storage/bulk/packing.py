"""Builds the arrays of a tensor from a list of its entries in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, bufferization, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels
from sparse_opt.formats.tiers import all_tiers
from sparse_opt.ir import Builder, Value, i1, index
from sparse_opt.levels import Span
from sparse_opt.storage import arrays, filling
from sparse_opt.storage.appending import Appender
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.bulk.listing import Listing
from sparse_opt.storage.checking import any_of, negated
from sparse_opt.storage.control import bisect, either, while_true
from sparse_opt.storage.grid import on_grid
from sparse_opt.storage.scan import scan
from sparse_opt.storage.stateful import Stateful


class Full(Stateful):
    """A tensor with a place for every element, which starts as zeros."""

    def __init__(self, b: Builder, levels: Levels, sizes: Sequence[Value]) -> None:
        self.b, self._levels, self._sizes = b, levels, sizes
        if levels.has_encoding:
            size = reduce(partial(arrays.product, b), sizes)
            self._values = arrays.zeros(b, levels.element, size)
        else:
            self._values = bufferization.to_buffer(b, filling.allocate_zeros(b, levels.type, sizes))

    def store(self, at: Sequence[Value], value: Value) -> None:
        b = self.b
        if self._levels.has_encoding:
            at = [arrays.row_major(b, at, self._sizes)]
        memref.store(b, filling.cast_element(b, value, self._levels.element), self._values, at)

    def finish(self) -> Value:
        if self._levels.has_encoding:
            return st.adopt(self.b, [self._values], self._sizes, self._levels.type)
        return bufferization.to_tensor(self.b, self._values, self._levels.type)


class Packer:
    """If it `sums`, entries with the same coordinates become one, in f64 if it `widens`."""

    def __init__(
        self, listing: Listing, new: Levels, sizes: Sequence[Value], *, sums: bool, widens: bool
    ) -> None:
        self.b, self._listing, self._new, self._sizes = listing.b, listing, new, sizes
        self._sums, self._widens = sums, widens
        self._starts: list[Value | None] = []
        """For each tier: how many of its entries start before each of the list. None if all do."""

    def tensor(self) -> Value:
        b, listing = self.b, self._listing
        if self._new.is_all_dense:
            full = Full(b, self._new, self._sizes)
            with on_grid(b, listing.count) as entry, self._if_first(entry.index):
                full.store(listing.coordinates(entry.index), self._total(entry.index))
            return full.finish()
        counts = [*map(self._count, self._telling_ranks())]
        output = Appender(b, self._new, self._sizes, counts)
        if output.block:
            arrays.fill_with_zeros(b, output.values)
        with on_grid(b, listing.count) as entry, self._if_first(entry.index):
            self._store(output, entry.index)
        for tier in range(len(counts)):
            self._close_segments(output, tier, counts)
        for array in filter(None, self._starts):
            memref.dealloc(b, array)
        return output.finish_parts(counts)

    def _telling_ranks(self) -> Iterator[int]:
        """For each tier: by how many levels its entries differ.

        A nonunique one has an entry for each below it, unless that would repeat a dense level.
        """
        types, is_shared = self._new.lvl_types, True
        for _, listed in all_tiers(types):
            is_shared &= types[listed[-1]].unique or any(t.is_dense for t in types[listed.stop :])
            yield listed.stop if is_shared else len(types)

    def _differs(self, number: Value, rank: int | None = None) -> Value:
        """Whether an entry has other coordinates in the first levels than the one before it."""
        b, listing = self.b, self._listing

        def compare() -> Value:
            pair = (listing.coordinates(n, rank) for n in (number, plus(b, number, -1)))
            return any_of(b, map(partial(arith.cmpi, b, "ne"), *pair))

        return either(b, arith.is_nonzero(b, number), i1, compare, arith.bool_constant(b, True))

    def _if_first(self, number: Value) -> scf.builders.Branch:
        is_first = self._differs(number) if self._sums else arith.bool_constant(self.b, True)
        return scf.if_(self.b, is_first)

    def _total(self, first: Value) -> Value:
        """Of the run of entries with the same coordinates."""
        b, listing = self.b, self._listing
        value = listing.value(first)
        if not self._sums:
            return value
        type = filling.sum_type(value.type) if self._widens else value.type

        def repeats(number: Value, _: Value) -> Value:
            is_inside, no = (
                arith.cmpi(b, "ult", number, listing.count),
                arith.bool_constant(b, False),
            )
            return either(b, is_inside, i1, lambda: negated(b, self._differs(number)), no)

        run = while_true(b, [plus(b, first, 1), arith.cast(b, value, type)], repeats)
        with run.after() as (number, total):
            term = arith.cast(b, listing.value(number), type)
            run.yield_(plus(b, number, 1), filling.add(b, total, term))
        return run.results[1]

    def _count(self, rank: int) -> Value:
        """The entries that differ in so many levels."""
        b, count = self.b, self._listing.count
        if rank == self._new.lvl_rank and not self._sums:
            self._starts.append(None)
            return count
        self._starts.append(starts := arrays.new_array(b, index, plus(b, count, 1)))
        return scan(
            b,
            count,
            lambda number: arith.index_castui(b, self._differs(number, rank), index),
            lambda number, before: memref.store(b, before, starts, [number]),
            closed=True,
        )

    def _before(self, tier: int, number: Value) -> Value:
        starts = self._starts[tier]
        return memref.load(self.b, starts, [number]) if starts else number

    def _position(self, tier: int, number: Value) -> Value:
        """Of the tier's entry that one of the list belongs to."""
        return plus(self.b, self._before(tier, plus(self.b, number, 1)), -1)

    def _store(self, output: Appender, number: Value) -> None:
        b, at = self.b, self._listing.coordinates(number)
        for tier in range(len(output.tiers)):
            position = self._position(tier, number)
            with scf.if_(b, arith.cmpi(b, "eq", position, self._before(tier, number))):
                output.store_coordinates(tier, position, at)
        value = filling.cast_element(b, self._total(number), self._new.element)
        memref.store(b, value, output.values, [output.locate(position, output.block, at)])

    def _close_segments(self, output: Appender, tier: int, counts: Sequence[Value]) -> None:
        b, zero, (located, listed) = self.b, arith.zero(self.b, index), output.tiers[tier]
        if not listed.start:
            return  # `finish_parts` closes the only one.

        def parent_of(number: Value) -> Value:
            above = self._position(tier - 1, number) if tier else zero
            return output.locate(above, located, self._listing.coordinates(number, located.stop))

        with on_grid(b, output.parents(tier, counts)) as parent:
            beyond = bisect(b, (zero, self._listing.count), parent_of, "ule", parent.index)
            segment = Span(parent.index, plus(b, parent.index, 1))
            output.level(listed.start).close(b, segment, self._before(tier, beyond))
