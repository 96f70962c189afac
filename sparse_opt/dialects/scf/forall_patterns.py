"""Canonicalization of `scf.forall`, and of the slices that it inserts."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import tensor
from sparse_opt.dialects.scf.forall import ForallOp
from sparse_opt.dialects.shaped.sizes import (
    Mixed,
    as_value,
    dynamic_part,
    known,
    static_part,
    with_constants,
)
from sparse_opt.dialects.shaped.slices import Box
from sparse_opt.dialects.tensor.patterns.slices import part_type, with_sizes
from sparse_opt.ir import Op, TensorType, Value, after, before, i64_array, start_of
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

Range = tuple[Mixed, Mixed, Mixed]


def _ranges(op: ForallOp) -> list[Range]:
    return list(zip(op.lower_bound, op.upper_bound, op.step, strict=True))


def _set_ranges(op: ForallOp, ranges: Sequence[Range]) -> None:
    lists = [[bounds[n] for bounds in ranges] for n in range(3)]
    static = (i64_array(static_part(entries)) for entries in lists)
    op.static_lower_bound, op.static_upper_bound, op.static_step = static
    op.dynamic_lower_bound, op.dynamic_upper_bound, op.dynamic_step = map(dynamic_part, lists)


def _trip_count(lower: Mixed, upper: Mixed, step: Mixed) -> int | None:
    start, stop, stride = map(known, (lower, upper, step))
    if lower is upper:
        return 0
    if start is None or stop is None or stride is None or stride <= 0:
        return None
    return max(-((start - stop) // stride), 0)


def _insertions(op: ForallOp, shared: Value) -> list[Op]:
    return [insertion for insertion in op.in_parallel.body if insertion.operands[1] is shared]


@pattern(tensor.DimOp)
def dim_of_forall(op: tensor.DimOp, rewriter: Rewriter) -> Outcome:
    loop = op.source.defined_by(ForallOp)
    if loop is None:
        return NoMatch("the source is not a result of scf.forall")
    op.source = loop.shared_outs[op.source.index]
    rewriter.modified(loop)
    return rewriter.modified(op)


@pattern(ForallOp)
def share_exact_tensor_type(op: ForallOp, rewriter: Rewriter) -> Outcome:
    exact = list(map(tensor.uncast, op.shared_outs))
    if exact == op.shared_outs:
        return NoMatch("no shared tensor is a cast that forgets sizes")
    inserts = [
        each for each in op.in_parallel.body if isinstance(each, tensor.ParallelInsertSliceOp)
    ]
    for insertion in inserts:
        shape = exact[insertion.dest.index - op.rank].typed(TensorType).shape
        if insertion.box.overrun(shape) is not None:
            return NoMatch("a slice would be out of bounds")
    released, op.shared_outs = op.shared_outs, exact
    for values, point in ((op.region_out_args, start_of(op.body)), (op.results, after(op))):
        rewriter.point = point
        for value, source in zip(values, exact, strict=True):
            if value.type is not source.type:
                users, vague, value.type = list(value.users), value.type, source.type
                written = [each for each in inserts if each.dest is value]
                rewriter.replace_uses(value, tensor.cast(rewriter, value, vague), users)
                for insertion in written:
                    insertion.dest = value
    for producer in filter(None, (value.op for value in released)):
        rewriter.modified(producer)
    return rewriter.modified(op)


@pattern(ForallOp)
def forall_with_constants(op: ForallOp, rewriter: Rewriter) -> Outcome:
    ranges = _ranges(op)
    lists = (with_constants(entries) for entries in (op.lower_bound, op.upper_bound, op.step))
    simple = list(zip(*lists, strict=True))
    if simple == ranges:
        return NoMatch("no bound or step is a constant")
    _set_ranges(op, simple)
    return rewriter.modified(op)


@pattern(ForallOp)
def drop_unshared(op: ForallOp, rewriter: Rewriter) -> Outcome:
    """A tensor that nothing is inserted into, or whose result is not used, need not be shared."""
    shared = list(zip(op.shared_outs, op.region_out_args, op.results, strict=True))
    idle = [row for row in shared if not row[2].users or not _insertions(op, row[1])]
    if not idle:
        return NoMatch("each tensor is written and used")
    for initial, argument, result in idle:
        for insertion in _insertions(op, argument):
            rewriter.erase(insertion)
        rewriter.replace_uses(argument, initial)
        rewriter.replace_uses(result, initial)
    op.shared_outs = [row[0] for row in shared if row not in idle]
    op.body.erase_argument(*(argument.index for _, argument, _ in idle))
    op.erase_result(*(result.index for _, _, result in idle))
    return rewriter.modified(op)


@pattern(ForallOp)
def drop_trivial_indices(op: ForallOp, rewriter: Rewriter) -> Outcome:
    ranges = _ranges(op)
    trips = [_trip_count(*bounds) for bounds in ranges]
    if op.mapping and op.mapping.items:
        return NoMatch("the indices are mapped to processors")
    if 0 in trips:
        return rewriter.replace(op, op.shared_outs)
    if trips and 1 not in trips:
        return NoMatch("each index may take several values")
    single = [n for n, count in enumerate(trips) if count == 1]
    starts = [as_value(rewriter, ranges[n][0]) for n in single]
    if len(single) == len(trips):
        return _inline(op, rewriter, starts)
    for n, start in zip(single, starts, strict=True):
        rewriter.replace_uses(op.induction_vars[n], start)
    op.body.erase_argument(*single)
    _set_ranges(op, [bounds for n, bounds in enumerate(ranges) if n not in single])
    return rewriter.modified(op)


def _inline(op: ForallOp, rewriter: Rewriter, indices: Sequence[Value]) -> Outcome:
    last, results = op.in_parallel, list(op.shared_outs)
    inserts = [each for each in last.body if isinstance(each, tensor.ParallelInsertSliceOp)]
    positions = [insertion.dest.index - op.rank for insertion in inserts]
    rewriter.inline_block(op.body, before(op), [*indices, *op.shared_outs])
    for insertion, n in zip(inserts, positions, strict=True):
        results[n] = tensor.insert_slice(rewriter, insertion.source, results[n], *insertion.box)
    rewriter.erase(last)
    return rewriter.replace(op, results)


@pattern(ForallOp)
def constant_indices(op: ForallOp, rewriter: Rewriter) -> Outcome:
    outcome: Outcome = NoMatch("each index that is used may take several values")
    for variable, bounds in zip(op.induction_vars, _ranges(op), strict=True):
        if variable.users and _trip_count(*bounds) == 1:
            outcome = rewriter.replace_uses(variable, as_value(rewriter, bounds[0]))
    return outcome


def _reinsert(
    op: tensor.ParallelInsertSliceOp, rewriter: Rewriter, source: Value, box: Box
) -> Outcome:
    if box.overrun(op.dest.typed(TensorType).shape) is not None:
        return NoMatch("the slice would be out of bounds")
    assert op.parent_op is not None
    with rewriter.at(before(op.parent_op)):
        source = tensor.cast_if_needed(rewriter, source, part_type(op, op.source, box))
    rewriter.create(type(op), source, op.dest, *box.operands, attributes=box.attributes)
    return rewriter.erase(op)


@pattern(tensor.ParallelInsertSliceOp)
def parallel_insert_with_constants(op: tensor.ParallelInsertSliceOp, rewriter: Rewriter) -> Outcome:
    box = op.box.with_constants()
    if box == op.box:
        return NoMatch("no offset, size or stride is a constant")
    return _reinsert(op, rewriter, op.source, box)


@pattern(tensor.ParallelInsertSliceOp)
def parallel_insert_of_cast(op: tensor.ParallelInsertSliceOp, rewriter: Rewriter) -> Outcome:
    source = tensor.uncast(op.source)
    if source is op.source:
        return NoMatch("the source is not a cast that forgets sizes")
    return _reinsert(
        op, rewriter, source, with_sizes(op, op.source, source.typed(TensorType).shape)
    )


PATTERNS = patterns_in(__name__)
