"""Lowers tensor.expand_shape, collapse_shape and reshape where a side is sparse."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, bufferization, sparse_tensor, tensor
from sparse_opt.formats import Levels, is_sparse, levels_of
from sparse_opt.ir import DYNAMIC, Builder, Op, TensorType, Value, index
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.storage import filling, staging
from sparse_opt.storage.sinks import Manner, sink_for

Values = Sequence[Value]
Groups = Sequence[Sequence[int]]


def _product(b: Builder, sizes: Values) -> Value:
    return reduce(partial(arith.muli, b), sizes, arith.index_constant(b, 1))


def _collapse(b: Builder, coordinates: Values, sizes: Values, groups: Groups) -> list[Value]:
    collapsed = []
    for group in groups:
        stride, total = _product(b, [sizes[dim] for dim in group]), None
        for dim in group:
            stride = arith.divui(b, stride, sizes[dim])
            term = arith.muli(b, coordinates[dim], stride)
            total = arith.addi(b, total, term) if total else term
        collapsed.append(total or arith.index_constant(b, 0))
    return collapsed


def _expand(b: Builder, coordinates: Values, sizes: Values, groups: Groups) -> list[Value]:
    expanded = []
    for rest, group in zip(coordinates, groups, strict=True):
        stride = _product(b, [sizes[dim] for dim in group])
        for dim in group:
            stride = arith.divui(b, stride, sizes[dim])
            expanded.append(arith.divui(b, rest, stride))
            rest = arith.remui(b, rest, stride)
    return expanded


def _move_entries(
    op: Op, b: Rewriter, manner: Manner, sizes: Values, move: Callable[[Values], Values]
) -> Outcome:
    """Copies each entry to where `move` says. Reshaping keeps the row-major order."""
    source = op.operands[0]
    old, new = levels_of(source), levels_of(op.result)
    in_order = staging.is_sorted(source) and old.is_identity and new.is_identity
    if manner.on_grid:
        from sparse_opt.storage import bulk  # noqa: PLC0415 - start-up

        bulk.check_fillable(op)
        moving, unsorted = [bulk.Source(source, move)], 0 if in_order else new.lvl_rank
        copy = bulk.copy_entries(b, moving, new, sizes, unsorted=unsorted, widens=manner.widens)
        return b.replace(op, copy)
    direct = in_order and not new.lvl_types[-1].is_padded
    repeats = staging.may_repeat(source)
    type = new.type if direct else _row_major_list(new, repeats=repeats)
    count = sparse_tensor.number_of_entries(b, source)
    sink = sink_for(b, type, sizes, [source], appends=manner.appends, hint=count)
    entries = filling.moved_entries(b, source, move)
    if repeats and direct and new.lvl_types[-1].unique:
        sink.take_summed(entries, new.type, widens=manner.widens)
    else:
        sink.take(entries)
    result = moved = sink.finish()
    if type is not new.type:
        result = sparse_tensor.convert(b, moved, new.type)
        bufferization.dealloc_tensor(b, moved)
    return b.replace(op, result)


def _row_major_list(levels: Levels, *, repeats: bool) -> TensorType:
    widths = {"pos_width": levels.encoding.pos_width}
    if levels.is_permutation:
        widths["crd_width"] = levels.encoding.crd_width
    plain = levels_of(levels.with_encoding(None))
    sized = levels_of(plain.with_encoding(plain.encoding.replace(**widths)))
    return staging.list_type(sized) if repeats else sized.coo_type(ordered=False)


def _is_all_sparse(op: Op) -> bool:
    return is_sparse(op.operands[0].type) and is_sparse(op.result.type)


@pattern(tensor.CollapseShapeOp)
def collapse_entries(op: tensor.CollapseShapeOp, b: Rewriter, manner: Manner) -> Outcome:
    if not _is_all_sparse(op):
        return NoMatch("a side is dense")
    old = filling.dimension_sizes(b, op.src)
    new = [_product(b, [old[dim] for dim in group]) for group in op.groups]
    return _move_entries(op, b, manner, new, lambda at: _collapse(b, at, old, op.groups))


def _expanded_sizes(op: tensor.ExpandShapeOp, b: Builder) -> list[Value]:
    old, shape = filling.dimension_sizes(b, op.src), op.output.typed(TensorType).shape
    sizes = []
    for whole, group in zip(old, op.groups, strict=True):
        known = [shape[dim] for dim in group if shape[dim] != DYNAMIC]
        for dim in group:
            if shape[dim] != DYNAMIC:
                sizes.append(arith.index_constant(b, shape[dim]))
            elif len(known) == len(group) - 1 and 0 not in known:
                sizes.append(arith.divui(b, whole, arith.index_constant(b, math.prod(known))))
            else:
                sizes.append(_as_index(b, op.output_sizes[dim]))
    return sizes


def _as_index(b: Builder, size: Value | int) -> Value:
    return arith.index_constant(b, size) if isinstance(size, int) else arith.cast(b, size, index)


@pattern(tensor.ExpandShapeOp)
def expand_entries(op: tensor.ExpandShapeOp, b: Rewriter, manner: Manner) -> Outcome:
    if not _is_all_sparse(op):
        return NoMatch("a side is dense")
    new = _expanded_sizes(op, b)
    return _move_entries(op, b, manner, new, lambda at: _expand(b, at, new, op.groups))


@pattern(tensor.ReshapeOp)
def reshape_entries(op: tensor.ReshapeOp, b: Rewriter, manner: Manner) -> Outcome:
    if not _is_all_sparse(op):
        return NoMatch("a side is dense")
    old = filling.dimension_sizes(b, op.source)
    new = [
        _as_index(b, tensor.extract(b, op.shape, [_as_index(b, dim)]) if size == DYNAMIC else size)
        for dim, size in enumerate(op.output.typed(TensorType).shape)
    ]

    def move(at: Values) -> Values:
        return _expand(b, _collapse(b, at, old, [range(len(old))]), new, [range(len(new))])

    return _move_entries(op, b, manner, new, move)


@pattern(tensor.ExpandShapeOp, tensor.CollapseShapeOp, tensor.ReshapeOp)
def reshape_densely(op: Op, b: Rewriter) -> Outcome:
    """With one side dense anyway, the reshape itself is best left a view of dense data."""
    source, type = op.operands[0], op.result.type
    if is_sparse(source.type) == is_sparse(type):
        return NoMatch("both sides are sparse, or neither is")
    if is_sparse(source.type):
        op.set_operand(0, sparse_tensor.convert(b, source, levels_of(source).with_encoding(None)))
        return b.modified(op)
    dense = b.insert(op.with_parts(op.operands, [levels_of(type).with_encoding(None)]))
    return b.replace(op, sparse_tensor.convert(b, dense.result, type))


MOVING_PATTERNS = [collapse_entries, expand_entries, reshape_entries]
