"""Counts the entries of a tensor, and takes them through the rounds of a counting sort."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import Builder, Type, Value, i32, index
from sparse_opt.storage import arrays, filling, staging
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.filling import EntryBody
from sparse_opt.targets.cpu.passes.sparse_counting_sort.buckets import Buckets, increment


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
        self._sums = staging.may_repeat(source) and target.lvl_types[-1].unique
        # Narrow counters fit the cache better, and the source's positions prove that they do.
        is_narrow = 0 < levels.encoding.pos_width <= i32.width and not any(
            lvl_type.is_dense or lvl_type.is_loose_compressed for lvl_type in levels.lvl_types[1:]
        )
        self._counter: Type = i32 if is_narrow else index

    def convert(self) -> Value:
        b, sizes = self.b, self.sizes[: self.unsorted_rank]
        starts = [arrays.zeros(b, self._counter, plus(b, size, 1)) for size in sizes]
        needs_inner_rounds = self._count(starts)
        total, *_ = [arrays.counts_to_starts(b, *pair) for pair in zip(starts, sizes, strict=True)]
        result = Buckets(b, self.target, self.sizes, 0, starts[0], total)
        if needs_inner_rounds:
            branch = scf.if_(b, needs_inner_rounds, with_else=True)
            with branch.then():
                self._run_rounds(starts, total, result)
            with branch.otherwise():
                result.fill(self._source_entries)
        else:
            self._run_rounds(starts, total, result)
        finished = result.into_tensor(total, sums=self._sums)
        for array in starts:
            memref.dealloc(b, array)
        return finished

    def _run_rounds(self, starts: Sequence[Value], total: Value, result: Buckets) -> None:
        previous = None
        for level in reversed(range(len(starts))):
            buckets = (
                Buckets(self.b, self.target, self.sizes, level, starts[level], total)
                if level
                else result
            )
            if previous is None and level:
                buckets.fill_in_two_steps(self._source_entries, total)
            else:
                buckets.fill(previous.entries if previous else self._source_entries)
            if previous:
                previous.free()
            previous = buckets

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

    def _count(self, counters: Sequence[Value]) -> Value | None:
        """Counts the entries at each coordinate.

        An unordered source is often in order all the same, by all levels or by all but the first.
        For such a source, gives whether it is in neither, so that the first level will not do.
        """
        b = self.b
        watches = len(counters) > 1 and not levels_of(self.source).is_all_ordered

        def count(at: Sequence[Value], _: Value, carried: Sequence[Value]) -> Sequence[Value]:
            for array, key in zip(counters, at, strict=False):
                increment(b, array, key)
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
