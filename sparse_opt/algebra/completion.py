"""Chooses the merges, assembly, workspace and parallel loops, once the order is settled."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.algebra import assembly, legality, merging, parallel
from sparse_opt.algebra.declined import Declined, DeclineError, Reason
from sparse_opt.algebra.kernel import Kernel
from sparse_opt.algebra.loop_order import Preference
from sparse_opt.algebra.parallel import Strategy
from sparse_opt.algebra.plan import Plan, plain_plan
from sparse_opt.algebra.schedule import UNPINNED, Assembly, Merge, Pins, Split, Workspace


class Policy(NamedTuple):
    """How the open parts are chosen. With none of these changed, as mlir-opt does."""

    parallelization: Strategy = Strategy.NONE
    preference: Preference = Preference.DEFAULT
    optimize: bool = False
    fears_long_dimensions: bool = False
    """Whether a dimension may be too long for an array of that length."""


AS_LLVM = Policy()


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
    plan = plan.under(plan.schedule._replace(merges=_merges(plan, pins, policy)))
    is_usual = pins == UNPINNED and not policy.optimize
    if is_usual and not assembly.assembly_fault(plan, plan.schedule.assembly):
        return _parallelized(plan, policy.parallelization)
    if pins.is_for_grid:
        plan = plan.under(plan.schedule._replace(split=pins.split or Split.ROWS))
    obstacles = []
    for kind in _assemblies(plan, pins, policy):
        assembled = _with_lookups(_assembled(plan, kind, pins, policy), pins, policy)
        if not (declined := legality.plan_obstacle(assembled)):
            return assembled
        obstacles.append(declined)
    return obstacles[0]


def _assemblies(plan: Plan, pins: Pins, policy: Policy) -> list[Assembly]:
    """In the order in which to try them."""
    if pins.assembly:
        return [pins.assembly]
    if pins.is_for_grid:
        return assembly.fastest_on_grid(plan) or [plan.schedule.assembly]
    has_threads = bool(policy.parallelization is not Strategy.NONE or pins.parallel)
    counted = plan.under(plan.schedule._replace(assembly=Assembly.COUNT_THEN_FILL))
    if has_threads and pins.parallel is None:
        has_threads = bool(_parallelized(counted, policy.parallelization).schedule.parallel)
    ranked = assembly.fastest_first(plan, has_threads=has_threads and pins.parallel != ())
    if not policy.optimize and plan.schedule.assembly in ranked:
        ranked.insert(0, plan.schedule.assembly)
    return ranked or [plan.schedule.assembly]


def _assembled(plan: Plan, kind: Assembly, pins: Pins, policy: Policy) -> Plan:
    plan = plan.under(plan.schedule._replace(assembly=kind))
    if assembly.assembly_fault(plan, kind):
        return plan
    best, *others = assembly.workspaces(plan, kind, fears_long=policy.fears_long_dimensions)
    if pins.is_for_grid and Workspace.BY_SIZE in others:
        best = Workspace.BY_SIZE
    plan = plan.under(plan.schedule._replace(workspace=pins.workspace or best))
    if pins.is_for_grid:
        from sparse_opt.algebra import grid  # noqa: PLC0415 - start-up

        return grid.mapped(plan, pins)
    if pins.parallel is None:
        return _parallelized(plan, policy.parallelization)
    return plan.under(plan.schedule._replace(parallel=pins.parallel, dense_only=pins.dense_only))


def _merges(plan: Plan, pins: Pins, policy: Policy) -> tuple[Merge, ...]:
    merges = [*plan.schedule.merges]
    for_cores = policy.optimize and not pins.is_for_grid
    for stage in plan.stages() if for_cores and plan.output.inserts else ():
        if merging.should_select(plan.accesses, stage, plan.sizes):
            merges[stage.loop] = Merge.SELECT
    for loop in range(len(merges)) if for_cores and not plan.output.inserts else ():
        if all(merging.should_take_each(plan, s) for s in plan.stages() if s.loop == loop):
            merges[loop] = Merge.EACH
    for stage in plan.stages() if plan.kernel.is_legalized else ():
        if merging.eager_seekers(plan.accesses, stage.lattice, stage.loop):
            merges[stage.loop] = Merge.SEEK
    return tuple(pin or merge for pin, merge in zip(pins.merges or merges, merges, strict=True))


def _with_lookups(plan: Plan, pins: Pins, policy: Policy) -> Plan:
    """In place of seeking. It comes last, since threads count for more than a table."""
    merges = [*plan.schedule.merges]
    for stage in plan.stages() if policy.optimize else ():
        is_open = merges[stage.loop] is Merge.SEEK and not (pins.merges and pins.merges[stage.loop])
        if is_open and merging.should_look_up(plan, stage, fears_long=policy.fears_long_dimensions):
            merges[stage.loop] = Merge.LOOKUP
    return plan.under(plan.schedule._replace(merges=tuple(merges)))


def _parallelized(plan: Plan, strategy: Strategy) -> Plan:
    if strategy is Strategy.NONE:
        return plan
    verdicts = [
        (stage.loop, strategy.objection(stage.loop, point))
        for stage in plan.stages()
        for point in stage.lattice
        if not parallel.objection(plan, stage, point) and not _shares_table(plan, stage.loop)
    ]
    loops = sorted({loop for loop, objection in verdicts if not objection})
    dense_only = any(objection for loop, objection in verdicts if loop in loops)
    return plan.under(plan.schedule._replace(parallel=tuple(loops), dense_only=dense_only))


def _shares_table(plan: Plan, loop: int) -> bool:
    """Whether a lookup that is pinned further in keeps the loop serial."""
    threaded = plan.under(plan.schedule._replace(parallel=(loop,)))
    return any(plan.looked_up(s) and not threaded.looked_up(s) for s in plan.stages())
