"""Copies all entries into a new tensor at once, with the threads of a grid.

The entries are listed, sorted by the levels that are not in order yet, and packed. Each step takes
a thread for each entry, so that the lengths of the rows do not matter.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.formats.tiers import tiers_of
from sparse_opt.ir import Builder, Op, Value, error
from sparse_opt.storage import allocation, filling, staging
from sparse_opt.storage.bulk import arraywise, packing
from sparse_opt.storage.bulk.listing import Source, SourceListing, for_each_entry
from sparse_opt.storage.sorting.known_order import unsorted_rank

__all__ = ["Source", "can_fill", "check_fillable", "convert", "copy_entries"]


def can_fill(new: Levels) -> bool:
    if new.batch_rank or new.encoding.is_slice or new.dim_to_lvl.symbol_count:
        return False
    is_full = new.is_all_dense or new.lvl_types[-1].is_padded
    return is_full or bool(tiers_of(packing.packed(new).lvl_types))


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
    elif sorts and not repeats and tiers_of(new.lvl_types):
        unsorted = unsorted_rank(old, new)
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
    if new.lvl_types and new.lvl_types[-1].is_padded:
        plain = levels_of(new.with_encoding(None))
        dense = copy_entries(b, sources, plain, sizes, unsorted=0, widens=widens)
        return arraywise.in_groups(b, dense, new, allocation.level_sizes(b, new, sizes))
    lvl_sizes = allocation.level_sizes(b, new, sizes)
    repeating = [source.tensor for source in sources if staging.may_repeat(source.tensor)]
    if new.is_all_dense and not repeating:
        full = packing.Full(b, new, lvl_sizes)
        for source in sources:
            for_each_entry(b, source, new, full.store)
        return full.finish()
    if new.is_all_dense:
        is_ordered = all(levels_of(tensor).is_all_ordered for tensor in repeating)
        unsorted = 0 if is_ordered else new.lvl_rank
    is_staging_list = staging.takes_any_order(new) and not (new.is_all_dense or unsorted)
    sums = bool(repeating) and new.lvl_types[-1].unique and not is_staging_list
    listing = SourceListing(b, sources, new)
    listing.sort(lvl_sizes[:unsorted])
    result = packing.Packer(listing, new, lvl_sizes, sums=sums, widens=widens).tensor()
    listing.free()
    return result
