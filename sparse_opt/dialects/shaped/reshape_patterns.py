"""Patterns that merge two reshapes, for the dialect given after the rewriter."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from types import ModuleType

from sparse_opt.dialects import arith
from sparse_opt.dialects.shaped.reshapes import CollapsingOp, ExpandingOp, Groups, ReassociativeOp
from sparse_opt.dialects.shaped.sizes import Mixed, as_value, known, product
from sparse_opt.ir import DYNAMIC, Op, ShapedType, Value
from sparse_opt.rewrite import NoMatch, Outcome, Pattern, Rewriter


def reshape_patterns(dialect: ModuleType) -> list[Pattern]:
    expand, collapse = dialect.ExpandShapeOp, dialect.CollapseShapeOp
    rows = (
        (compose_like_reshapes, (expand, collapse)),
        (collapse_of_expand, (collapse,)),
        (expand_of_collapse, (expand,)),
    )
    return [Pattern(rewrite, roots, 1, rewrite.__name__).bind(dialect) for rewrite, roots in rows]


def _has_layout(*ops: Op) -> bool:
    return any(getattr(v.type, "layout", None) for op in ops for v in (op.operands[0], op.result))


def _shape(value: Value) -> tuple[int, ...]:
    return value.typed(ShapedType).shape


def _replace(
    op: ReassociativeOp, rewriter: Rewriter, dialect: ModuleType, source: Value, groups: Groups
) -> Outcome:
    """Replaces `op` with one reshape of `source`."""
    type = op.result.typed(ShapedType)
    if len(_shape(source)) > type.rank:
        return rewriter.replace(op, dialect.collapse_shape(rewriter, source, groups, type))
    assert isinstance(op, ExpandingOp)
    expanded = dialect.expand_shape(rewriter, source, groups, op.output_sizes, type)
    return rewriter.replace(op, expanded)


def compose_like_reshapes(op: ReassociativeOp, rewriter: Rewriter, dialect: ModuleType) -> Outcome:
    first = op.operands[0].defined_by(type(op))
    if first is None or _has_layout(first, op) or _shape(first.operands[0]) == _shape(op.result):
        return NoMatch("the source is not a plain reshape of the same kind")
    fine, coarse = (op, first) if isinstance(op, ExpandingOp) else (first, op)
    runs = fine.groups
    groups = [[dim for run in group for dim in runs[run]] for group in coarse.groups]
    return _replace(op, rewriter, dialect, first.operands[0], groups)


def _coarsened(fine: Groups, coarse: Groups) -> Groups | None:
    """For each group of `coarse`, the groups of `fine` that make it up."""
    ends = {group[-1]: position + 1 for position, group in enumerate(fine)}
    if any(group[-1] not in ends for group in coarse):
        return None
    bounds = [0, *(ends[group[-1]] for group in coarse)]
    return [range(bounds[n], bounds[n + 1]) for n in range(len(coarse))]


def _multiplied(rewriter: Rewriter, sizes: Sequence[Mixed]) -> Mixed:
    values = [size for size in sizes if known(size) is None]
    factor = product(number for size in sizes if (number := known(size)) is not None)
    if not values:
        return factor
    factors = [as_value(rewriter, size) for size in values + [factor] * (factor != 1)]
    return reduce(partial(arith.muli, rewriter), factors)


def collapse_of_expand(op: CollapsingOp, rewriter: Rewriter, dialect: ModuleType) -> Outcome:
    first = op.operands[0].defined_by(ExpandingOp)
    if first is None:
        return NoMatch("the source is not an expansion")
    source, type = first.operands[0], op.result.typed(ShapedType)
    if _has_layout(first, op):
        if first.groups != op.groups or not dialect.are_cast_compatible(source.type, type):
            return NoMatch("the layout may change")
        return rewriter.replace(op, dialect.cast(rewriter, source, type))
    shrinks = len(_shape(source)) > type.rank
    groups = _coarsened(first.groups, op.groups) if shrinks else _coarsened(op.groups, first.groups)
    if groups is None or source.type is type:
        return NoMatch("the groups cut across each other")
    if shrinks:
        return _replace(op, rewriter, dialect, source, groups)
    if len(_shape(source)) == type.rank:
        if source.type.replace(shape=type.shape) is not type:
            return NoMatch("the encodings differ")
        return rewriter.replace(op, dialect.cast(rewriter, source, type))
    sizes = [_multiplied(rewriter, [first.output_sizes[d] for d in group]) for group in op.groups]
    return rewriter.replace(op, dialect.expand_shape(rewriter, source, groups, sizes, type))


def _run_lengths(wide: Sequence[int], narrow: Sequence[int]) -> list[int] | None:
    """How many sizes of `wide` multiply to each of `narrow`."""
    if wide == narrow and wide.count(DYNAMIC) < 2:
        return [1] * len(wide)
    if len(narrow) == 1:
        return [len(wide)] if product(wide) == narrow[0] else None
    if DYNAMIC in wide or DYNAMIC in narrow:
        return None
    lengths, start = [], 0
    for size in narrow:
        ends = range(start + 1, len(wide) + 1)
        end = next((end for end in ends if product(wide[start:end]) == size), None)
        if end is None:
            return None
        lengths.append(end - start)
        start = end
    lengths[-1] += len(wide) - start
    return lengths


def expand_of_collapse(op: ExpandingOp, rewriter: Rewriter, dialect: ModuleType) -> Outcome:
    first = op.operands[0].defined_by(CollapsingOp)
    if first is None or _has_layout(first, op):
        return NoMatch("the source is not a plain collapse")
    source = first.operands[0]
    sides = [(_shape(source), first.groups), (_shape(op.result), op.groups)]
    (narrow, narrow_groups), (wide, wide_groups) = sorted(sides, key=lambda side: len(side[0]))
    if len(narrow) == len(wide) or not narrow:
        return NoMatch("the ranks are equal, or one is 0")
    groups = []
    if not narrow_groups:  # All sizes are 1.
        last = len(narrow) - 1
        groups = [*([dim] for dim in range(last)), list(range(last, len(wide)))]
    for many, few in zip(wide_groups, narrow_groups, strict=True):
        lengths = _run_lengths([wide[dim] for dim in many], [narrow[dim] for dim in few])
        if lengths is None:
            return NoMatch("the groups cut across each other")
        dims = iter(many)
        groups += [[next(dims) for _ in range(length)] for length in lengths]
    return _replace(op, rewriter, dialect, source, groups)
