"""Chooses the schedule of a kernel, around the parts that are pinned."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.algebra import assembly, legality, merging, parallel
from sparse_opt.algebra.arrangement import Arrangement, arrange, original_merges, renumbered
from sparse_opt.algebra.declined import Declined, DeclineError, Reason
from sparse_opt.algebra.kernel import Kernel
from sparse_opt.algebra.loop_order import Preference
from sparse_opt.algebra.order_search import OrderSearch, may_pair_all_rows
from sparse_opt.algebra.parallel import Strategy
from sparse_opt.algebra.plan import Plan, plain_plan
from sparse_opt.algebra.schedule import UNPINNED, Assembly, Merge, Pins, Schedule
from sparse_opt.formats import Levels

_MOST_LEVELS = 6


class Policy(NamedTuple):
    """How the open parts are chosen. With none of these changed, as mlir-opt does."""

    parallelization: Strategy = Strategy.NONE
    preference: Preference = Preference.DEFAULT
    optimize: bool = False
    fears_long_dimensions: bool = False
    """Whether a dimension may be too long for an array of that length."""


AS_LLVM = Policy()


class ScheduledKernel(NamedTuple):
    """What comes of a kernel. The plan's loops are those of the arrangement."""

    arrangement: Arrangement
    plan: Plan

    @property
    def schedule(self) -> Schedule:
        """In terms of the loops that the kernel had."""
        nest, inner = self.arrangement.nest, self.plan.schedule
        return inner._replace(
            order=self.arrangement.order,
            copies=self.arrangement.copies,
            parallel=tuple(n for n, own in enumerate(nest.pieces) if own[0] in inner.parallel),
            merges=original_merges(nest, inner.merges),
        )


def obstacle(kernel: Kernel, schedule: Schedule) -> Declined | None:
    """Why a kernel cannot take a schedule; None if it can."""
    found = follow_storage(kernel, Pins(*schedule))
    return found if isinstance(found, Declined) else None


def choose(kernel: Kernel, pins: Pins = UNPINNED, policy: Policy = AS_LLVM) -> Schedule | Declined:
    """mlir-opt's order where that serves, and else the cheapest with the copies that it needs."""
    pins = pins._replace(order=order_by_blocks(kernel, pins, policy) or pins.order)
    found = follow_storage(kernel, pins, policy)
    if _calls_for_search(kernel, pins, policy, found):
        search = OrderSearch(kernel, fears_long_dimensions=policy.fears_long_dimensions)
        order = search.cheapest() if pins.order is None else pins.order
        if declined := search.obstacle(order):
            return declined
        dense = [loop for loop in search.looked_up(order) if search.affordable[loop]]
        copies = [search.copy(number, order, dense) for number in search.faults(order)]
        if pins.copies is None and None not in copies:
            pins = pins._replace(copies=tuple(filter(None, copies)))
        found = follow_storage(kernel, pins._replace(order=order), policy)
    return found if isinstance(found, Declined) else found.schedule


def order_by_blocks(kernel: Kernel, pins: Pins, policy: Policy) -> tuple[int, ...] | None:
    """For a product of blocks, which mlir-opt cannot order since it has no workspace of blocks."""
    is_open = pins.order is None and not (pins.copies or kernel.is_sorted)
    if not is_open or kernel.nest.output.levels.is_permutation:
        return None
    if not (policy.optimize or pins.assembly or pins.workspace):
        return None
    if not isinstance(follow_storage(kernel, Pins(None, pins.copies), policy), Declined):
        return None
    order = OrderSearch(kernel, fears_long_dimensions=False).cheapest()
    found = follow_storage(kernel, pins._replace(order=order, copies=()), policy)
    return order if isinstance(found, ScheduledKernel) and not drawback(found, policy) else None


def _calls_for_search(
    kernel: Kernel, pins: Pins, policy: Policy, found: ScheduledKernel | Declined
) -> bool:
    if isinstance(found, Declined):
        return found.reason not in _PINNED_PARTS and (
            pins.order is not None or not kernel.is_sorted
        )
    if kernel.is_sorted or pins.copies is not None:
        return False
    pairs_rows = policy.optimize and pins.order is None and may_pair_all_rows(kernel.nest)
    is_unwritable = legality.copies_obstacle(kernel.nest, found.arrangement.copies)
    return bool(pairs_rows or is_unwritable or drawback(found, policy))


def follow_storage(
    kernel: Kernel, pins: Pins, policy: Policy = AS_LLVM
) -> ScheduledKernel | Declined:
    """What sparse-reinterpret-map and sparsification make of a kernel, if that is right."""
    if declined := legality.copies_obstacle(kernel.nest, pins.copies or ()):
        return declined
    arranged = arrange(kernel.nest, pins, policy.preference, is_sorted=kernel.is_sorted)
    if isinstance(arranged, Declined):
        return arranged
    nest, fixed = arranged.nest, kernel.fixed_loops
    visited = [old for old in map(nest.original_of, nest.loops) if old in fixed] if fixed else []
    if visited != sorted(visited):
        return Declined(Reason.ORDER_MATTERS)
    pins = renumbered(pins._replace(order=None, copies=None), nest)
    plan = plan_kernel(kernel._replace(nest=nest, is_sorted=True), pins, policy)
    if isinstance(plan, Plan):
        return ScheduledKernel(arranged, plan)
    return plan if plan.loop is None else plan._replace(loop=nest.original_of(plan.loop))


def drawback(outcome: ScheduledKernel, policy: Policy) -> Declined | None:
    """Why other copies would serve better, although loops can be built."""
    (nest, copies), plan = outcome
    if any(access.searched_levels for access in plan.accesses):
        return Declined(Reason.SUBSCRIPT, "a search at every point costs more than a copy")
    if plan.output.inserts and any(type.is_padded for type in nest.output.levels.lvl_types):
        return Declined(Reason.OUTPUT_ORDER, "n:m groups have to be filled up")
    # A transposed copy keeps the types of its levels, so a dense one gets another dimension.
    for number, _ in copies if policy.optimize else ():
        copy = nest.operands[number]
        fits = all(nest.is_affordable(loop, number) for loop in filter(copy.spans, copy.loops))
        if (policy.fears_long_dimensions and not fits) or is_deep(copy.levels):
            return Declined(Reason.LOOP_ORDER, "a transposed copy needs other levels")
    return None


def is_deep(levels: Levels) -> bool:
    """Whether a tensor has too many arrays to carry them through the loops that fill it."""
    is_listable = levels.is_permutation and levels.is_all_ordered and not levels.batch_rank
    own_arrays = [t.is_sparse and (t.soa or not t.is_branchless) for t in levels.lvl_types]
    return is_listable and sum(own_arrays) > _MOST_LEVELS


def plan_kernel(kernel: Kernel, pins: Pins = UNPINNED, policy: Policy = AS_LLVM) -> Plan | Declined:
    """For a kernel that is arranged already: chooses the rest of its schedule."""
    loops = tuple(kernel.nest.loops)
    if not kernel.is_sorted or pins.copies or pins.order not in (None, loops):
        return Declined(Reason.UNSCHEDULED)
    for number, operand in enumerate(kernel.nest.operands):
        if operand.is_mapped:
            return Declined(Reason.MAPPED_OPERAND, tensor=number)
    try:
        plan = plain_plan(kernel)
    except DeclineError as refusal:
        return refusal.declined
    usual = plan.schedule.assembly
    if pins == UNPINNED and not policy.optimize and not assembly.assembly_fault(plan, usual):
        return _parallelized(
            _with(plan, merges=_merges(plan, pins, policy)), policy.parallelization
        )
    plan = _with(plan, merges=_merges(plan, pins, policy))
    plans = [_assembled(plan, kind, pins, policy) for kind in _assemblies(plan, pins, policy)]
    obstacles = [legality.plan_obstacle(each) for each in plans]
    return plans[obstacles.index(None)] if None in obstacles else obstacles[0] or plan


def _assemblies(plan: Plan, pins: Pins, policy: Policy) -> list[Assembly]:
    """In the order in which to try them."""
    if pins.assembly:
        return [pins.assembly]
    has_threads = bool(policy.parallelization is not Strategy.NONE or pins.parallel)
    counted = _with(plan, assembly=Assembly.COUNT_THEN_FILL)
    if has_threads and pins.parallel is None:
        has_threads = bool(_parallelized(counted, policy.parallelization).schedule.parallel)
    ranked = assembly.fastest_first(plan, has_threads=has_threads and pins.parallel != ())
    if not policy.optimize and plan.schedule.assembly in ranked:
        ranked.insert(0, plan.schedule.assembly)
    return ranked or [plan.schedule.assembly]


def _assembled(plan: Plan, kind: Assembly, pins: Pins, policy: Policy) -> Plan:
    plan = _with(plan, assembly=kind)
    if assembly.assembly_fault(plan, kind):
        return plan
    best, *_ = assembly.workspaces(plan, kind, fears_long=policy.fears_long_dimensions)
    plan = _with(plan, workspace=pins.workspace or best)
    if pins.parallel is None:
        return _parallelized(plan, policy.parallelization)
    return _with(plan, parallel=pins.parallel, dense_only=pins.dense_only)


def _with(plan: Plan, **parts: object) -> Plan:
    return plan._replace(schedule=plan.schedule._replace(**parts))  # type: ignore[arg-type]


def _merges(plan: Plan, pins: Pins, policy: Policy) -> tuple[Merge, ...]:
    merges = [*plan.schedule.merges]
    for stage in plan.stages() if policy.optimize and plan.output.inserts else ():
        if merging.should_select(plan.accesses, stage, plan.sizes):
            merges[stage.loop] = Merge.SELECT
    for stage in plan.stages() if plan.kernel.is_legalized else ():
        if merging.eager_seekers(plan.accesses, stage.lattice, stage.loop):
            merges[stage.loop] = Merge.SEEK
    return tuple(pin or merge for pin, merge in zip(pins.merges or merges, merges, strict=True))


def _parallelized(plan: Plan, strategy: Strategy) -> Plan:
    if strategy is Strategy.NONE:
        return plan
    verdicts = [
        (stage.loop, strategy.objection(stage.loop, point))
        for stage in plan.stages()
        for point in stage.lattice
        if not parallel.objection(plan, stage, point)
    ]
    loops = sorted({loop for loop, objection in verdicts if not objection})
    dense_only = any(objection for loop, objection in verdicts if loop in loops)
    return _with(plan, parallel=tuple(loops), dense_only=dense_only)


_PINNED_PARTS = {
    Reason.COPY: "copies",
    Reason.PARALLEL: "parallel",
    Reason.MERGE: "merges",
    Reason.ASSEMBLY: "assembly",
    Reason.WORKSPACE: "workspace",
}


def is_about_pins(declined: Declined) -> bool:
    return declined.reason in _PINNED_PARTS


def nearest_legal(kernel: Kernel, pins: Pins, policy: Policy = AS_LLVM) -> Pins:
    """`pins`, with a choice that works in the place of each that does not."""
    given, search = pins, OrderSearch(kernel, fears_long_dimensions=False)
    if pins.order is not None and search.obstacle(pins.order):
        pins = pins._replace(order=search.nearest(pins.order))
    while isinstance(found := choose(kernel, pins, policy), Declined):
        if (relaxed := _relaxed(pins, found)) == pins:
            return pins
        pins = relaxed
    if given.parallel and not pins.parallel:
        singly = (pins._replace(parallel=(loop,)) for loop in found.order)
        pins = next((p for p in singly if isinstance(choose(kernel, p, policy), Schedule)), pins)
        found = choose(kernel, pins, policy)
        assert isinstance(found, Schedule)
    merges = zip(given.merges or (), found.merges, strict=False)
    return pins._replace(
        copies=None if given.copies is None else found.copies,
        merges=tuple(pin and merge for pin, merge in merges) or None,
        assembly=given.assembly and found.assembly,
        workspace=given.workspace and found.workspace,
    )


def _relaxed(pins: Pins, declined: Declined) -> Pins:
    """Without the pin that is at fault."""
    if declined.reason is Reason.PARALLEL and pins.parallel:
        return pins._replace(parallel=tuple(n for n in pins.parallel if n != declined.loop))
    if declined.reason is Reason.MERGE and pins.merges:
        kept = (None if loop == declined.loop else pin for loop, pin in enumerate(pins.merges))
        return pins._replace(merges=tuple(kept))
    return pins._replace(**{_PINNED_PARTS.get(declined.reason, "copies"): None})  # type: ignore[arg-type]
