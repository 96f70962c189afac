"""Lowers convert and concatenate, which copy entries into a new tensor."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.dialects import arith, sparse_tensor
from sparse_opt.dialects.sparse_tensor import ConcatenateOp, ConvertOp
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import Builder, Value
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.storage import filling, staging
from sparse_opt.storage.sinks import InsertingSink, Manner, Sink, sink_for


def only_widths_differ(source: Levels, target: Levels) -> bool:
    old, new = (levels.encoding.replace(pos_width=0, crd_width=0) for levels in (source, target))
    return source.has_encoding and target.has_encoding and old is new


def shifted(b: Builder, along: int, offset: Value, coordinates: Sequence[Value]) -> list[Value]:
    return [arith.addi(b, at, offset) if dim == along else at for dim, at in enumerate(coordinates)]


@pattern(ConvertOp)
def convert(op: ConvertOp, rewriter: Rewriter, manner: Manner) -> Outcome:
    if staging.needs_sort(op):
        return staging.replace_with_stages(op, rewriter, widens=manner.widens)
    if only_widths_differ(levels_of(op.source), levels_of(op.dest)):
        return NoMatch("the arrays can be converted one by one, which later passes do")
    return insert_directly(op, rewriter, manner)


def insert_directly(op: ConvertOp, b: Rewriter, manner: Manner) -> Outcome:
    """For a conversion that needs no sort."""
    source, old, new = op.source, levels_of(op.source), levels_of(op.dest)
    if not (old.has_encoding and new.has_encoding) or staging.may_repeat(source):
        filling.require_numbers(op)
    sink = sink_for(
        b, new.type, filling.dimension_sizes(b, source), [source], appends=manner.appends
    )
    if new.lvl_types and new.lvl_types[-1].is_padded:
        if old.has_encoding:
            source = sparse_tensor.convert(b, source, old.with_encoding(None))
        sink.state = [filling.insert_groups(b, source, sink.state[0])]
    elif not _take_repeats(sink, source, filling.entries_of(b, source), manner):
        constant = staging.is_sparse_constant(source)
        order = new.dim_to_lvl if constant and new.is_permutation and not new.is_identity else None
        place = sink.insert if old.has_encoding or constant else sink.insert_nonzero
        sink.take(filling.entries_of(b, source, order), place)
    return b.replace(op, sink.finish())


def _take_repeats(sink: Sink, source: Value, entries: filling.Entries, manner: Manner) -> bool:
    """Takes the entries if they have to be summed, and tells whether it did."""
    old, new = levels_of(source), levels_of(sink.type)
    if not staging.may_repeat(source):
        return False
    if isinstance(sink, InsertingSink) and not new.has_encoding:
        sink.take_added(entries, widens=manner.widens)
    elif _sums_runs(old, new):
        sink.take_summed(entries, old.type, widens=manner.widens)
    else:
        return False
    return True


def _sums_runs(source: Levels, target: Levels) -> bool:
    """Whether repeated entries come together, and are to be stored as one."""
    is_staging_list = staging.takes_any_order(target) and not target.is_all_dense
    return source.is_all_ordered and target.lvl_types[-1].unique and not is_staging_list


def joined_sizes(b: Builder, op: ConcatenateOp) -> list[Value]:
    sizes, along = filling.dimension_sizes(b, op.inputs[0]), op.dimension.value
    length = sum(levels_of(part).dim_shape[along] for part in op.inputs)
    return [*sizes[:along], arith.index_constant(b, length), *sizes[along + 1 :]]


@pattern(ConcatenateOp)
def concatenate(op: ConcatenateOp, rewriter: Rewriter, manner: Manner) -> Outcome:
    filling.require_numbers(op)
    joined, along = levels_of(op.joined), op.dimension.value
    if joined.lvl_types[-1].is_padded:
        dense = sparse_tensor.concatenate(rewriter, op.inputs, along, joined.with_encoding(None))
        return rewriter.replace(op, sparse_tensor.convert(rewriter, dense, joined.type))
    if staging.needs_sort(op):
        return staging.replace_with_stages(op, rewriter, widens=manner.widens)
    lengths = [levels_of(part).dim_shape[along] for part in op.inputs]
    sizes = joined_sizes(rewriter, op)
    sink = sink_for(rewriter, joined.type, sizes, op.inputs, appends=manner.appends)
    offset = arith.index_constant(rewriter, 0)
    for part, length in zip(op.inputs, lengths, strict=True):
        entries = filling.moved_entries(rewriter, part, partial(shifted, rewriter, along, offset))
        if not _take_repeats(sink, part, entries, manner):
            sink.take(entries, sink.insert if joined.is_all_dense else sink.insert_nonzero)
        offset = arith.addi(rewriter, offset, arith.index_constant(rewriter, length))
    return rewriter.replace(op, sink.finish())
