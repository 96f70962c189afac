"""Whether the parts of a schedule suit a kernel."""

from __future__ import annotations

from sparse_opt.algebra import assembly, merging, parallel
from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.loop_nest import LoopNest
from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import Copy, Merge
from sparse_opt.ir.diagnostics import Malformed


def copies_obstacle(nest: LoopNest, copies: tuple[Copy, ...]) -> Declined | None:
    for copy in copies:
        is_repeated = sum(other.operand == copy.operand for other in copies) > 1
        if fault := "it is copied twice" if is_repeated else _copy_fault(nest, copy):
            return Declined(Reason.COPY, fault, tensor=copy.operand)
    return None


def _copy_fault(nest: LoopNest, copy: Copy) -> str | None:
    """A stored zero is not an absent entry, so a copy must store what the operand does."""
    if copy.operand not in range(len(nest.operands)):
        return f"the operands are 0 to {len(nest.inputs)}"
    operand, encoding = nest.operands[copy.operand], copy.encoding
    if not operand.encoding:
        return "it is not a sparse tensor"
    if encoding is None:
        return "a dense copy would store its absent entries" if operand.is_sparse else None
    try:
        encoding.verify_as_encoding(operand.levels.dim_shape, operand.levels.element)
    except Malformed as fault:
        return fault.message
    own = operand.encoding
    if not (encoding.is_permutation or {*encoding.dim_to_lvl.results} == {*own.dim_to_lvl.results}):
        return "other blocks would store absent entries"
    if encoding.is_slice or encoding.explicit_val not in (None, own.explicit_val):
        return "a copy cannot be a slice, or have other values"
    last, old = encoding.lvl_types[-1], operand.levels.lvl_types[-1]
    if last.is_padded or (old.is_sparse and not last.is_sparse):
        return "its last level would store absent entries"
    return None


def plan_obstacle(plan: Plan) -> Declined | None:
    """For what the schedule of a plan says beyond the order and the copies."""
    schedule = plan.schedule
    for loop, merge in enumerate(schedule.merges):
        if merge is not Merge.BRANCH and (fault := _merge_fault(plan, loop)):
            return Declined(Reason.MERGE, fault, loop=loop)
    if declined := _output_obstacle(plan):
        return declined
    for loop in schedule.parallel:
        cases = [(s, case) for s in plan.stages() if s.loop == loop for case in s.cases]
        if not any(plan.is_parallel(*case) for case in cases):
            why = parallel.objection(plan, cases[0][0], cases[0][1].point) or parallel.Serial.SPARSE
            return Declined(Reason.PARALLEL, why.value, loop=loop)
    if schedule.split is None:
        return None
    from sparse_opt.algebra.grid import split_fault  # noqa: PLC0415 - start-up

    return Declined(Reason.SPLIT, fault) if (fault := split_fault(plan)) else None


def _merge_fault(plan: Plan, loop: int) -> str | None:
    if plan.schedule.merges[loop] is Merge.SELECT:
        faults = [merging.select_fault(plan.accesses, s) for s in plan.stages() if s.loop == loop]
        return faults[0] if all(faults) else None
    if plan.schedule.merges[loop] is Merge.EACH:
        faults = [merging.each_fault(plan, s) for s in plan.stages() if s.loop == loop]
        return next(filter(None, faults), None)
    if plan.schedule.merges[loop] is Merge.LOOKUP:
        faults = [merging.lookup_fault(plan, s) for s in plan.stages() if s.loop == loop]
        return faults[0] if all(faults) else None
    if not any(plan.seekers(stage) for stage in plan.stages() if stage.loop == loop):
        return "it has no operand whose entries matter only where another sparse one has some"
    return None


def _output_obstacle(plan: Plan) -> Declined | None:
    kind, workspace = plan.schedule.assembly, plan.schedule.workspace
    if fault := assembly.assembly_fault(plan, kind):
        return Declined(Reason.ASSEMBLY, fault)
    possible = assembly.workspaces(plan, kind, fears_long=False)
    if workspace in possible:
        return None
    names = ", ".join(other.value for other in possible if other)
    return Declined(Reason.WORKSPACE, f"with {kind.value} it takes {names or 'none'}")
