"""The sparse-counting-sort pass.

A conversion that changes the order of entries sorts them stably by one level of the result after
another, from the inside out. Levels that the source's order takes care of are skipped, so a
transpose takes one round. A round needs a counter for each coordinate: where a level is far longer
than the tensor has entries, the program takes the conversion as it was.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial, reduce

from sparse_opt.dialects import arith, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import Builder, Op, before
from sparse_opt.passes import Pass
from sparse_opt.storage import allocation, filling, reading, staging, widths
from sparse_opt.storage.arrays import plus, times
from sparse_opt.targets.cpu.passes.sparse_counting_sort.rounds import Sorter

_COUNTERS_PER_ENTRY = 16
_FREE_COUNTERS = 1024


@dataclass(frozen=True)
class SparseCountingSort(Pass, anchor="func.func"):
    """Convert between sparse tensors of different orders with counting sorts, in linear time."""

    def run(self, op: Op) -> None:
        for convert in op.find_all(st.ConvertOp):
            source, target = levels_of(convert.source), levels_of(convert.dest)
            is_covered = _is_plain(source) and _is_plain(target) and not widths.any_may_wrap(target)
            if is_covered and staging.needs_sort(convert):
                _rewrite(convert)


def _is_plain(levels: Levels) -> bool:
    return (
        levels.has_encoding
        and not (levels.is_all_dense or levels.batch_rank or levels.encoding.is_slice)
        and not levels.dim_to_lvl.symbol_count
        and not levels.lvl_types[-1].is_structured
    )


def _rewrite(op: st.ConvertOp) -> None:
    b, target = Builder(before(op), op.loc), levels_of(op.dest)
    dims = filling.dimension_sizes(b, op.source)
    allocation.check_whole_blocks(b, target, dims)
    sizes = [reading.level_size(b, target, level, dims) for level in range(target.lvl_rank)]
    sorter = Sorter(b, op.source, target, sizes)
    # The positions under a dense first level take as much memory as its counters do.
    counted = sizes[int(target.lvl_types[0].is_dense) : sorter.unsorted_rank]
    if not counted:
        op.dest.replace_uses(sorter.convert())
        op.erase()
        return
    entries = st.number_of_entries(b, op.source)
    limit = plus(b, times(b, entries, _COUNTERS_PER_ENTRY), _FREE_COUNTERS)
    longest = reduce(partial(arith.maxui, b), counted)
    branch = scf.if_(b, arith.cmpi(b, "ule", longest, limit), op.result_types)
    op.dest.replace_uses(branch.results[0])
    with branch.then():
        branch.yield_(sorter.convert())
    with branch.otherwise():
        branch.yield_(b.insert(op.detach()).dest)
