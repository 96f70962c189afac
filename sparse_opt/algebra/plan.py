"""The loops that a kernel becomes under a schedule, or why it cannot."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sparse_opt.algebra import at_zero, merging, parallel
from sparse_opt.algebra.access import AccessPath, Move, check_storage, plan_access
from sparse_opt.algebra.declined import DeclineError, Reason
from sparse_opt.algebra.expression import (
    Apply,
    Expr,
    Zero,
    applications,
    has_semiring_ops,
    is_element,
)
from sparse_opt.algebra.kernel import Kernel, check_stays_sparse
from sparse_opt.algebra.lattice import Lattice, Point, build_lattice, is_total
from sparse_opt.algebra.output import Output, plan_output
from sparse_opt.algebra.schedule import Assembly, Merge, Schedule, Workspace

MOST_CASES = 8192
"""How many copies of the body the loops of one kernel may hold."""


class Case(NamedTuple):
    """A point of a lattice, which leads a loop."""

    point: Point
    inner: Stage | None
    """What runs where the point applies; None in the innermost loop."""


class Stage(NamedTuple):
    """The loops over one index. Each case leads a loop, which runs until one of its operands has
    no coordinates left, and which chooses among the cases that it covers."""

    loop: int
    expression: Expr
    cases: tuple[Case, ...]
    starts_reduction: bool
    """Whether the output's element is carried through these loops and stored after them."""
    is_reducing: bool
    """Whether it is carried through them, from here or from further out."""
    shares_loops: bool = False
    """Whether there is one loop, which runs what is inside the first case for all of them."""

    @property
    def emitted_cases(self) -> tuple[Case, ...]:
        return self.cases[:1] if self.shares_loops else self.cases

    @property
    def lattice(self) -> Lattice:
        return tuple(case.point for case in self.cases)

    def covered_by(self, leader: Case) -> list[Case]:
        return [case for case in self.cases if leader.point.covers(case.point)]


class Plan(NamedTuple):
    kernel: Kernel
    """Over levels, with its loops in their final order."""
    accesses: tuple[AccessPath, ...]
    """One for each operand, scalars included."""
    sizes: tuple[int, ...]
    """Of the loops; `DYNAMIC` where no operand tells."""
    output: Output
    root: Stage | None
    """None for a kernel without loops."""
    schedule: Schedule

    @property
    def expression(self) -> Expr:
        return self.kernel.expression

    def under(self, schedule: Schedule) -> Plan:
        """For a schedule with the same order."""
        return self._replace(schedule=schedule)

    def seekers(self, stage: Stage) -> tuple[int, ...]:
        """The operands that jump ahead to the coordinates of the others."""
        if self.looked_up(stage):
            return merging.seekers_beside_lookup(self.accesses, stage)
        if self.schedule.merges[stage.loop] not in (Merge.SEEK, Merge.LOOKUP):
            return ()
        return merging.seekers(self.accesses, stage.lattice, stage.loop)

    def looked_up(self, stage: Stage) -> tuple[int, ...]:
        """The operands that are scattered into tables. A stage that can have none seeks."""
        is_asked = self.schedule.merges[stage.loop] is Merge.LOOKUP
        if not is_asked or merging.lookup_fault(self, stage):
            return ()
        return merging.looked_up(self.accesses, stage)

    def selects(self, stage: Stage) -> bool:
        """Whether its loops choose among their cases with selects."""
        is_asked = self.schedule.merges[stage.loop] is Merge.SELECT
        return is_asked and not merging.select_fault(self.accesses, stage)

    def is_parallel(self, stage: Stage, case: Case) -> bool:
        schedule = self.schedule
        if stage.loop not in schedule.parallel or (schedule.dense_only and case.point.stored):
            return False
        return not parallel.objection(self, stage, case.point)

    def stages(self) -> Iterator[Stage]:
        """Each stage once, outer ones first."""
        pending = [self.root]
        while pending:
            if stage := pending.pop():
                yield stage
                pending += [case.inner for case in reversed(stage.emitted_cases)]


def plain_plan(kernel: Kernel) -> Plan:
    """For a kernel over levels: its loops as they stand, serial, and merged and assembled as
    mlir-opt does. Raises `DeclineError`."""
    if kernel.fault:
        raise DeclineError(*kernel.fault[:2], site=kernel.fault.site)
    if not kernel.is_legalized:
        check_stays_sparse(kernel)
    expression, sizes = kernel.expression, kernel.nest.sizes
    output = plan_output(kernel, sizes)
    # A search cannot tell a semiring op whether it found an entry.
    may_search = kernel.is_legalized and not has_semiring_ops(expression)
    accesses = []
    for number, operand in enumerate(kernel.nest.operands):
        is_output = number == output.tensor
        if not output.inserts if is_output else expression.reads(number):
            accesses.append(plan_access(number, operand, may_search=may_search and not is_output))
            check_storage(accesses[-1])
        else:
            accesses.append(AccessPath(number, operand, ()))
    loops = tuple(kernel.nest.loops)
    assembly = Assembly.INSERT if output.inserts else Assembly.STORE
    workspace = None if output.workspace_loop is None else Workspace.DENSE
    schedule = Schedule(loops, (), (), (Merge.BRANCH,) * len(loops), assembly, workspace)
    plan = Plan(kernel, tuple(accesses), sizes, output, None, schedule)
    return plan._replace(root=_Stager(plan).stage(expression, 0, reducing=False)[0])


def custom_reduction(expression: Expr, output: int) -> Apply | None:
    """The sparse_tensor.reduce that takes the output's element, if one does."""
    reductions = (node for node in applications(expression) if node.op.name == at_zero.REDUCE)
    return next((node for node in reductions if node.reads(output)), None)


class _Stager(NamedTuple):
    plan: Plan

    def stage(self, expression: Expr, loop: int, *, reducing: bool) -> tuple[Stage | None, int]:
        """The stage, and how many copies of the body it holds."""
        if loop == len(self.plan.sizes):
            return None, 1
        output = self.plan.output
        is_settled = self.plan.accesses[output.tensor].depth == loop
        starts_reduction = is_settled and (output.inserts or expression.reads(output.tensor))
        reducing = reducing or starts_reduction
        lattice = self._lattice(expression, loop)
        self._check_order(lattice, loop)
        accesses, count = self.plan.accesses, len(self.plan.sizes)
        is_legalized = self.plan.kernel.is_legalized
        if is_legalized and merging.can_share_loops(accesses, lattice, loop, count):
            inner, copies = self.stage(lattice[0].expression, loop + 1, reducing=reducing)
            alike = tuple(Case(point, inner) for point in lattice)
            return Stage(loop, expression, alike, starts_reduction, reducing, True), copies
        cases, copies = [], 0
        for point in lattice:
            inner, inner_copies = self.stage(point.expression, loop + 1, reducing=reducing)
            copies += inner_copies * sum(leader.covers(point) for leader in lattice)
            if copies > MOST_CASES:
                raise DeclineError(Reason.TOO_LARGE, f"more than {MOST_CASES} cases")
            cases.append(Case(point, inner))
        return Stage(loop, expression, tuple(cases), starts_reduction, reducing), copies

    def _lattice(self, expression: Expr, loop: int) -> Lattice:
        output = self.plan.output
        steps = [(access.tensor, access.step_of(loop)) for access in self.plan.accesses]
        sparse = sum(1 << tensor for tensor, step in steps if step and step.type.is_sparse)
        points = build_lattice(expression, sparse)
        if output.zeros_from is not None and loop >= output.zeros_from and not is_total(points):
            points += (Point(0, Zero(self.plan.kernel.nest.output.levels.element)),)
        # Where the output stays as it is, there is nothing to do.
        return points[0], *(p for p in points[1:] if not is_element(p.expression, output.tensor))

    def _check_order(self, lattice: Lattice, loop: int) -> None:
        """An unordered level can only be walked alone, and only where order does not matter."""
        first = lattice[0]
        for tensor in first.tensors:
            step = self.plan.accesses[tensor].step_of(loop)
            assert step is not None and step.move is not Move.LOCATE
            if step.type.ordered:
                continue
            alone = len(lattice) == len(first.tensors) == 1
            if not alone or not self._takes_any_order(loop, first, repeats=not step.type.unique):
                raise DeclineError(Reason.UNORDERED, tensor=tensor, level=step.level)

    def _takes_any_order(self, loop: int, point: Point, *, repeats: bool) -> bool:
        """With `repeats`, a coordinate may come back later with more of its entries."""
        output = self.plan.output
        written = self.plan.accesses[output.tensor]
        if repeats and loop < written.depth and custom_reduction(point.expression, output.tensor):
            return False
        in_workspace = output.workspace_loop is not None and loop >= output.workspace_loop
        if not output.inserts or loop >= written.depth or in_workspace:
            return True
        type = written.levels.lvl_types[loop]
        reduces = len(self.plan.sizes) > len(written.subscripts)
        return not type.ordered and not (repeats and (type.unique or reduces))
