"""Lets a kernel have any body, and skips the absent entries wherever that is exact."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from sparse_opt.algebra.expression import is_element
from sparse_opt.algebra.lattice import build_lattice, is_total
from sparse_opt.algebra.order_search import plain_encoding
from sparse_opt.dialects import arith, linalg, sparse_tensor, tensor
from sparse_opt.formats import has_sparse_level
from sparse_opt.ir import UNIT, Block, Builder, IntegerType, Region, Value, end_of
from sparse_opt.sparsifier.origins import is_fresh
from sparse_opt.sparsifier.reader import LEGALIZED, SEMIRING_OPS
from sparse_opt.storage.checking import all_of, any_of
from sparse_opt.storage.control import either
from sparse_opt.transforms.sparse_legalize import divisors
from sparse_opt.transforms.sparse_legalize.at_absence import is_zero
from sparse_opt.transforms.sparse_legalize.folds import apply, find_fold
from sparse_opt.transforms.sparse_legalize.legalizer import Kind
from sparse_opt.transforms.sparse_legalize.rebuilding import (
    BodyBuilder,
    IndexedTensor,
    Rebuilder,
    empty_like,
)

_FLOAT_PRODUCTS = ("arith.mulf", "complex.mul", "math.fma")


def if_stored(b: Builder, element: Value, compute: Callable[[], Value]) -> Value:
    """What `compute` builds where `element` is stored; absent elsewhere."""
    present = Block([element.type], b.loc)
    with b.at(end_of(present)):
        value = compute()
        sparse_tensor.yield_(b, value)
    regions = [Region(present), Region()]
    return b.create(sparse_tensor.UnaryOp, element, results=[value.type], regions=regions).result


def _without_zeros(b: Builder, value: Value) -> Value:
    test = Block([value.type], b.loc)
    with b.at(end_of(test)):
        sparse_tensor.yield_(b, arith.is_nonzero(b, test.arguments[0]))
    regions = [Region(test)]
    return b.create(sparse_tensor.SelectOp, value, results=[value.type], regions=regions).result


def uses_semirings(kernel: linalg.StructuredOp) -> bool:
    return any(isinstance(op, SEMIRING_OPS) for op in kernel.body)


def visits_absent_entries(rebuilder: Rebuilder) -> bool:
    """Whether sparsification would find work to do where no sparse input stores anything."""
    kernel = rebuilder.kernel
    output, inputs = len(kernel.inputs), enumerate(kernel.inputs)
    sparse = sum(1 << number for number, input in inputs if has_sparse_level(input.type))
    if not rebuilder.reduction_loops and rebuilder.output.is_sparse:
        sparse |= 1 << output
    root = rebuilder.value.expression
    lattice = build_lattice(root, sparse)
    if not root.tensors & sparse or not is_total(lattice):
        return False
    return not is_element(lattice[-1].expression, output)


def accept(rebuilder: Rebuilder) -> None:
    rebuilder.kernel.attributes[LEGALIZED] = UNIT
    rebuilder.b.modified(rebuilder.kernel)


def _guarded_part(rebuilder: Rebuilder) -> tuple[Value, Callable[[BodyBuilder, Value], Value]]:
    """What may be left out, and how to get the kernel's result from it."""
    fold = find_fold(rebuilder.kernel)
    if fold and fold.ignores_zeros and not fold.is_custom:
        return fold.term, lambda body, term: apply(
            rebuilder.b, fold.step.name, body.accumulator, term
        )
    return rebuilder.root, lambda _, value: value


def _can_guard(rebuilder: Rebuilder) -> bool:
    return not uses_semirings(rebuilder.kernel) and rebuilder.has_pure_body


def _idle_at(rebuilder: Rebuilder, value: Value, absent: Sequence[Value]) -> bool:
    """Whether leaving `value` out is exact where these elements are absent."""
    known = rebuilder.where_absent(absent)[value]
    if rebuilder.accumulator in rebuilder.elements(value):
        return known is rebuilder.accumulator
    overwrites = rebuilder.reduction_loops and value is rebuilder.root
    return is_zero(known) and not overwrites


def _products_of_absent(rebuilder: Rebuilder, root: Value, stored: Sequence[Value]) -> list[Value]:
    """The float products in `root` that may have an absent factor while these are stored."""
    return [
        value
        for value in rebuilder.needs(root)
        if value.op
        and value.op.name in _FLOAT_PRODUCTS
        and any(element not in stored for element in rebuilder.sparse_inputs(value))
    ]


def leave_out(body: BodyBuilder, root: Value, absent: Sequence[Value]) -> None:
    """Makes `body[root]` what it is where these elements are absent."""
    rebuilder = body.rebuilder
    known = rebuilder.where_absent(absent)
    for value in rebuilder.needs(root):
        if is_zero(known[value]) and not {*absent}.isdisjoint(rebuilder.elements(value)):
            body.values[value] = arith.zero(rebuilder.b, value.type)


def _build_guarded(
    rebuilder: Rebuilder, needed: Sequence[Value], *, every: bool, also: IndexedTensor | None = None
) -> Value:
    """The kernel, run only where every one of these elements is stored, or else any one. The
    element of `also` counts as one of them."""
    b, (value, finish) = rebuilder.b, _guarded_part(rebuilder)

    def compute(body: BodyBuilder) -> Value:
        body.accumulating()
        is_each_stored = every or (len(needed) == 1 and not also)
        for product in _products_of_absent(rebuilder, value, needed if is_each_stored else ()):
            body[product]  # Behind the guard an absent factor would be an ordinary zero.
        tested = [body[element] for element in needed] + ([body.read(also)] if also else [])
        if len(tested) > 1:
            marks = [if_stored(b, e, lambda: arith.bool_constant(b, True)) for e in tested]
            tested = [(all_of if every else any_of)(b, marks)]
        return finish(body, if_stored(b, tested[0], lambda: body[value]))

    return rebuilder.build(_own_output(rebuilder), compute, legalized=True)


def _own_output(rebuilder: Rebuilder) -> IndexedTensor:
    """The output, or a new one like it if it is empty."""
    output = rebuilder.output
    if not is_fresh(output.tensor):
        return output
    return output._replace(tensor=empty_like(rebuilder.b, output.tensor))


def skip_absent_entries(rebuilder: Rebuilder) -> bool:
    """For a body that does nothing at zero, although not each of its ops shows that."""
    value, _ = _guarded_part(rebuilder)
    needed = rebuilder.sparse_inputs(value)
    if not (needed and _can_guard(rebuilder) and _idle_at(rebuilder, value, needed)):
        return False
    factors = [element for element in needed if _idle_at(rebuilder, value, [element])]
    for element in [] if factors else [*needed]:
        others = [other for other in needed if other is not element]
        if _idle_at(rebuilder, value, others):
            needed = others
    rebuilder.b.record(Kind.GUARD, "the body as a whole does nothing where its inputs are absent")
    rebuilder.replace(_build_guarded(rebuilder, factors or needed, every=bool(factors)))
    return True


def skip_if_zero_at_run_time(rebuilder: Rebuilder) -> bool:
    """`A(i, j) / d(i)` is zero where `A` is absent, but in the rows where `d` holds a zero or a
    NaN. Listing those takes a loop over `d` alone."""
    b, (value, _) = rebuilder.b, _guarded_part(rebuilder)
    sparse = rebuilder.sparse_inputs(value)
    if not (sparse and _can_guard(rebuilder)) or rebuilder.accumulator in rebuilder.elements(value):
        return False
    if not isinstance(rebuilder.where_absent(sparse)[value], Value):
        most = max(len(rebuilder.sources[element].loops) for element in sparse)
        sparse = [element for element in sparse if len(rebuilder.sources[element].loops) == most]
    known, loops = rebuilder.where_absent(sparse)[value], rebuilder.loops_of(value, sparse)
    overwrites = rebuilder.reduction_loops and value is rebuilder.root
    if not isinstance(known, Value) or overwrites or len(loops) >= rebuilder.kernel.loop_count:
        return False
    if not all(op.is_speculatable() for op in [*rebuilder.kernel.body][:-1] if op.operands):
        return False
    reason = "visits the absent entries too if, at run time, its other inputs make them nonzero"
    b.record_dense(rebuilder.kernel, Kind.DENSE_LOOP, reason)
    exceptions = _where_nonzero(rebuilder, value, sparse, sorted(loops))
    found = sparse_tensor.number_of_entries if loops else tensor.extract
    has_any = arith.is_nonzero(b, found(b, exceptions.tensor))
    usual = partial(_build_guarded, rebuilder, sparse, every=False)
    unusual = partial(usual, also=exceptions) if loops else partial(_build_dense, rebuilder)
    result = either(b, has_any, rebuilder.kernel.result.type, unusual, usual)
    b.free(exceptions.tensor)
    rebuilder.replace(result)
    return True


def skip_if_divisors_allow(rebuilder: Rebuilder) -> bool:
    """`A(i, j) / (u(i) * v(j))` is zero where `A` is absent, if no such product is zero or NaN."""
    b, (value, _) = rebuilder.b, _guarded_part(rebuilder)
    sparse = rebuilder.sparse_inputs(value)
    if not (sparse and _can_guard(rebuilder)) or rebuilder.accumulator in rebuilder.elements(value):
        return False
    absence = rebuilder.where_absent(sparse)
    quotients = [
        op
        for part in rebuilder.needs(value)
        if (op := part.defined_by(arith.DivFOp))
        and is_zero(absence[op.lhs])
        and isinstance(absence[part], Value)
        and divisors.has_small_factors(rebuilder, op.rhs)
    ]
    if not (quotients and _idle_at(rebuilder, value, [*sparse, *(op.result for op in quotients)])):
        return False
    if not all(op.is_speculatable() for op in [*rebuilder.kernel.body][:-1] if op.operands):
        return False
    reason = "visits the absent entries too if, at run time, a divisor may be zero or NaN"
    b.record_dense(rebuilder.kernel, Kind.DENSE_LOOP, reason)
    is_usual = all_of(b, [divisors.is_never_zero(rebuilder, op.rhs) for op in quotients])
    usual = partial(_build_guarded, rebuilder, sparse, every=False)
    unusual = partial(_build_dense, rebuilder)
    rebuilder.replace(either(b, is_usual, rebuilder.kernel.result.type, usual, unusual))
    return True


def _where_nonzero(
    rebuilder: Rebuilder, value: Value, absent: Sequence[Value], loops: Sequence[int]
) -> IndexedTensor:
    """A tensor over `loops` with a one where `value` is not zero although these are absent."""
    b, flag = rebuilder.b, IntegerType(8)

    def compute(body: BodyBuilder) -> Value:
        leave_out(body, value, absent)
        marked = arith.cast(b, arith.is_nonzero(b, body[value]), flag)
        return _without_zeros(b, marked) if loops else marked

    encoding = plain_encoding(range(len(loops)), dense_first=False) if loops else None
    empty = rebuilder.over(loops, flag, encoding)
    # Folding those zeros away may leave a body that plain sparsification declines.
    return empty._replace(tensor=rebuilder.build(empty, compute, loops, legalized=True))


def _build_dense(rebuilder: Rebuilder) -> Value:
    """The kernel as it is, but that a sparse output stores no zeros."""
    b, root = rebuilder.b, rebuilder.root
    filters = rebuilder.output.is_sparse and not (
        rebuilder.reduction_loops or uses_semirings(rebuilder.kernel)
    )

    def compute(body: BodyBuilder) -> Value:
        value = body.accumulating()[root]
        return _without_zeros(b, value) if filters else value

    return rebuilder.build(_own_output(rebuilder), compute, legalized=True)


def visit_absent_entries(rebuilder: Rebuilder) -> None:
    kernel, b = rebuilder.kernel, rebuilder.b
    outcome = "they count in its reduction" if rebuilder.reduction_loops else "its result is dense"
    reason = f"visits the absent entries too: its body may not give zero for them, so {outcome}"
    b.record_dense(kernel, Kind.DENSE_LOOP, reason)
    if rebuilder.has_pure_body:
        b.replace(kernel, _build_dense(rebuilder))
    else:
        accept(rebuilder)
