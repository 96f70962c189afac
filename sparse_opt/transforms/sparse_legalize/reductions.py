"""Reductions in which absent entries count, at the cost of the stored ones.

All absent entries bring the same term. So the stored ones are reduced and counted, and then

    max:  out = count < n ? max(out, term(0)) : out
    sum:  out = out + (n - count) * term(0)
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from sparse_opt.algebra.expression import constant_number
from sparse_opt.dialects import arith, linalg, scf, sparse_tensor, tensor
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import Builder, ComplexType, FloatType, Op, Type, Value, bit_width, f64, i64
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.sparsifier.reader import at_zero
from sparse_opt.transforms.sparse_legalize import outputs, splitting
from sparse_opt.transforms.sparse_legalize.at_absence import is_zero
from sparse_opt.transforms.sparse_legalize.bodies import if_stored, leave_out, uses_semirings
from sparse_opt.transforms.sparse_legalize.folds import Fold, apply, find_fold
from sparse_opt.transforms.sparse_legalize.legalizer import Kind
from sparse_opt.transforms.sparse_legalize.rebuilding import BodyBuilder, IndexedTensor, Rebuilder

_IDEMPOTENT = {
    *("arith.andi", "arith.ori", "arith.maxsi", "arith.maxui", "arith.minsi", "arith.minui"),
    *("arith.maximumf", "arith.minimumf", "arith.maxnumf", "arith.minnumf"),
}
_TO_COUNT = "the terms are stored, so that the absent ones can be counted"


def count_absent_entries(rebuilder: Rebuilder) -> bool:
    kernel, b, fold = rebuilder.kernel, rebuilder.b, find_fold(rebuilder.kernel)
    if not (fold and rebuilder.reduction_loops and rebuilder.output.map.is_projected_permutation):
        return False
    sparse = rebuilder.sparse_inputs(fold.term)
    if not sparse or uses_semirings(kernel) or not rebuilder.has_pure_body:
        return False
    gives_zero = is_zero(rebuilder.where_absent(sparse)[fold.term])
    settles = fold.step.name in _IDEMPOTENT or (gives_zero and at_zero(fold.step).absorbing)
    if not (settles or fold.is_sum):
        return False
    if not _varies_with_one(rebuilder, fold, sparse):
        if gives_zero:
            return _store_terms(rebuilder, fold)
        return _store_argument(rebuilder, fold, sparse)
    if rebuilder.output.is_sparse and gives_zero and is_fresh(rebuilder.output.tensor):
        b.record(Kind.GUARD, "the reduction starts from zero, so more zeros change nothing")
        b.replace(kernel, _reduce_stored(rebuilder, fold, sparse[0]))
    elif not is_sparse(rebuilder.output.tensor.type):
        b.replace(kernel, _reduce_and_count(rebuilder, fold, sparse[0]))
    elif levels_of(rebuilder.output.tensor).dim_rank == 1:
        b.record(Kind.WORKSPACE, "every element of the result counts absent entries")
        outputs.compute_densely(kernel, b, len(kernel.inputs))
    else:
        return False
    return True


def is_product(rebuilder: Rebuilder) -> bool:
    """Whether it reduces by an op for which one absent term makes the result zero."""
    fold = find_fold(rebuilder.kernel)
    return bool(rebuilder.reduction_loops and fold and at_zero(fold.step).absorbing)


def store_semiring_terms(rebuilder: Rebuilder) -> bool:
    """The loops for a semiring op skip what it leaves absent, which a product must not. Those for
    a maximum would visit every such term."""
    kernel, fold = rebuilder.kernel, find_fold(rebuilder.kernel)
    if not (fold and rebuilder.reduction_loops and uses_semirings(kernel)) or fold.ignores_zeros:
        return False
    is_slow = rebuilder.b.goals.follow_entries and fold.step.name in _IDEMPOTENT
    if not ((is_slow or is_product(rebuilder)) and rebuilder.has_pure_body):
        return False
    sparse = rebuilder.sparse_inputs(fold.term)
    given = [op.result for op in kernel.body if _may_give_nothing(op)]
    if not (sparse and is_zero(rebuilder.where_absent([*sparse, *given])[fold.term])):
        return False
    split_terms(rebuilder, fold, rebuilder.loops_of(fold.term), _TO_COUNT)
    return True


def _may_give_nothing(op: Op) -> bool:
    if isinstance(op, sparse_tensor.UnaryOp):
        return not op.absent_region.blocks
    return isinstance(op, sparse_tensor.BinaryOp | sparse_tensor.SelectOp)


def _varies_with_one(rebuilder: Rebuilder, fold: Fold, sparse: list[Value]) -> bool:
    """Whether in the reduction loops the term changes through one sparse input alone."""
    reduced = set(rebuilder.reduction_loops)
    return (
        len(sparse) == 1
        and reduced <= set(rebuilder.sources[sparse[0]].loops)
        and not reduced & set(rebuilder.loops_of(fold.term, sparse))
    )


def _store_terms(rebuilder: Rebuilder, fold: Fold) -> bool:
    loops = rebuilder.loops_of(fold.term)
    if not set(rebuilder.reduction_loops) <= set(loops):
        return False
    split_terms(rebuilder, fold, loops, _TO_COUNT)
    return True


def _store_argument(rebuilder: Rebuilder, fold: Fold, sparse: list[Value]) -> bool:
    """For a term such as `exp(a - b)`, which varies only through a part that stays sparse."""
    absence, reduced = rebuilder.where_absent(sparse), set(rebuilder.reduction_loops)
    for value in reversed(rebuilder.needs(fold.term)):
        if not (is_zero(absence[value]) and splitting.is_sparse_part(rebuilder, value)):
            continue
        is_only_way = not {*sparse} & {*rebuilder.needs(fold.term, [value])}
        others = rebuilder.loops_of(fold.term, [value])
        if is_only_way and reduced <= {*rebuilder.loops_of(value)} and reduced.isdisjoint(others):
            splitting.split_at(rebuilder, value, "the absent entries of one tensor can be counted")
            return True
    return False


def split_terms(rebuilder: Rebuilder, fold: Fold, loops: list[int], reason: str) -> None:
    """One kernel computes the terms of a reduction, and another reduces them."""
    terms = rebuilder.store(fold.term, loops)
    rebuilder.b.record(Kind.WORKSPACE, reason, terms.type)
    result = rebuilder.accumulate(fold.step.result)
    rebuilder.b.free(terms)
    rebuilder.replace(result)


def _reduce_stored(rebuilder: Rebuilder, fold: Fold, element: Value) -> Value:
    def compute(body: BodyBuilder) -> Value:
        stored = body.accumulating()[element]
        if fold.ignores_zeros:
            term = if_stored(rebuilder.b, stored, lambda: body[fold.term])
            return apply(rebuilder.b, fold.step.name, body.accumulator, term)
        return if_stored(rebuilder.b, stored, lambda: body[fold.step.result])

    return rebuilder.build(rebuilder.output, compute, legalized=True)


def _count_stored(rebuilder: Rebuilder, element: Value) -> IndexedTensor:
    """For each element of the output, as far as the input tells them apart."""
    b, loops = rebuilder.b, rebuilder.sources[element].loops

    def compute(body: BodyBuilder) -> Value:
        one = if_stored(b, body[element], lambda: arith.one(b, i64))
        return arith.addi(b, body.accumulator, one)

    counts = rebuilder.over([n for n in loops if n not in rebuilder.reduction_loops], i64, None)
    cleared = counts._replace(tensor=linalg.fill(b, arith.zero(b, i64), counts.tensor))
    return counts._replace(tensor=rebuilder.build(cleared, compute, loops))


def _count_absent(b: Builder, sizes: Sequence[Value], stored: Value, type: Type) -> Value:
    """No integer holds every product of sizes, so it rounds or wraps as `type` does."""
    real = type.element if isinstance(type, ComplexType) else type
    is_float = isinstance(real, FloatType)
    times, minus = (arith.mulf, arith.subf) if is_float else (arith.muli, arith.subi)
    total = reduce(partial(times, b), [arith.cast(b, size, real) for size in sizes])
    return arith.cast(b, minus(b, total, arith.cast(b, stored, real)), type)


def _widened(type: Type) -> Type:
    """A count may overflow a narrow float where the sum does not."""
    if isinstance(type, ComplexType):
        return ComplexType(_widened(type.element))
    return f64 if isinstance(type, FloatType) and bit_width(type) < 64 else type


def _reduce_and_count(rebuilder: Rebuilder, fold: Fold, element: Value) -> Value:
    b = rebuilder.b
    sizes = [as_value(b, size) for size in rebuilder.sizes(rebuilder.reduction_loops)]
    counts = _count_stored(rebuilder, element)
    b.record(Kind.WORKSPACE, "absent entries count in the reduction", counts.tensor.type)
    partial_result = rebuilder.output._replace(tensor=_reduce_stored(rebuilder, fold, element))

    def add_absent(body: BodyBuilder) -> Value:
        leave_out(body, fold.term, [element])
        missing = partial(_count_absent, b, sizes, body.read(counts))
        branch = scf.if_(b, arith.is_nonzero(b, missing(f64)), [fold.term.type])
        with branch.then():
            term = body[fold.term]
            if fold.is_sum:
                wide = _widened(term.type)
                factors = arith.cast(b, term, wide), missing(wide)
                product = apply(b, fold.merger.replace("add", "mul"), *factors)
                term = arith.cast(b, product, term.type)
            # Even if the product of the stored entries has overflowed.
            vanishes = is_product(rebuilder) and constant_number(term.constant) == 0
            branch.yield_(term if vanishes else apply(b, fold.step.name, body.accumulator, term))
        with branch.otherwise():
            branch.yield_(body.accumulator)
        return branch.results[0]

    result = rebuilder.build(partial_result, add_absent, rebuilder.output.loops)
    b.free(counts.tensor)
    return result


def undo_zero_filling(rebuilder: Rebuilder) -> bool:
    """pre-sparsification-rewrite makes a maximum or a product loop over all absent entries. For
    a matrix that compiles but may never end, so the plain reduction is brought back. A vector
    keeps mlir-opt's loop unless better ones are asked for."""
    kernel, b, fold = rebuilder.kernel, rebuilder.b, find_fold(rebuilder.kernel)
    filler = fold.term.defined_by(sparse_tensor.UnaryOp) if fold else None
    if not (fold and filler and len(kernel.inputs) == 1 and _fills_in_zeros(filler)):
        return False
    step = _plain_step(fold, rebuilder)
    if step is None or filler.x is not kernel.body.arguments[0]:
        return False
    keeps_loop = len(rebuilder.sources[filler.x].loops) < 2 and not b.policy.optimize
    if keeps_loop or not rebuilder.reduction_loops:
        return False
    plain = rebuilder.build(
        rebuilder.output, lambda body: apply(b, step, body.accumulator, body[filler.x])
    )
    b.replace(kernel, plain)
    return True


def _fills_in_zeros(op: sparse_tensor.UnaryOp) -> bool:
    if not (op.present_region.blocks and op.absent_region.blocks):
        return False
    present, absent = (region.entry.terminator.operands[0] for region in op.regions)
    return present is op.present_region.entry.arguments[0] and constant_number(absent.constant) == 0


def _plain_step(fold: Fold, rebuilder: Rebuilder) -> str | None:
    """The name of the op that combines two elements."""
    step = fold.step
    if fold.is_custom:
        block = step.regions[0].entry
        inner = block.terminator.operands[0].op
        if inner is None or {*inner.operands} != {*block.arguments}:
            return None
        start = step.operands[2].defined_by(tensor.ExtractOp)
        if start is None or start.tensor is not rebuilder.output.tensor or start.indices:
            return None
        step = inner
    row = at_zero(step)
    return step.name if row.regroups and (step.name in _IDEMPOTENT or row.absorbing) else None
