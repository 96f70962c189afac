"""Chooses the schedule of a kernel around the parts that are pinned, and tells if one is legal."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.algebra import legality
from sparse_opt.algebra.arrangement import Arrangement, arrange, original_merges, renumbered
from sparse_opt.algebra.completion import AS_LLVM, Policy, plan_kernel
from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.kernel import Kernel
from sparse_opt.algebra.order_search import OrderSearch, may_pair_all_rows
from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import UNPINNED, Pins, Schedule
from sparse_opt.formats import Levels

_MOST_LEVELS = 6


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
        return not found.is_about_pins and (pins.order is not None or not kernel.is_sorted)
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
