"""Copies all entries into a new tensor at once, with the threads of a grid.

The entries are listed, sorted by the levels that are not in order yet, and packed. Each step takes
a thread for each entry, so that the lengths of the rows do not matter. Only loose and batch levels
are listed row by row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from sparse_opt.dialects import arith
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.formats.tiers import all_tiers, tiers_of
from sparse_opt.ir import Builder, Op, Value, error, index
from sparse_opt.storage import allocation, filling, staging
from sparse_opt.storage.bulk import arraywise, stand_ins, supplies
from sparse_opt.storage.bulk.packing import Full
from sparse_opt.storage.bulk.sink import GridSink
from sparse_opt.storage.bulk.supplies import Coordinates
from sparse_opt.storage.grid import on_grid
from sparse_opt.storage.sorting.known_order import unsorted_rank


class Source(NamedTuple):
    tensor: Value
    move: Callable[[Coordinates], Coordinates] = list
    """From its dimensions to those of the new tensor."""
    keeps_zeros: bool = True


def can_fill(new: Levels) -> bool:
    if new.encoding.is_slice or new.dim_to_lvl.symbol_count:
        return False
    built = stand_ins.for_levels(new)
    return built.is_all_dense or bool(all_tiers(built.lvl_types))


def check_fillable(op: Op) -> None:
    if not can_fill(levels_of(op.result)):
        raise error(
            f"a GPU cannot fill a new {op.result.type}, whose levels take one entry after "
            "another; use dense, compressed or COO levels for the result",
            op.loc,
        )


def convert(b: Builder, op: st.ConvertOp, *, widens: bool) -> Value:
    source, old, new = op.source, levels_of(op.source), levels_of(op.dest)
    repeats, sorts = staging.may_repeat(source), staging.needs_sort(op)
    if old.has_encoding and old.encoding is new.encoding and not repeats:
        return arraywise.cast_values(b, source, new)
    unsorted = new.lvl_rank if sorts else 0
    if staging.is_sparse_constant(source):
        unsorted = 0 if new.is_identity else new.lvl_rank
    elif sorts and not repeats and tiers_of((built := stand_ins.for_levels(new)).lvl_types):
        unsorted = unsorted_rank(old, built)
    keeps_zeros = old.has_encoding or staging.is_sparse_constant(source) or new.is_all_dense
    sizes, sources = filling.dimension_sizes(b, source), [Source(source, keeps_zeros=keeps_zeros)]
    return copy_entries(b, sources, new, sizes, unsorted=unsorted, widens=widens)


def copy_entries(
    b: Builder,
    sources: Sequence[Source],
    new: Levels,
    sizes: Sequence[Value],
    *,
    unsorted: int,
    widens: bool,
) -> Value:
    """`sizes` are those of the dimensions. Entries are sorted by the first `unsorted` levels."""
    built = stand_ins.for_levels(new)
    repeating = [source.tensor for source in sources if staging.may_repeat(source.tensor)]
    if built.is_all_dense and not repeating:
        full = Full(b, built, allocation.level_sizes(b, built, sizes))
        for source in sources:
            _scatter(b, source, built, full)
        return stand_ins.replace(b, full.finish(), new, sizes)
    if built.is_all_dense:
        unsorted = 0 if all(map(staging.is_sorted, repeating)) else built.lvl_rank
    is_staging_list = staging.takes_any_order(built) and not (built.is_all_dense or unsorted)
    sums = bool(repeating) and built.lvl_types[-1].unique and not is_staging_list
    # Repeats add up before they are cast.
    element, *others = dict.fromkeys(levels_of(source.tensor).element for source in sources)
    sink = GridSink(b, new.type, sizes, unsorted=unsorted, element=None if others else element)

    def place(source: Source, at: Coordinates, value: Value) -> None:
        (sink.insert if source.keeps_zeros else sink.insert_nonzero)(source.move(at), value)

    sink.take_all([supplies.of_tensor(sink, s.tensor, partial(place, s)) for s in sources])
    return sink.finish(sums=sums, widens=widens)


def _scatter(b: Builder, source: Source, new: Levels, full: Full) -> None:
    def store(at: Coordinates, value: Value) -> None:
        full.store(st.crd_translate(b, source.move(at), st.DIM_TO_LVL, new.encoding), value)

    threads, give = supplies.of_tensor(full, source.tensor, store)
    if threads is None:
        give(arith.zero(b, index))
    else:
        with on_grid(b, threads) as thread:
            give(thread.index)
