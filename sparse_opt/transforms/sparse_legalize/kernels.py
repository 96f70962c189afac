"""Takes one step to bring a kernel closer to what sparsification takes.

The kernels that a step builds or changes come back here, until nothing is in their way.
"""

from __future__ import annotations

from sparse_opt.algebra import assembly, merging
from sparse_opt.algebra.access import Move
from sparse_opt.algebra.choice import ScheduledKernel, drawback, follow_storage, order_by_blocks
from sparse_opt.algebra.declined import Declined, DeclineError, Reason
from sparse_opt.algebra.kernel import check_stays_sparse
from sparse_opt.algebra.order_search import may_pair_all_rows, plain_encoding
from sparse_opt.algebra.output import Mode
from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import Assembly, Merge, Pins
from sparse_opt.dialects import arith, linalg
from sparse_opt.formats import levels_of
from sparse_opt.sparsifier.origins import BLIND_USERS
from sparse_opt.sparsifier.pins import read_pins, write_pins
from sparse_opt.sparsifier.reader import LEGALIZED, is_sparse_kernel
from sparse_opt.storage.advice import refuse_symbols
from sparse_opt.transforms.sparse_legalize import (
    bodies,
    dense,
    folds,
    high_ranks,
    orders,
    outputs,
    reductions,
    repeats,
    splitting,
)
from sparse_opt.transforms.sparse_legalize.at_absence import is_pure
from sparse_opt.transforms.sparse_legalize.legalizer import Kind, Legalizer
from sparse_opt.transforms.sparse_legalize.presence import without_semiring_ops
from sparse_opt.transforms.sparse_legalize.rebuilding import Rebuilder, empty_like

_MOST_GUARDED = 8
"""Sparse inputs times loops."""
_REPEATS_IN_PLACE = Declined(Reason.OUTPUT_NOT_EMPTY, "it may store a coordinate twice")


def legalize_kernel(op: linalg.StructuredOp, b: Legalizer) -> None:
    if not (is_sparse_kernel(op) or bodies.uses_semirings(op)):
        return
    refuse_symbols(op)
    if not isinstance(op, linalg.GenericOp):
        _generalize(op, b)
        return
    if read_pins(op).copies:
        orders.make_pinned_copies(op, b)
    outputs.start_from_identity(Rebuilder(op, b))
    if is_sparse_kernel(op):
        _legalize_generic(op, b)
    else:
        without_semiring_ops(op, b)


def _legalize_generic(op: linalg.GenericOp, b: Legalizer) -> None:
    rebuilder = Rebuilder(op, b)
    if len(op.results) != 1:
        if not (op.results and splitting.split_results(rebuilder)):
            dense.run_kernel_densely(op, b, "its results cannot be computed one by one")
        return
    if reductions.undo_zero_filling(rebuilder) or reductions.store_semiring_terms(rebuilder):
        return
    if b.goals.follow_entries and _shorten_dense_loops(rebuilder):
        return
    outlook = _outlook(rebuilder)
    if isinstance(outlook, ScheduledKernel):
        _refine(rebuilder, outlook)
        return
    try:
        _rewrite(rebuilder, outlook)
    except DeclineError as refusal:
        too_large = refusal.declined.reason is Reason.TOO_LARGE
        if not (too_large and splitting.split_expression(rebuilder)):
            dense.run_kernel_densely(op, b, refusal.declined.reason.value)


def _shorten_dense_loops(rebuilder: Rebuilder) -> bool:
    """For a sum such as that of `(a - mean)²`, or a mask such as `a > t`, which compile as they
    are, but into loops over all coordinates."""
    kernel = rebuilder.kernel
    if LEGALIZED in kernel.attributes or kernel in rebuilder.b.arranged:
        return False
    if not (rebuilder.reduction_loops or _is_mask(rebuilder)):
        return False
    try:
        is_dense = _has_ordinary_body(rebuilder) and bodies.visits_absent_entries(rebuilder)
    except DeclineError:  # Too large a lattice, which is split first.
        return False
    if rebuilder.reduction_loops:
        return is_dense and reductions.count_absent_entries(rebuilder)
    ways = bodies.skip_absent_entries, bodies.skip_if_zero_at_run_time
    return is_dense and any(way(rebuilder) for way in ways)


def _is_mask(rebuilder: Rebuilder) -> bool:
    """Whether it compares, and may leave out the zeros of its new sparse result unnoticed."""
    kernel, output = rebuilder.kernel, rebuilder.output
    compares = any(isinstance(op, arith.CmpFOp | arith.CmpIOp) for op in kernel.body)
    is_unwatched = all(isinstance(user, BLIND_USERS) for user in kernel.result.users)
    return compares and is_unwatched and output.is_sparse and outputs.is_fillable(output)


def _outlook(rebuilder: Rebuilder) -> ScheduledKernel | Declined:
    """What the later passes make of the kernel. Only the pins on its order call for rewrites."""
    found = follow_storage(rebuilder.value, Pins(*read_pins(rebuilder.kernel)[:2]))
    if isinstance(found, Declined):
        pins = read_pins(rebuilder.kernel)
        if not (order := order_by_blocks(rebuilder.value, pins, rebuilder.b.policy)):
            return found
        write_pins(rebuilder.kernel, pins._replace(order=order))
        rebuilder.b.arranged[rebuilder.kernel] = pins
        return _outlook(rebuilder)
    if rebuilder.kernel not in rebuilder.b.arranged and rebuilder.value.fixed_loops:
        return Declined(Reason.ORDER_MATTERS)
    if found.plan.output.mode is Mode.IN_PLACE and repeats.changes_repeats_in_place(rebuilder):
        return _REPEATS_IN_PLACE
    return drawback(found, rebuilder.b.policy) or found


def _refine(rebuilder: Rebuilder, found: ScheduledKernel) -> None:
    """For a kernel that compiles, but perhaps not for repeats, or at the cost of its entries."""
    kernel, b, pins = rebuilder.kernel, rebuilder.b, read_pins(rebuilder.kernel)
    is_open = pins.order is None and pins.copies is None
    if b.goals.reorder_products and is_open and may_pair_all_rows(rebuilder.value.nest):
        orders.arrange(rebuilder)
        return
    if b.goals.avoid_insertion and is_open and _needs_copy_for_grid(rebuilder, found):
        orders.arrange(rebuilder)
        return
    is_eager = b.goals.follow_entries or kernel in b.arranged
    sought = _sought(found, pins, is_eager=is_eager)
    if not repeats.sum_repeats(rebuilder, sought) and is_eager:
        _follow_entries(rebuilder, found.plan, seeks=bool(sought))


def _needs_copy_for_grid(rebuilder: Rebuilder, found: ScheduledKernel) -> bool:
    """A window or a stride over a sparse level starts where it stopped, which takes one thread.
    And threads cannot fill the batch levels that a transposed copy would keep."""
    output, ((nest, copies), plan) = rebuilder.output, found
    if rebuilder.kernel in rebuilder.b.arranged or rebuilder.value.fixed_loops:
        return False
    if output.is_sparse and not outputs.is_fillable(output):
        return False
    if any(nest.operands[copy.operand].levels.batch_rank for copy in copies):
        return True
    steps = (step for access in plan.accesses[:-1] for step in access.steps if step.type.is_sparse)
    return any(
        step.move is Move.SLIDE or (not step.loop and (step.stride, step.offset) != (1, 0))
        for step in steps
    )


def _sought(found: ScheduledKernel, pins: Pins, *, is_eager: bool) -> set[int]:
    """The positions of the inputs in which merges will seek."""
    sought: set[int] = set()
    for stage in found.plan.stages():
        pin = pins.merges[found.arrangement.nest.original_of(stage.loop)] if pins.merges else None
        if pin in (Merge.SEEK, Merge.LOOKUP) or (is_eager and pin is None):
            seekers = merging.seekers if pin is Merge.SEEK else merging.eager_seekers
            sought.update(seekers(found.plan.accesses, stage.lattice, stage.loop))
    return sought


def _follow_entries(rebuilder: Rebuilder, plan: Plan, *, seeks: bool) -> None:
    kernel, b, count = rebuilder.kernel, rebuilder.b, len(plan.sizes)
    shares = (
        merging.can_share_loops(plan.accesses, s.lattice, s.loop, count) for s in plan.stages()
    )
    if plan.output.inserts and high_ranks.is_deep(kernel.result.type):
        listed = empty_like(b, kernel.outputs[0], high_ranks.list_for(kernel.result.type))
        outputs.compute_into(kernel, b, len(kernel.inputs), listed)
    elif LEGALIZED not in kernel.attributes and (seeks or any(shares)):
        bodies.accept(rebuilder)
    elif why := _objection_to_insertion(plan, b):
        levels = levels_of(kernel.result)
        dims = [*dict.fromkeys(map(levels.dim_of, range(levels.lvl_rank)))]
        type = levels.with_encoding(plain_encoding(dims, dense_first=False))
        b.record(Kind.COPY, f"of the output: {why}", type)
        stand_in = empty_like(b, kernel.outputs[0], type)
        outputs.compute_into(kernel, b, len(kernel.inputs), stand_in)


def _objection_to_insertion(plan: Plan, b: Legalizer) -> str | None:
    """Its workspace is as long as the last level, and it takes one entry after another."""
    nest = plan.kernel.nest
    if b.goals.avoid_insertion and plan.output.inserts and not assembly.output_tiers(plan):
        is_shared = assembly.pattern_source(plan) is not None
        return None if is_shared else "threads cannot fill its own levels"
    if not (b.policy.fears_long_dimensions and plan.output.mode is Mode.EXPAND):
        return None
    is_long = not nest.is_affordable(nest.output.loops[-1])
    is_inserted = assembly.fastest_first(plan)[0] is Assembly.INSERT
    return "its own levels cannot take a hashed workspace" if is_long and is_inserted else None


def _generalize(op: linalg.StructuredOp, b: Legalizer) -> None:
    maps, kinds, region = op.indexing_maps, op.iterator_types, op.region.take()
    for output in op.outputs[len(region.entry.arguments) - len(op.inputs) :]:
        region.entry.add_argument(linalg.scalar_type(output), op.loc)
    generic = linalg.generic(b, op.inputs, op.outputs, maps, kinds, region=region)
    linalg.copy_schedule(op, generic)
    b.replace(op, generic)


def _rewrite(rebuilder: Rebuilder, declined: Declined) -> None:
    """Raises `DeclineError` if only splitting or dense copies can help."""
    kernel, b = rebuilder.kernel, rebuilder.b
    if _drop_unused_ops(kernel, b):
        return
    if fault := rebuilder.value.fault:
        raise DeclineError(fault.reason)
    if folds.isolate_output(rebuilder):
        return
    if declined.reason is Reason.TOO_LARGE or kernel in b.arranged:
        raise DeclineError(declined.reason)
    if LEGALIZED not in kernel.attributes and not _has_ordinary_body(rebuilder):
        _legalize_body(rebuilder)
    elif not rebuilder.output.is_sparse or outputs.is_fillable(rebuilder.output):
        orders.arrange(rebuilder)
    elif not (outputs.make_fillable(rebuilder) or outputs.read_pattern_as_input(rebuilder)):
        _update_dense_copy(kernel, b)


def _update_dense_copy(kernel: linalg.GenericOp, b: Legalizer) -> None:
    if bodies.uses_semirings(kernel):
        raise DeclineError(Reason.OUTPUT_NOT_EMPTY)  # The copy would not tell what is absent.
    reason = "updates a dense copy of its output, since it may change any element many times"
    b.record_dense(kernel, Kind.DENSE_COPY, reason)
    outputs.compute_densely(kernel, b, len(kernel.inputs))


def _drop_unused_ops(kernel: linalg.GenericOp, b: Legalizer) -> bool:
    """Sparsification cannot tell that a call has no side effects."""
    dropped = False
    for op in [*kernel.body][-2::-1]:
        if not any(result.users for result in op.results) and is_pure(op, b.symbols):
            b.erase(op)
            b.modified(kernel)
            dropped = True
    return dropped


def _has_ordinary_body(rebuilder: Rebuilder) -> bool:
    try:
        check_stays_sparse(rebuilder.value)
    except DeclineError:
        return False
    return True


def _legalize_body(rebuilder: Rebuilder) -> None:
    if rebuilder.output.map.is_permutation and outputs.make_fillable(rebuilder):
        return
    if not bodies.visits_absent_entries(rebuilder):
        # A product would still be set to zero once for each absent entry.
        is_slow = rebuilder.b.goals.follow_entries and reductions.is_product(rebuilder)
        if not (is_slow and reductions.count_absent_entries(rebuilder)):
            bodies.accept(rebuilder)
        return
    # A guard hides the ops behind it, so what may need splitting is split first.
    sparse = rebuilder.sparse_inputs(rebuilder.root)
    if len(sparse) * rebuilder.kernel.loop_count > _MOST_GUARDED and splitting.split_expression(
        rebuilder
    ):
        return
    cheap_ways = (
        bodies.skip_absent_entries,
        reductions.count_absent_entries,
        bodies.skip_if_zero_at_run_time,
        splitting.split_quotient,
        bodies.skip_if_divisors_allow,
    )
    if not any(way(rebuilder) for way in cheap_ways):
        bodies.visit_absent_entries(rebuilder)
