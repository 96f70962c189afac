"""The sparse-counting-sort pass.

A conversion sorts its entries stably by one level of the result after another, from the inside out,
and then appends them. Levels that the source's order takes care of are skipped, so a transpose
takes one round, and CSR to COO none. A round needs a counter for each coordinate: where a level is
far longer than the tensor has entries, the program takes the conversion as it was.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

from sparse_opt.dialects import arith, bufferization, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.formats.tiers import tiers_of
from sparse_opt.ir import Builder, Op, Value, before
from sparse_opt.passes import Pass, option
from sparse_opt.storage import allocation, filling, staging, widths
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.sorting.known_order import unsorted_rank
from sparse_opt.targets import Target, target_option
from sparse_opt.targets.cpu.passes.sparse_counting_sort.assembler import Assembler
from sparse_opt.targets.cpu.passes.sparse_counting_sort.rounds import Sorter
from sparse_opt.targets.cpu.passes.sparse_counting_sort.stored import Stored
from sparse_opt.targets.cpu.passes.sparse_counting_sort.tasks import Tasks

_COUNTERS_PER_ENTRY = 16
_FREE_COUNTERS = 1024


@dataclass(frozen=True)
class SparseCountingSort(Pass, anchor="func.func"):
    """Convert between sparse formats in linear time, with counting sorts and on threads."""

    grain: int = option(30_000, "The fewest entries that are worth a thread.", minimum=1)
    target: Target = target_option()

    def run(self, op: Op) -> None:
        # From the last to the first, since each looks at the conversions that lead to it.
        for convert in reversed(op.find_all(st.ConvertOp)):
            old, new = levels_of(convert.source), levels_of(convert.dest)
            if not (_is_plain(old) and _is_plain(new)) or widths.any_may_wrap(new):
                continue
            sums = staging.may_repeat(convert.source) and new.lvl_types[-1].unique
            if staging.needs_sort(convert) or _is_plain_copy(old, new, sums=sums):
                self._rewrite(convert, sums=sums)

    def _rewrite(self, op: st.ConvertOp, *, sums: bool) -> None:
        b, new = Builder(before(op), op.loc), levels_of(op.dest)
        if sums or not new.lvl_types[-1].is_sparse:
            filling.require_numbers(op)
        sizes = allocation.level_sizes(b, new, filling.dimension_sizes(b, op.source))
        entries = st.number_of_entries(b, op.source)
        if not tiers_of(new.lvl_types):
            new = levels_of(new.coo_type(ordered=True))
        rounds = unsorted_rank(levels_of(op.source), new) if staging.needs_sort(op) else 0

        def convert() -> Value:
            tasks = Tasks(b, self.target, entries, self.grain, sizes[:rounds])
            source = Stored.of(b, op.source, new)
            assembler = Assembler(tasks, new, sizes, sums=sums)
            if rounds:
                sorter = Sorter(assembler, levels_of(op.source), entries)
                result = sorter.convert(source, rounds)
            else:
                result = assembler.build(source)
            if result.type is op.dest.type:
                return result
            inserted = st.convert(b, result, op.dest.type)
            bufferization.dealloc_tensor(b, result)
            return inserted

        # The positions under a full first level take as much memory as its counters do.
        counted = sizes[int(not new.lvl_types[0].is_sparse) : rounds]
        if not counted:
            op.dest.replace_uses(convert())
            op.erase()
            return
        limit = plus(b, times(b, entries, _COUNTERS_PER_ENTRY), _FREE_COUNTERS)
        longest = reduce(partial(arith.maxui, b), counted)
        branch = scf.if_(b, arith.cmpi(b, "ule", longest, limit), op.result_types)
        op.dest.replace_uses(branch.results[0])
        with branch.then():
            branch.yield_(convert())
        with branch.otherwise():
            branch.yield_(b.insert(op.detach()).dest)


def _is_plain(levels: Levels) -> bool:
    return (
        levels.has_encoding
        and not (levels.is_all_dense or levels.batch_rank or levels.encoding.is_slice)
        and not levels.dim_to_lvl.symbol_count
        and all(type.is_packed or type.has_positions for type in levels.lvl_types)
    )


def _is_plain_copy(old: Levels, new: Levels, *, sums: bool) -> bool:
    """Whether the entries can be appended as they come. Repeats add up before they are cast."""
    return (
        old.dim_to_lvl is new.dim_to_lvl
        and old.lvl_types != new.lvl_types
        and old.is_all_ordered
        and bool(tiers_of(new.lvl_types))
        and not staging.takes_any_order(new)
        and not (sums and old.element is not new.element)
    )
