"""Patterns for `affine.linearize_index` and `affine.delinearize_index`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects import affine, arith
from sparse_opt.dialects.affine.index_ops import DelinearizeIndexOp, LinearizeIndexOp, basis
from sparse_opt.dialects.shaped.sizes import Mixed, dynamic_part, known, static_part
from sparse_opt.ir import (
    DYNAMIC,
    UNIT,
    AffineConstant,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    Builder,
    Value,
    before,
    i64_array,
    index,
)
from sparse_opt.ir.dominance import is_available
from sparse_opt.rewrite import REWRITTEN, NoMatch, Outcome, Rewriter, pattern, patterns_in

Bounds = Sequence[Mixed | None]
"""A size for each index; the first is None if the basis leaves it out."""


def _bounds(op: LinearizeIndexOp | DelinearizeIndexOp) -> list[Mixed | None]:
    count = len(op.multi_index)
    return [None, *basis(op)][-count:] if count else []


def _linearize(b: Builder, indices: Sequence[Value], bounds: Bounds, disjoint: bool) -> Value:
    sizes = [size for size in bounds if size is not None]
    attributes = {
        "static_basis": i64_array(static_part(sizes)),
        "disjoint": UNIT if disjoint else None,
    }
    return b.value(
        LinearizeIndexOp, indices, dynamic_part(sizes), type=index, attributes=attributes
    )


def _delinearize(b: Builder, linear: Value, bounds: Bounds) -> Sequence[Value]:
    if not bounds:
        return ()
    sizes = [size for size in bounds if size is not None]
    attributes = {"static_basis": i64_array(static_part(sizes))}
    operands, results = (linear, dynamic_part(sizes)), [index] * len(bounds)
    return b.create(DelinearizeIndexOp, *operands, results=results, attributes=attributes).results


def _is_unit(size: Mixed | None) -> bool:
    return size is not None and known(size) == 1


@pattern(DelinearizeIndexOp)
def delinearize_without_units(op: DelinearizeIndexOp, rewriter: Rewriter) -> Outcome:
    bounds = _bounds(op)
    kept = [size for size in bounds if not _is_unit(size)]
    if len(kept) == len(bounds):
        return NoMatch("no size is 1")
    zero = arith.index_constant(rewriter, 0)
    rest = iter(_delinearize(rewriter, op.linear_index, kept))
    return rewriter.replace(op, [zero if _is_unit(size) else next(rest) for size in bounds])


def _split_heads(op: DelinearizeIndexOp, b: Builder, joined: int, split: int) -> Sequence[Value]:
    """Joins and splits as before, but for the last `joined` and `split` indices."""
    first = op.linear_index.defined_by(LinearizeIndexOp)
    assert first is not None
    head = _linearize(b, first.multi_index[:-joined], _bounds(first)[:-joined], True)
    return _delinearize(b, head, _bounds(op)[:-split])


@pattern(DelinearizeIndexOp)
def delinearize_same_tail(op: DelinearizeIndexOp, rewriter: Rewriter) -> Outcome:
    first = op.linear_index.defined_by(LinearizeIndexOp)
    if first is None or not first.disjoint:
        return NoMatch("the index is not joined from indices that keep to their bounds")
    pairs = list(zip(reversed(basis(first)), reversed(basis(op)), strict=False))
    count = next((n for n, (a, b) in enumerate(pairs) if a != b), len(pairs))
    if not count:
        return NoMatch("the last sizes differ")
    if _bounds(first) == _bounds(op):
        return rewriter.replace(op, first.multi_index)
    heads = _split_heads(op, rewriter, count, count)
    return rewriter.replace(op, [*heads, *first.multi_index[-count:]])


@pattern(DelinearizeIndexOp)
def delinearize_last_index_apart(op: DelinearizeIndexOp, rewriter: Rewriter) -> Outcome:
    """The last sizes multiply to the bound of the last index that was joined."""
    first = op.linear_index.defined_by(LinearizeIndexOp)
    if first is None or not first.disjoint or not first.static_basis.values:
        return NoMatch("the index is not joined from indices that keep to their bounds")
    goal, product = first.static_basis.values[-1], 1
    for count, size in enumerate(reversed(op.static_basis.values), 1):
        product *= size
        if size == DYNAMIC or (product >= goal and (count == 1 or product > goal)):
            break
        if product == goal:
            heads = _split_heads(op, rewriter, 1, count)
            tail = _delinearize(rewriter, first.multi_index[-1], _bounds(op)[-count:])
            return rewriter.replace(op, [*heads, *tail])
    return NoMatch("no sizes make up the last bound")


class _Run(NamedTuple):
    """Consecutive indices of a linearization that are consecutive results of `source`."""

    source: DelinearizeIndexOp
    start: int
    source_start: int
    length: int


def _run_at(op: LinearizeIndexOp, start: int) -> _Run | None:
    indices, bounds = op.multi_index[start:], _bounds(op)[start:]
    source, offset = indices[0].defined_by(DelinearizeIndexOp), indices[0].index
    if source is None:
        return None
    results, sizes = source.results[offset:], _bounds(source)[offset:]
    is_outermost = offset == 0 and (start == 0 or (op.disjoint and sizes[0] is None))
    if sizes[0] != bounds[0] and not is_outermost:
        return None
    if isinstance(bounds[0], Value) and not is_available(bounds[0], source):
        return None
    length = 1
    for value, result, bound, size in list(zip(indices, results, bounds, sizes, strict=False))[1:]:
        if value is not result or bound != size:
            break
        length += 1
    return _Run(source, start, offset, length) if length > 1 else None


def _product(b: Builder, sizes: Bounds) -> Mixed | None:
    values: list[Value] = []
    product: AffineExpr = AffineConstant(1)
    for size in sizes:
        if size is None:
            return None
        product *= size if isinstance(size, int) else AffineSymbol(len(values))
        values += [size] if isinstance(size, Value) else []
    if isinstance(product, AffineConstant):
        return product.value
    return affine.apply(b, AffineMap(0, len(values), (product,)), values)


@pattern(LinearizeIndexOp)
def linearize_what_was_split(op: LinearizeIndexOp, rewriter: Rewriter) -> Outcome:
    runs: dict[DelinearizeIndexOp, _Run] = {}
    position = 0
    while position < len(op.multi_index):
        run = _run_at(op, position)
        position += run.length if run and runs.setdefault(run.source, run) is run else 1
    if not runs:
        return NoMatch("no indices come from one delinearization in its order")
    indices, bounds, removed = list(op.multi_index), _bounds(op), 0
    replacements = {}
    for source, start, offset, length in runs.values():
        span = slice(start - removed, start - removed + length)
        with rewriter.at(before(source)):
            size, joined = _product(rewriter, bounds[span]), source.linear_index
            if length < len(source.results):
                sizes = _bounds(source)
                sizes[offset : offset + length] = [size]
                parts = list(_delinearize(rewriter, joined, sizes))
                joined = parts[offset]
                parts[offset : offset + 1] = _delinearize(rewriter, joined, bounds[span])
                replacements[source] = parts
        indices[span], bounds[span], removed = [joined], [size], removed + length - 1
    rewriter.replace(op, _linearize(rewriter, indices, bounds, op.disjoint))
    for source, parts in replacements.items():
        rewriter.replace(source, parts)
    return REWRITTEN


@pattern(LinearizeIndexOp)
def linearize_without_leading_zero(op: LinearizeIndexOp, rewriter: Rewriter) -> Outcome:
    if len(op.multi_index) < 2 or op.multi_index[0].constant_int != 0:
        return NoMatch("the first index is not 0")
    rest = _linearize(rewriter, op.multi_index[1:], _bounds(op)[1:], op.disjoint)
    return rewriter.replace(op, rest)


@pattern(LinearizeIndexOp)
def linearize_without_units(op: LinearizeIndexOp, rewriter: Rewriter) -> Outcome:
    pairs = zip(op.multi_index, _bounds(op), strict=True)
    kept = [(at, n) for at, n in pairs if not (_is_unit(n) and (op.disjoint or known(at) == 0))]
    if len(kept) == len(op.multi_index):
        return NoMatch("no index is known to be 0 in a size of 1")
    indices, bounds = [at for at, _ in kept], [size for _, size in kept]
    return rewriter.replace(op, _linearize(rewriter, indices, bounds, op.disjoint))


PATTERNS = patterns_in(__name__)
