"""Builds the loop that does several iterations at once."""

from __future__ import annotations

from math import inf

from sparse_opt.dialects import arith, math, memref, scf, vector
from sparse_opt.ir import Builder, FloatType, Value, VectorType, before, i1
from sparse_opt.targets import Target
from sparse_opt.targets._loops import kernels
from sparse_opt.targets.cpu.passes.sparse_batch_sums.sums import WAYS, StoredSum

_PREFETCH_DISTANCE = 128


def batch(stored_sum: StoredSum, target: Target) -> None:
    """The loop itself stays, for the iterations that are left over."""
    loop = stored_sum.loop
    b = Builder(before(loop), loop.loc)
    whole = kernels.end_of_groups(b, loop, kernels.trips(b, loop), WAYS)
    step, tag = arith.index_constant(b, WAYS), loop.discardable_attributes
    all_safe = [arith.one(b, VectorType((WAYS,), i1))] if stored_sum.factor else []
    with scf.for_(b, loop.lower_bound, whole, step, carry=all_safe, attributes=tag) as batches:
        _prefetch(b, loop, batches.index)
        is_safe = _one_batch(b, stored_sum, batches.index, target)
        batches.yield_(*([arith.andi(b, batches.carried[0], is_safe)] if is_safe else []))
    if stored_sum.factor:
        was_safe = vector.reduction(b, "and", batches.results[0])
        # A select of the next loop's start would make its loads wait for these results.
        with scf.if_(b, arith.xori(b, was_safe, arith.bool_constant(b, True))):
            b.clone(loop).set_operands([loop.lower_bound, whole, loop.step])
    loop.set_operands([whole, loop.upper_bound, loop.step])


def _prefetch(b: Builder, loop: scf.ForOp, start: Value) -> None:
    ahead = arith.addi(b, start, arith.index_constant(b, _PREFETCH_DISTANCE))
    for op in loop.body:
        if isinstance(op, memref.StoreOp):
            memref.prefetch(b, op.memref, [*op.indices[:-1], ahead], write=True)
        elif kernels.streams(loop, op):
            memref.prefetch(b, op.operands[0], [ahead])


def _one_batch(b: Builder, stored_sum: StoredSum, start: Value, target: Target) -> Value | None:
    """If there is a factor, gives for each result whether it was safe to apply it last."""
    _, reduction, store, factor = stored_sum
    sums = _reduce_each(b, _unscaled_terms(b, stored_sum, start), target)
    is_safe = None
    if factor:
        factors = vector.load(b, factor.memref, [start], sums.type)
        sums = arith.mulf(b, factors, sums)
        # Up to this factor, what underflow takes from a term is less than any normal number.
        largest = 2.0 ** factor.result.typed(FloatType).format.fraction_bits
        is_safe = arith.andi(b, _is_below(b, factors, largest), _is_below(b, sums, inf))
    if reduction.acc:
        sums = arith.addf(b, vector.broadcast(b, reduction.acc, sums.type), sums)
    vector.store(b, sums, store.memref, [*store.indices[:-1], start])
    return is_safe


def _unscaled_terms(b: Builder, stored_sum: StoredSum, start: Value) -> list[Value]:
    """Builds the iterations up to their reductions, with 1 for the factor."""
    loop, reduction, store, factor = stored_sum
    places = (b.folded(arith.addi(b, start, arith.index_constant(b, n))) for n in range(WAYS))
    one = {factor.result: arith.one(b, factor.result.type)} if factor else {}
    iterations: list[dict[Value, Value]] = [{loop.induction_var: at, **one} for at in places]
    ops = [op for op in kernels.body_ops(loop) if op not in (reduction, store, factor)]
    # All branches first: one between a load and its use would keep them from being one instruction.
    branching = max((n + 1 for n, op in enumerate(ops) if op.regions), default=0)
    for part in ops[:branching], ops[branching:]:
        for copies in iterations:
            for op in part:
                b.clone(op, copies)
    return [copies.get(reduction.vector, reduction.vector) for copies in iterations]


def _is_below(b: Builder, values: Value, limit: float) -> Value:
    return arith.cmpf(b, "olt", math.absf(b, values), arith.number(b, limit, values.type))


def _reduce_each(b: Builder, vectors: list[Value], target: Target) -> Value:
    """A vector with the sum of each. Every addition serves two of them, or more."""
    register = max(target.lanes(vectors[0].typed(VectorType).element), WAYS)
    while (width := _width(vectors[0])) > register:
        halves = range(width // 2), range(width // 2, width)
        vectors = [_add_picks(b, whole, whole, halves) for whole in vectors]
    neighbours = range(0, 2 * width, 2), range(1, 2 * width, 2)
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [_add_picks(b, first, second, neighbours) for first, second in pairs]
    (sums,) = vectors
    while (width := _width(sums)) > WAYS:
        sums = _add_picks(b, sums, sums, (range(0, width, 2), range(1, width, 2)))
    return sums


def _width(value: Value) -> int:
    return value.typed(VectorType).shape[0]


def _add_picks(b: Builder, first: Value, second: Value, picks: tuple[range, range]) -> Value:
    return arith.addf(b, *(vector.shuffle(b, first, second, lanes) for lanes in picks))
