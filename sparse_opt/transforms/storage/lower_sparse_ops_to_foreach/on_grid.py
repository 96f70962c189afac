"""Lowers convert and concatenate for the threads of a GPU."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, repeat

from sparse_opt.dialects import arith
from sparse_opt.dialects.sparse_tensor import ConcatenateOp, ConvertOp
from sparse_opt.formats import levels_of
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.storage import bulk, filling, staging
from sparse_opt.storage.sinks import Manner
from sparse_opt.transforms.storage.lower_sparse_ops_to_foreach.copies import (
    joined_sizes,
    only_widths_differ,
    shifted,
)


@pattern(ConvertOp)
def convert(op: ConvertOp, b: Rewriter, manner: Manner) -> Outcome:
    old, new = levels_of(op.source), levels_of(op.dest)
    if (new.batch_rank or not bulk.can_fill(new)) and only_widths_differ(old, new):
        return NoMatch("the arrays can be converted one by one, which later passes do")
    bulk.check_fillable(op)
    filling.require_numbers(op)
    return b.replace(op, bulk.convert(b, op, widens=manner.widens))


@pattern(ConcatenateOp)
def concatenate(op: ConcatenateOp, b: Rewriter, manner: Manner) -> Outcome:
    joined, along = levels_of(op.joined), op.dimension.value
    bulk.check_fillable(op)
    filling.require_numbers(op)
    lengths = (levels_of(part).dim_shape[along] for part in op.inputs[:-1])
    offsets = arith.index_constants(b, [*accumulate(lengths, initial=0)])
    moves = (partial(shifted, b, along, offset) for offset in offsets)
    parts = [*map(bulk.Source, op.inputs, moves, repeat(joined.is_all_dense))]
    sizes, unsorted = joined_sizes(b, op), joined.lvl_rank if staging.needs_sort(op) else 0
    copy = bulk.copy_entries(b, parts, joined, sizes, unsorted=unsorted, widens=manner.widens)
    return b.replace(op, copy)
