"""Ways to merge that mlir-opt lacks."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING

from sparse_opt.algebra.access import BEFORE_LOOPS, AccessPath
from sparse_opt.algebra.at_zero import REDUCE
from sparse_opt.algebra.expression import always_yields, applications
from sparse_opt.algebra.lattice import Lattice, is_total
from sparse_opt.algebra.parallel import as_accumulation
from sparse_opt.algebra.schedule import Assembly

if TYPE_CHECKING:
    from sparse_opt.algebra.plan import Plan, Stage

_MOST_NESTS = 6
"""The cases of a loop, times the loops inside it."""
_MOST_SELECTED = 48
"""Beyond about this many additions in all cases, a mispredicted branch is the cheaper."""


def eager_seekers(accesses: Sequence[AccessPath], lattice: Lattice, loop: int) -> tuple[int, ...]:
    """The operands that should jump ahead to the coordinates of the others.

    Stepping through `x` in `A(i, j) * x(j)` would take all of `x` for each row.
    """
    return tuple(n for n in _able_to_seek(accesses, lattice) if _starts_over(accesses[n], loop))


def seekers(accesses: Sequence[AccessPath], lattice: Lattice, loop: int) -> tuple[int, ...]:
    """Those that do, in a loop that seeks: the ones that start over, or else all that can."""
    merged = (a for a in accesses if (step := a.step_of(loop)) and step.type.is_sparse)
    if any(access.is_plain and _starts_over(access, loop) for access in merged):
        return eager_seekers(accesses, lattice, loop)
    return _able_to_seek(accesses, lattice)


def _able_to_seek(accesses: Sequence[AccessPath], lattice: Lattice) -> tuple[int, ...]:
    """The operands whose entries matter only where another has one too."""
    if is_total(lattice):
        return ()
    alone = [point.stored for point in lattice]
    return tuple(n for n in lattice[0].tensors if 1 << n not in alone and accesses[n].is_plain)


def _starts_over(access: AccessPath, loop: int) -> bool:
    """Whether an outer loop brings the operand back to the same entries."""
    return not all(map(access.step_of, range(loop)))


def looked_up(accesses: Sequence[AccessPath], stage: Stage) -> tuple[int, ...]:
    """All operands of an intersection but its leader, whose segment changes most often."""
    merged = stage.lattice[0].tensors
    leader = max(merged, key=lambda n: _entered_at(accesses[n], stage.loop))
    return tuple(n for n in merged if n != leader)


def _entered_at(access: AccessPath, loop: int) -> int:
    """The loop that settles which segment `loop` runs over."""
    return max((step.loop for step in access.steps if step.loop < loop), default=BEFORE_LOOPS)


def lookup_fault(plan: Plan, stage: Stage) -> str | None:
    """Why a loop cannot follow one operand and look the others up."""
    merged = [plan.accesses[tensor] for tensor in stage.lattice[0].tensors]
    if len(stage.cases) > 1 or len(merged) < 2:
        return "it is no intersection of sparse operands"
    if not all(access.is_plain for access in merged):
        return "an operand is not read as it is stored"
    for tensor in looked_up(plan.accesses, stage):
        step = plan.accesses[tensor].step_of(stage.loop)
        if not step or not step.type.unique or step.type.is_padded:
            return "an operand that would be looked up may repeat a coordinate"
        if plan.schedule.split:
            return "a grid has no tables"
        if step.level and any(loop < stage.loop for loop in plan.schedule.parallel):
            return "the iterations of a parallel loop around it would share a table"
    return None


def should_look_up(plan: Plan, stage: Stage, *, fears_long: bool) -> bool:
    """A table pays if a loop in between uses it again and again."""
    if lookup_fault(plan, stage) or (fears_long and not plan.kernel.nest.is_affordable(stage.loop)):
        return False
    others = (plan.accesses[tensor] for tensor in looked_up(plan.accesses, stage))
    return all(_entered_at(access, stage.loop) < stage.loop - 1 for access in others)


def seekers_beside_lookup(accesses: Sequence[AccessPath], stage: Stage) -> tuple[int, ...]:
    """A leader that starts over must not be stepped through for a few entries of the others.

    So where its segment is far the longer, the loop seeks after all.
    """
    merged = stage.lattice[0].tensors
    (leader,) = {*merged} - {*looked_up(accesses, stage)}
    return tuple(merged) if _starts_over(accesses[leader], stage.loop) else ()


def sieved(plan: Plan, stage: Stage) -> tuple[int, ...]:
    """The leader of a lookup in one vector, if serial loops take all its entries once."""
    others, accesses = plan.looked_up(stage), plan.accesses
    if len(others) != 1 or plan.seekers(stage) or plan.schedule.parallel or not stage.loop:
        return ()
    (leader,) = {*stage.lattice[0].tensors} - {*others}
    outer = (s for s in plan.stages() if s.loop < stage.loop)
    is_alone = all(len(s.cases) == 1 and {*s.lattice[0].tensors} <= {leader} for s in outer)
    is_packed = all(step.type.is_packed and step.type.unique for step in accesses[leader].steps)
    is_first = _entered_at(accesses[others[0]], stage.loop) == BEFORE_LOOPS
    return (leader,) if is_alone and is_packed and is_first else ()


def can_share_loops(
    accesses: Sequence[AccessPath], lattice: Lattice, loop: int, loop_count: int
) -> bool:
    """Whether one nest of inner loops should serve all cases, so that code is linear in the rank.

    An operand that lacks the coordinate has no entries in the next loop, which is all that the
    cases differ in.
    """
    if len(lattice) < 2 or len(lattice) * (loop_count - loop - 1) <= _MOST_NESTS:
        return False
    merged = [accesses[tensor] for tensor in lattice[0].tensors]
    following = [access.step_of(loop + 1) for access in merged]
    is_listed = all(step and step.type.is_sparse for step in following)
    return is_listed and all(access.is_plain for access in merged)


def select_fault(accesses: Sequence[AccessPath], stage: Stage) -> str | None:
    """Why a merge cannot compute all its cases and then choose one."""
    leader = stage.lattice[0]
    if len(stage.cases) < 2 or is_total(stage.lattice) or stage.shares_loops:
        return "it is no merge of sparse operands with several cases"
    read = [access for access in accesses if leader.expression.reads(access.tensor)]
    steps = [step for access in read for step in access.steps if step.loop >= stage.loop]
    if not all(access.is_plain for access in read) or not all(step.type.unique for step in steps):
        return "an operand is not read as it is stored, or repeats coordinates"
    inner = [s for case in stage.cases for s in _nested(case.inner)]
    if any(len(s.cases) > 1 or s.cases[0].point.stored for s in inner):
        return "its cases have different loops inside them"
    ops = [node.op for node in applications(leader.expression)]
    if None in (op.cost for op in ops) or not all(
        always_yields(p.expression) for p in stage.lattice
    ):
        return "its body may trap, or store nothing"
    return None


def _nested(stage: Stage | None) -> list[Stage]:
    return [stage, *_nested(stage.cases[0].inner)] if stage else []


def should_select(accesses: Sequence[AccessPath], stage: Stage, sizes: Sequence[int]) -> bool:
    inside = sizes[stage.loop + 1 :]
    if select_fault(accesses, stage) or min(inside, default=1) < 1:
        return False
    nodes = (node for point in stage.lattice for node in applications(point.expression))
    return prod(inside) * (len(stage.cases) + sum(n.op.cost or 0 for n in nodes)) <= _MOST_SELECTED


def each_fault(plan: Plan, stage: Stage) -> str | None:
    """Why a loop cannot take the entries of a run one by one."""
    tensors = stage.lattice[0].tensors
    is_alone = (len(s.cases) == 1 and {*s.lattice[0].tensors} <= {*tensors} for s in _nested(stage))
    if len(tensors) != 1 or not all(is_alone):
        return "it and the loops inside it do not follow one sparse operand alone"
    access, output = plan.accesses[tensors[0]], plan.output
    step = access.step_of(stage.loop)
    if not step or step.type.unique or not access.is_plain or not access.steps[-1].type.unique:
        return "it is not over the runs of a list with unique entries"
    if plan.schedule.split and plan.schedule.assembly is Assembly.SHARE_PATTERN:
        return None
    is_custom = any(node.op.name == REDUCE for node in applications(plan.expression))
    if output.inserts or is_custom or not as_accumulation(plan.expression, output.tensor):
        return "the kernel does not just add to a result whose elements have their place"
    return None


def should_take_each(plan: Plan, stage: Stage) -> bool:
    """With a dense loop inside, a run is worth finding: it keeps a row in registers."""
    return not each_fault(plan, stage) and all(s.lattice[0].stored for s in _nested(stage))
