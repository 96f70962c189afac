"""Lowers convert and concatenate, which copy entries into a new tensor."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.dialects import arith, sparse_tensor
from sparse_opt.dialects.sparse_tensor import ConcatenateOp, ConvertOp
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import AffineMap, Builder, Value
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.storage import filling, staging


def _only_widths_differ(source: Levels, target: Levels) -> bool:
    old, new = (levels.encoding.replace(pos_width=0, crd_width=0) for levels in (source, target))
    return source.has_encoding and target.has_encoding and old is new


def _shifted(b: Builder, coordinates: Sequence[Value], shift: tuple[int, Value]) -> list[Value]:
    along, offset = shift
    return [arith.addi(b, at, offset) if dim == along else at for dim, at in enumerate(coordinates)]


def copy_entries(
    b: Builder,
    source: Value,
    target: Value,
    *,
    nonzeros_only: bool,
    shift: tuple[int, Value] | None = None,
    order: AffineMap | None = None,
) -> Value:
    """Inserts the entries of `source`; `shift` is a dimension and an offset to add to it."""

    def copy(coordinates: Sequence[Value], value: Value, carried: Sequence[Value]) -> list[Value]:
        at = _shifted(b, coordinates, shift) if shift else coordinates
        if nonzeros_only:
            return [filling.insert_if(b, arith.is_nonzero(b, value), value, carried[0], at)]
        return [filling.insert(b, value, carried[0], at)]

    return filling.for_each_entry(b, source, [target], copy, order)[0]


@pattern(ConvertOp)
def convert(op: ConvertOp, rewriter: Rewriter) -> Outcome:
    if staging.needs_sort(op):
        return staging.replace_with_stages(op, rewriter)
    if _only_widths_differ(levels_of(op.source), levels_of(op.dest)):
        return NoMatch("the arrays can be converted one by one, which later passes do")
    return insert_directly(op, rewriter)


def insert_directly(op: ConvertOp, rewriter: Rewriter) -> Outcome:
    """For a conversion that needs no sort."""
    source, old, new = op.source, levels_of(op.source), levels_of(op.dest)
    if not (old.has_encoding and new.has_encoding) or staging.may_repeat(source):
        filling.require_numbers(op)
    fresh = filling.allocate_zeros(rewriter, new.type, filling.dimension_sizes(rewriter, source))
    repeats = staging.may_repeat(source)
    if new.lvl_types and new.lvl_types[-1].is_padded:
        if old.has_encoding:
            source = sparse_tensor.convert(rewriter, source, old.with_encoding(None))
        filled = filling.insert_groups(rewriter, source, fresh)
    elif repeats and not new.has_encoding:
        filled = filling.add_entries(
            rewriter, partial(filling.for_each_entry, rewriter, source), fresh
        )
    elif repeats and _sums_runs(old, new):
        filled = filling.insert_summing_runs(rewriter, source, fresh)
    else:
        constant = staging.is_sparse_constant(source)
        order = new.dim_to_lvl if constant and new.is_permutation and not new.is_identity else None
        nonzeros_only = not (old.has_encoding or constant)
        filled = copy_entries(rewriter, source, fresh, nonzeros_only=nonzeros_only, order=order)
    return rewriter.replace(op, filling.finish_insertions(rewriter, filled))


def _sums_runs(source: Levels, target: Levels) -> bool:
    """Whether repeated entries come together, and are to be stored as one."""
    is_staging_list = staging.takes_any_order(target) and not target.is_all_dense
    return source.is_all_ordered and target.lvl_types[-1].unique and not is_staging_list


@pattern(ConcatenateOp)
def concatenate(op: ConcatenateOp, rewriter: Rewriter) -> Outcome:
    filling.require_numbers(op)
    joined, along = levels_of(op.joined), op.dimension.value
    if joined.lvl_types[-1].is_padded:
        dense = sparse_tensor.concatenate(rewriter, op.inputs, along, joined.with_encoding(None))
        return rewriter.replace(op, sparse_tensor.convert(rewriter, dense, joined.type))
    if staging.needs_sort(op):
        return staging.replace_with_stages(op, rewriter)
    lengths = [levels_of(part).dim_shape[along] for part in op.inputs]
    sizes = filling.dimension_sizes(rewriter, op.inputs[0])
    sizes[along] = arith.index_constant(rewriter, sum(lengths))
    filled = filling.allocate_zeros(rewriter, joined.type, sizes)
    offset = arith.index_constant(rewriter, 0)
    for part, length in zip(op.inputs, lengths, strict=True):
        filled = _append(rewriter, part, filled, (along, offset))
        offset = arith.addi(rewriter, offset, arith.index_constant(rewriter, length))
    return rewriter.replace(op, filling.finish_insertions(rewriter, filled))


def _append(b: Builder, part: Value, target: Value, shift: tuple[int, Value]) -> Value:
    """Inserts one operand of a concatenation, and sums the entries that it repeats."""
    old, new = levels_of(part), levels_of(target)
    if staging.may_repeat(part):
        entries = filling.moved_entries(b, part, lambda at: _shifted(b, at, shift))
        if not new.has_encoding:
            return filling.add_entries(b, entries, target)
        if _sums_runs(old, new):
            return filling.insert_summed(b, entries, old.type, target)
    return copy_entries(b, part, target, nonzeros_only=not new.is_all_dense, shift=shift)
