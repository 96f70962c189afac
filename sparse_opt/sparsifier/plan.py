"""Decides how a kernel becomes loops, or why it cannot. Nothing here changes the IR."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sparse_opt.algebra.schedule import Assembly, Merge, Schedule, Workspace
from sparse_opt.dialects import linalg, sparse_tensor
from sparse_opt.formats import encoding_of, is_sparse, levels_of
from sparse_opt.ir import DYNAMIC, AffineDim, Op, TensorType
from sparse_opt.sparsifier import body, merging
from sparse_opt.sparsifier.access import Access, Move, check_storage, plan_access
from sparse_opt.sparsifier.declined import Declined, DeclineError, Reason
from sparse_opt.sparsifier.expression import (
    Apply,
    Expr,
    Zero,
    applications,
    has_semiring_ops,
    is_element,
)
from sparse_opt.sparsifier.lattice import Lattice, Point, build_lattice, is_total
from sparse_opt.sparsifier.output import Output, plan_output
from sparse_opt.sparsifier.parallel import ParallelRules, Serial, Strategy
from sparse_opt.sparsifier.pins import read_pins

SCHEDULED = "sorted"
"""The attribute by which sparse-reinterpret-map says that the loops are in their final order."""
LEGALIZED = "legalized"
"""A kernel with this unit attribute may visit absent entries, and search levels for them. Its
merges may seek, and share their inner loops."""

MOST_CASES = 8192
"""How many copies of the body the loops of one kernel may hold."""


class Case(NamedTuple):
    """A point of a lattice, with what is known about the loop that it leads."""

    point: Point
    inner: Stage | None
    """What runs where the point applies; None in the innermost loop."""
    serial: Serial | None
    """Why the loop is not parallel; None if it is."""


class Stage(NamedTuple):
    """The loops over one index. Each case leads a loop, which runs until one of its operands has
    no coordinates left, and which chooses among the cases that it covers."""

    loop: int
    expression: Expr
    cases: tuple[Case, ...]
    starts_reduction: bool
    """Whether the output's element is carried through these loops and stored after them."""
    seekers: tuple[int, ...] = ()
    """The operands that jump ahead to the coordinates of the others."""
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
    kernel: linalg.GenericOp
    expression: Expr
    accesses: tuple[Access, ...]
    """One for each operand, scalars included."""
    sizes: tuple[int, ...]
    """Of the loops; `DYNAMIC` where no operand tells."""
    output: Output
    root: Stage | None
    """None for a kernel without loops."""
    schedule: Schedule

    def stages(self) -> Iterator[Stage]:
        """Each stage once, outer ones first."""
        pending = [self.root]
        while pending:
            if stage := pending.pop():
                yield stage
                pending += [case.inner for case in reversed(stage.emitted_cases)]

    @property
    def dense_loops(self) -> list[int]:
        """The loops that visit every coordinate, although an operand is sparse in them."""
        lattices = ((stage.loop, stage.lattice) for stage in self.stages())
        return sorted({loop for loop, points in lattices if points[0].stored and is_total(points)})


def is_sparse_kernel(op: Op) -> bool:
    return isinstance(op, linalg.StructuredOp) and any(map(is_sparse, op.operand_types))


def plan_kernel(
    kernel: linalg.StructuredOp, strategy: Strategy = Strategy.NONE, *, any_body: bool = False
) -> Plan | Declined:
    """For a kernel with a sparse operand. `any_body` treats it as if it were marked `LEGALIZED`."""
    try:
        return _plan(_checked(kernel), strategy, any_body or LEGALIZED in kernel.attributes)
    except DeclineError as refusal:
        return refusal.declined


def _checked(kernel: linalg.StructuredOp) -> linalg.GenericOp:
    if not isinstance(kernel, linalg.GenericOp):
        raise DeclineError(Reason.MAP if isinstance(kernel, linalg.MapOp) else Reason.NAMED_OP)
    if not kernel.is_on_tensors:
        raise DeclineError(Reason.BUFFERS)
    if len(kernel.outputs) != 1:
        raise DeclineError(Reason.SEVERAL_RESULTS)
    if SCHEDULED not in kernel.attributes:
        raise DeclineError(Reason.UNSCHEDULED)
    for number, type in enumerate(kernel.operand_types):
        if (encoding := encoding_of(type)) and not encoding.is_identity:
            raise DeclineError(Reason.MAPPED_OPERAND, tensor=number)
    return kernel


def _plan(kernel: linalg.GenericOp, strategy: Strategy, any_body: bool) -> Plan:
    expression = body.read_body(kernel)
    body.check_body(kernel, expression)
    if not any_body:
        body.check_stays_sparse(kernel, expression)
    expression = body.as_tree(expression)
    sizes = loop_sizes(kernel)
    output = plan_output(kernel, expression, sizes, any_body=any_body)
    # A search cannot tell a semiring op whether it found an entry.
    may_search = any_body and not has_semiring_ops(expression)
    accesses = []
    for number, (value, map) in enumerate(zip(kernel.operands, kernel.indexing_maps, strict=True)):
        is_output = number == output.tensor
        if not output.inserts if is_output else expression.reads(number):
            searches = may_search and not is_output
            accesses.append(plan_access(number, value, map.results, may_search=searches))
            check_storage(accesses[-1])
        else:
            accesses.append(Access(number, value, map.results, ()))
    loops = tuple(range(len(sizes)))
    assembly = Assembly.INSERT if output.inserts else Assembly.STORE
    workspace = None if output.workspace_loop is None else Workspace.DENSE
    schedule = Schedule(loops, (), (), (Merge.BRANCH,) * len(loops), assembly, workspace)
    plan = Plan(kernel, expression, tuple(accesses), sizes, output, None, schedule)
    rules = ParallelRules(strategy, accesses, output, len(sizes))
    root, _ = _Stager(plan, rules, LEGALIZED in kernel.attributes).stage(
        expression, 0, reducing=False
    )
    plan = plan._replace(root=root)
    parallel = {s.loop for s in plan.stages() if not all(case.serial for case in s.cases)}
    seeking = {stage.loop for stage in plan.stages() if stage.seekers}
    merges = tuple(Merge.SEEK if loop in seeking else Merge.BRANCH for loop in loops)
    schedule = schedule._replace(parallel=tuple(sorted(parallel)), merges=merges)
    return plan._replace(schedule=read_pins(kernel).over(schedule))


def loop_sizes(kernel: linalg.StructuredOp) -> tuple[int, ...]:
    sizes = [DYNAMIC] * kernel.loop_count
    for operand, map in zip(kernel.operands, kernel.indexing_maps, strict=True):
        if isinstance(operand.type, TensorType):
            for subscript, size in zip(map.results, operand.type.shape, strict=True):
                if isinstance(subscript, AffineDim) and size != DYNAMIC:
                    sizes[subscript.position] = size
    return tuple(sizes)


def custom_reduction(expression: Expr, output: int) -> Apply | None:
    """The sparse_tensor.reduce that takes the output's element, if one does."""
    reductions = (n for n in applications(expression) if isinstance(n.op, sparse_tensor.ReduceOp))
    return next((node for node in reductions if node.reads(output)), None)


class _Stager(NamedTuple):
    plan: Plan
    rules: ParallelRules
    is_legalized: bool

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
        seekers = merging.seekers(accesses, lattice, loop) if self.is_legalized else ()
        if self.is_legalized and merging.can_share_loops(accesses, lattice, loop, count):
            inner, copies = self.stage(lattice[0].expression, loop + 1, reducing=reducing)
            serial = self.rules.objection(loop, lattice[0], alone=False, reducing=reducing)
            alike = tuple(Case(point, inner, serial) for point in lattice)
            return Stage(loop, expression, alike, starts_reduction, seekers, True), copies
        cases, copies = [], 0
        for point in lattice:
            inner, inner_copies = self.stage(point.expression, loop + 1, reducing=reducing)
            copies += inner_copies * sum(leader.covers(point) for leader in lattice)
            if copies > MOST_CASES:
                raise DeclineError(Reason.TOO_LARGE, f"more than {MOST_CASES} cases")
            alone = sum(map(point.covers, lattice)) == 1
            serial = self.rules.objection(loop, point, alone=alone, reducing=reducing)
            cases.append(Case(point, inner, serial))
        return Stage(loop, expression, tuple(cases), starts_reduction, seekers), copies

    def _lattice(self, expression: Expr, loop: int) -> Lattice:
        output = self.plan.output
        steps = [(access.tensor, access.step_of(loop)) for access in self.plan.accesses]
        sparse = sum(1 << tensor for tensor, step in steps if step and step.type.is_sparse)
        points = build_lattice(expression, sparse)
        if output.zeros_from is not None and loop >= output.zeros_from and not is_total(points):
            points += (Point(0, Zero(self.plan.kernel.yielded[0].type)),)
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
        type = levels_of(written.value).lvl_types[loop]
        reduces = len(self.plan.sizes) > len(written.subscripts)
        return not type.ordered and not (repeats and (type.unique or reduces))
