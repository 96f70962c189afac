"""Whether the parts of a schedule suit a kernel."""

from __future__ import annotations

from sparse_opt.algebra import parallel
from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.loop_nest import LoopNest
from sparse_opt.algebra.plan import Plan
from sparse_opt.algebra.schedule import Assembly, Copy, Merge, Workspace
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
    return None


def _merge_fault(plan: Plan, loop: int) -> str | None:
    if plan.schedule.merges[loop] is Merge.SELECT:
        return "its cases need branches"
    if not any(plan.seekers(stage) for stage in plan.stages() if stage.loop == loop):
        return "it has no operand whose entries matter only where another sparse one has some"
    return None


def _output_obstacle(plan: Plan) -> Declined | None:
    schedule, output = plan.schedule, plan.output
    if schedule.assembly is not (Assembly.INSERT if output.inserts else Assembly.STORE):
        return Declined(Reason.ASSEMBLY, f"it {output.mode.value}")
    if schedule.workspace is not (None if output.workspace_loop is None else Workspace.DENSE):
        return Declined(Reason.WORKSPACE, f"it {output.mode.value}")
    return None
