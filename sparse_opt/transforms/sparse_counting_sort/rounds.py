"""The rounds of a counting sort, and the tensor that they end in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import Builder, Type, Value, element_type, i32, index
from sparse_opt.storage import arrays, filling, staging
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.filling import Entries, EntryBody


class Columns(NamedTuple):
    """A list of entries. A level whose coordinates are not kept has None."""

    coordinates: list[Value | None]
    values: Value


def _unsorted_rank(source: Levels, target: Levels) -> int:
    """How many levels to sort by, so that the order of the source settles the others."""
    if not (source.is_all_ordered and source.is_permutation and target.is_permutation):
        return target.lvl_rank
    old, new = ([side.dim_of(n) for n in range(side.lvl_rank)] for side in (source, target))
    return next(n for n in range(1, len(new) + 1) if [d for d in old if d in new[n:]] == new[n:])


class Sorter:
    """Builds, with `b`, the conversion of `source` to a `target` whose levels have `sizes`."""

    def __init__(self, b: Builder, source: Value, target: Levels, sizes: Sequence[Value]) -> None:
        self.b, self.source, self.target, self.sizes = b, source, target, sizes
        levels = levels_of(source)
        self.unsorted_rank = _unsorted_rank(levels, target)
        self._sums = staging.may_repeat(source)
        first, *rest = target.lvl_types
        self._has_rows = first.is_dense and len(rest) == 1 and rest[0].is_compressed
        # Narrow counters fit the cache better, and the source's positions prove that they do.
        is_narrow = 0 < levels.encoding.pos_width <= i32.width and not any(
            lvl_type.is_dense or lvl_type.is_loose_compressed for lvl_type in levels.lvl_types[1:]
        )
        self._counter: Type = i32 if is_narrow else index
        self._coordinate = levels_of(target.coo_type(ordered=True)).crd_type

    def convert(self) -> Value:
        b = self.b
        keys = range(self.unsorted_rank)
        starts = [arrays.zeros(b, self._counter, plus(b, self.sizes[n], 1)) for n in keys]
        needs_inner_rounds = self._count(starts)
        total, *_ = [arrays.counts_to_starts(b, starts[n], self.sizes[n]) for n in keys]
        result = self._new_columns(total, first_level=int(self._has_rows))
        if needs_inner_rounds:
            branch = scf.if_(b, needs_inner_rounds, with_else=True)
            with branch.then():
                self._run_rounds(starts, total, result)
            with branch.otherwise():
                self._run_rounds(starts[:1], total, result)
        else:
            self._run_rounds(starts, total, result)
        finished = (
            self._as_rows(result, starts[0]) if self._has_rows else self._insert(result, total)
        )
        for array in starts:
            memref.dealloc(b, array)
        return finished

    def _source_entries(self, carry: Sequence[Value], body: EntryBody) -> Sequence[Value]:
        b, levels = self.b, levels_of(self.source)

        def by_levels(
            dims: Sequence[Value], value: Value, carried: Sequence[Value]
        ) -> Sequence[Value]:
            at = st.crd_translate(b, dims, st.DIM_TO_LVL, self.target.encoding)
            return body(at, filling.cast_element(b, value, self.target.element), carried)

        if not (levels.lvl_types[0].is_compressed and levels.is_coo(unique=False)):
            return filling.for_each_entry(b, self.source, carry, by_levels)
        # A foreach would look for runs of equal coordinates.
        stored = st.demap(b, self.source)
        lists = [st.coordinates(b, stored, level) for level in range(levels.lvl_rank)]
        values, positions = st.values(b, stored), st.positions(b, stored, 0)
        lo, hi = (arrays.load_index(b, positions, [arith.index_constant(b, n)]) for n in (0, 1))
        with scf.for_(b, lo, hi, carry=carry) as loop:
            at = [arrays.load_index(b, array, [loop.index]) for array in lists]
            dims = st.crd_translate(b, at, st.LVL_TO_DIM, levels.encoding)
            loop.yield_(*by_levels(dims, memref.load(b, values, [loop.index]), loop.carried))
        return loop.results

    def _entries_of(self, columns: Columns, total: Value) -> Entries:
        b = self.b

        def loop_over(carry: Sequence[Value], body: EntryBody) -> Sequence[Value]:
            with scf.for_(b, arith.zero(b, index), total, carry=carry) as loop:
                at = [
                    arrays.load_index(b, array, [loop.index])
                    for array in columns.coordinates
                    if array
                ]
                loop.yield_(*body(at, memref.load(b, columns.values, [loop.index]), loop.carried))
            return loop.results

        return loop_over

    def _take_place(self, counters: Value, key: Value) -> Value:
        place = memref.load(self.b, counters, [key])
        memref.store(self.b, plus(self.b, place, 1), counters, [key])
        return arrays.zero_extend(self.b, place, index)

    def _count(self, counters: Sequence[Value]) -> Value | None:
        """Counts the entries at each coordinate.

        An unordered source is often in order all the same, by all levels or by all but the first.
        For such a source, gives whether it is in neither, so that the first level will not do.
        """
        b = self.b
        watches = len(counters) > 1 and not levels_of(self.source).is_all_ordered

        def count(at: Sequence[Value], _: Value, carried: Sequence[Value]) -> Sequence[Value]:
            for array, key in zip(counters, at, strict=False):
                self._take_place(array, key)
            if not watches:
                return ()
            whole, inner, *previous = carried
            falls = [arith.bool_constant(b, False)]
            for new, old in zip(at[::-1], previous[::-1], strict=True):
                ties = arith.andi(b, arith.cmpi(b, "eq", new, old), falls[-1])
                falls.append(arith.ori(b, arith.cmpi(b, "ult", new, old), ties))
            return [arith.ori(b, whole, falls[-1]), arith.ori(b, inner, falls[-2]), *at]

        if not watches:
            self._source_entries((), count)
            return None
        no, origin = arith.bool_constant(b, False), [arith.zero(b, index)] * len(self.sizes)
        whole, inner, *_ = self._source_entries([no, no, *origin], count)
        return arith.andi(b, whole, inner)

    def _new_columns(self, total: Value, first_level: int = 0) -> Columns:
        b, room = self.b, plus(self.b, total, 1)
        element = self.target.crd_type if first_level else self._coordinate
        kept = [arrays.new_array(b, element, room) for _ in self.sizes[first_level:]]
        return Columns(
            [*[None] * first_level, *kept], arrays.new_array(b, self.target.element, room)
        )

    def _free(self, columns: Columns) -> None:
        for array in filter(None, (*columns.coordinates, columns.values)):
            memref.dealloc(self.b, array)

    def _run_rounds(self, starts: Sequence[Value], total: Value, result: Columns) -> None:
        """Sorts by the levels of `starts`, each of which then holds where its coordinates end."""
        entries: Entries = self._source_entries
        previous = None
        for level in reversed(range(len(starts))):
            columns = self._new_columns(total) if level else result
            self._distribute(entries, level, starts[level], columns)
            if previous:
                self._free(previous)
            entries, previous = self._entries_of(columns, total), columns

    def _distribute(self, entries: Entries, level: int, starts: Value, into: Columns) -> None:
        def move(at: Sequence[Value], value: Value, _: Sequence[Value]) -> Sequence[Value]:
            place = self._take_place(starts, at[level])
            for array, coordinate in zip(into.coordinates, at, strict=True):
                if array:
                    arrays.store_index(self.b, coordinate, array, place)
            memref.store(self.b, value, into.values, [place])
            return ()

        entries((), move)

    def _as_rows(self, columns: Columns, ends: Value) -> Value:
        """For a dense and a compressed level, the sorted columns are the tensor's own arrays."""
        b, zero, (_, coordinates) = self.b, arith.zero(self.b, index), columns.coordinates
        assert coordinates is not None
        positions = arrays.new_array(b, self.target.pos_type, plus(b, self.sizes[0], 1))
        arrays.store_index(b, zero, positions, zero)
        with scf.for_(b, zero, self.sizes[0], carry=[zero, zero]) as row:
            start, kept = row.carried
            end = arrays.load_index(b, ends, [row.index])
            sums = self._sums and self.target.lvl_types[-1].unique
            kept = self._sum_runs(coordinates, columns.values, start, end, kept) if sums else end
            arrays.store_index(b, kept, positions, plus(b, row.index, 1))
            row.yield_(end, kept)
        return st.adopt(b, [positions, coordinates, columns.values], self.sizes, self.target.type)

    def _sum_runs(
        self, coordinates: Value, values: Value, start: Value, end: Value, kept: Value
    ) -> Value:
        """Moves a row's entries to after the `kept` ones, each run as its sum. Gives their end."""
        b = self.b
        before_row = [kept, arith.index_constant(b, -1), arith.zero(b, element_type(values.type))]
        with scf.for_(b, start, end, carry=before_row) as loop:
            kept, previous, total = loop.carried
            coordinate = arrays.load_index(b, coordinates, [loop.index])
            value = memref.load(b, values, [loop.index])
            is_new = arith.cmpi(b, "ne", coordinate, previous)
            run = scf.if_(b, is_new, [index, value.type])
            with run.then():
                run.yield_(plus(b, kept, 1), value)
            with run.otherwise():
                run.yield_(kept, filling.add(b, total, value))
            kept, total = run.results
            place = plus(b, kept, -1)
            arrays.store_index(b, coordinate, coordinates, place)
            memref.store(b, total, values, [place])
            loop.yield_(kept, coordinate, total)
        return loop.results[0]

    def _insert(self, columns: Columns, total: Value) -> Value:
        """Any other tensor takes the sorted entries one by one."""
        b, demapped = self.b, levels_of(self.target.demapped_type)
        fresh = filling.allocate_zeros(b, demapped.type, self.sizes, total)
        entries = self._entries_of(columns, total)
        if self._sums and demapped.lvl_types[-1].unique:
            filled = filling.insert_summed(b, entries, demapped.type, fresh)
        else:
            (filled,) = entries([fresh], lambda at, v, into: [filling.insert(b, v, into[0], at)])
        finished = st.remap(b, filling.finish_insertions(b, filled), self.target.type)
        self._free(columns)
        return finished
