"""Entries in buckets, by their coordinate in one level: what a round of a counting sort makes.

ends          2 2 5      bucket 0 has two entries, bucket 1 none, bucket 2 three
coordinates   an array for each other level
values
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, math, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import Builder, Value, element_type, index
from sparse_opt.storage import arrays, filling
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.filling import Entries, EntryBody

_GROUP_BITS = 7
"""A processor keeps up with about 2 ** 7 groups that are appended to at once."""
_AHEAD = 16


def increment(b: Builder, counters: Value, key: Value) -> Value:
    """Gives what the counter was."""
    count = memref.load(b, counters, [key])
    memref.store(b, plus(b, count, 1), counters, [key])
    return arrays.zero_extend(b, count, index)


def _store_entry(
    b: Builder,
    lists: Sequence[Value],
    values: Value,
    place: Value,
    at: Sequence[Value],
    value: Value,
    ahead: int = 0,
) -> None:
    # Stores wait for their cache lines one after another; prefetches overlap.
    for array in (*lists, values):
        memref.prefetch(b, array, [plus(b, place, ahead)], write=True)
    for array, coordinate in zip(lists, at, strict=True):
        arrays.store_index(b, coordinate, array, place)
    memref.store(b, value, values, [place])


class Buckets:
    """Room for `total` entries of a `target`, whose levels have `sizes`. Methods build with `b`.

    `ends` must hold where each bucket starts, and holds where it ends once they are filled.
    """

    def __init__(
        self,
        b: Builder,
        target: Levels,
        sizes: Sequence[Value],
        level: int,
        ends: Value,
        total: Value,
    ) -> None:
        self.b, self.target, self.sizes, self.level, self.ends = b, target, sizes, level, ends
        room = plus(b, total, 1)
        self._wide_enough = levels_of(target.coo_type(ordered=True)).crd_type
        element = target.crd_type if self.are_rows else self._wide_enough
        self.coordinates = [arrays.new_array(b, element, room) for _ in sizes[1:]]
        self.values = arrays.new_array(b, target.element, room)

    @property
    def are_rows(self) -> bool:
        """Whether these are the arrays of the target, which has a dense and a compressed level."""
        first, *rest = self.target.lvl_types
        return self.level == 0 and first.is_dense and len(rest) == 1 and rest[0].is_compressed

    def fill(self, entries: Entries) -> None:
        b = self.b

        def move(at: Sequence[Value], value: Value, _: Sequence[Value]) -> Sequence[Value]:
            others = list(at)
            place = increment(b, self.ends, others.pop(self.level))
            _store_entry(b, self.coordinates, self.values, place, others, value)
            return ()

        entries((), move)

    def fill_in_two_steps(self, entries: Entries, total: Value) -> None:
        """For entries in no order: first into a few groups of buckets, to stay in the cache."""
        b, zero, size = self.b, arith.zero(self.b, index), self.sizes[self.level]
        bits = arith.subi(b, arith.index_constant(b, 64), math.ctlz(b, size))
        limit = arith.index_constant(b, _GROUP_BITS)
        shift = arith.subi(b, arith.maxui(b, bits, limit), limit)
        groups = plus(b, arith.shrui(b, size, shift), 1)
        starts = arrays.new_array(b, element_type(self.ends.type), groups)
        with scf.for_(b, zero, groups) as group:
            start = memref.load(b, self.ends, [arith.shli(b, group.index, shift)])
            memref.store(b, start, starts, [group.index])
        lists = [arrays.new_array(b, self._wide_enough, total) for _ in self.sizes]
        values = arrays.new_array(b, self.target.element, total)

        def move(at: Sequence[Value], value: Value, _: Sequence[Value]) -> Sequence[Value]:
            place = increment(b, starts, arith.shrui(b, at[self.level], shift))
            _store_entry(b, lists, values, place, at, value, ahead=_AHEAD)
            return ()

        def grouped(_: Sequence[Value], body: EntryBody) -> Sequence[Value]:
            with scf.for_(b, zero, total) as entry:
                at = [arrays.load_index(b, array, [entry.index]) for array in lists]
                body(at, memref.load(b, values, [entry.index]), ())
            return ()

        entries((), move)
        self.fill(grouped)
        for array in (starts, *lists, values):
            memref.dealloc(b, array)

    def entries(self, carry: Sequence[Value], body: EntryBody) -> Sequence[Value]:
        b, zero = self.b, arith.zero(self.b, index)
        with scf.for_(b, zero, self.sizes[self.level], carry=[zero, *carry]) as bucket:
            start, *carried = bucket.carried
            end = arrays.load_index(b, self.ends, [bucket.index])
            with scf.for_(b, start, end, carry=carried) as entry:
                at = [arrays.load_index(b, array, [entry.index]) for array in self.coordinates]
                at.insert(self.level, bucket.index)
                entry.yield_(*body(at, memref.load(b, self.values, [entry.index]), entry.carried))
            bucket.yield_(end, *entry.results)
        return bucket.results[1:]

    def free(self) -> None:
        for array in (*self.coordinates, self.values):
            memref.dealloc(self.b, array)

    def into_tensor(self, total: Value, *, sums: bool) -> Value:
        """For entries that are in order. With `sums`, equal coordinates become one entry."""
        if self.are_rows:
            parts = [self._positions(sums=sums), *self.coordinates, self.values]
            return st.adopt(self.b, parts, self.sizes, self.target.type)
        b, demapped = self.b, self.target.demapped_type
        fresh = filling.allocate_zeros(b, demapped, self.sizes, total)
        if sums:
            filled = filling.insert_summed(b, self.entries, demapped, fresh)
        else:
            (filled,) = self.entries([fresh], lambda at, x, to: [filling.insert(b, x, to[0], at)])
        finished = st.remap(b, filling.finish_insertions(b, filled), self.target.type)
        self.free()
        return finished

    def _positions(self, *, sums: bool) -> Value:
        b, zero = self.b, arith.zero(self.b, index)
        positions = arrays.new_array(b, self.target.pos_type, plus(b, self.sizes[0], 1))
        arrays.store_index(b, zero, positions, zero)
        with scf.for_(b, zero, self.sizes[0], carry=[zero, zero]) as row:
            start, kept = row.carried
            end = arrays.load_index(b, self.ends, [row.index])
            kept = self._sum_row(start, end, kept) if sums else end
            arrays.store_index(b, kept, positions, plus(b, row.index, 1))
            row.yield_(end, kept)
        return positions

    def _sum_row(self, start: Value, end: Value, kept: Value) -> Value:
        """Gives the new end of a row. Until the first duplicate, no entry needs to move."""
        b, (columns,) = self.b, self.coordinates
        has_moved = arith.cmpi(b, "ne", start, kept)
        with scf.for_(b, plus(b, start, 1), end, carry=[has_moved]) as loop:
            pair = (memref.load(b, columns, [at]) for at in (plus(b, loop.index, -1), loop.index))
            loop.yield_(arith.ori(b, loop.carried[0], arith.cmpi(b, "eq", *pair)))
        branch = scf.if_(b, loop.results[0], [index])
        with branch.then():
            branch.yield_(self._sum_runs(start, end, kept))
        with branch.otherwise():
            branch.yield_(end)
        return branch.results[0]

    def _sum_runs(self, start: Value, end: Value, kept: Value) -> Value:
        """Moves a row's entries to after the `kept` ones, each run as its sum."""
        b, (columns,) = self.b, self.coordinates
        before_row = [kept, arith.index_constant(b, -1), arith.zero(b, self.target.element)]
        with scf.for_(b, start, end, carry=before_row) as loop:
            kept, previous, total = loop.carried
            column = arrays.load_index(b, columns, [loop.index])
            value = memref.load(b, self.values, [loop.index])
            run = scf.if_(b, arith.cmpi(b, "ne", column, previous), [index, value.type])
            with run.then():
                run.yield_(plus(b, kept, 1), value)
            with run.otherwise():
                run.yield_(kept, filling.add(b, total, value))
            kept, total = run.results
            place = plus(b, kept, -1)
            arrays.store_index(b, column, columns, place)
            memref.store(b, total, self.values, [place])
            loop.yield_(kept, column, total)
        return loop.results[0]
