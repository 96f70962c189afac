"""Which loops may run in parallel."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from sparse_opt.algebra import assembly
from sparse_opt.algebra.access import Move
from sparse_opt.algebra.expression import Apply, Expr, applications, fold, is_element
from sparse_opt.algebra.lattice import Point
from sparse_opt.algebra.schedule import Assembly, Merge

if TYPE_CHECKING:
    from sparse_opt.algebra.plan import Plan, Stage


class Strategy(Enum):
    NONE = "none"
    DENSE_OUTER_LOOP = "dense-outer-loop"
    ANY_STORAGE_OUTER_LOOP = "any-storage-outer-loop"
    DENSE_ANY_LOOP = "dense-any-loop"
    ANY_STORAGE_ANY_LOOP = "any-storage-any-loop"

    @property
    def takes_inner(self) -> bool:
        return self in (Strategy.DENSE_ANY_LOOP, Strategy.ANY_STORAGE_ANY_LOOP)

    @property
    def takes_sparse(self) -> bool:
        return self in (Strategy.ANY_STORAGE_OUTER_LOOP, Strategy.ANY_STORAGE_ANY_LOOP)

    def objection(self, loop: int, point: Point) -> Serial | None:
        if self is Strategy.NONE:
            return Serial.NOT_ASKED
        if loop and not self.takes_inner:
            return Serial.INNER
        return Serial.SPARSE if point.stored and not self.takes_sparse else None


class Serial(Enum):
    """Why a loop is not parallel."""

    NOT_ASKED = "the parallelization strategy is none"
    INNER = "the strategy takes only the outermost loop"
    SPARSE = "the strategy takes only dense loops"
    PINNED = "the schedule does not list it"
    SEARCHES = "each iteration starts where the one before stopped"
    INSERTS = "entries are inserted into the sparse output in order"
    UNCOUNTED = "threads can append only where the inputs bound the entries, so count them first"
    WINDOWS = "its iterations share the cursors of a sliding window"
    RACES = "several iterations write the same element of the output"
    REDUCTION = "its partial results cannot be combined in any order"
    SIDE_EFFECTS = "the body has side effects"


class Accumulation(NamedTuple):
    """`output = combiner(output, term)`."""

    combiner: str
    """The name of an op."""
    term: Expr


def as_accumulation(expression: Expr, output: int) -> Accumulation | None:
    """The expression as a reduction that may be regrouped, if it is one."""
    if not isinstance(expression, Apply) or not (
        expression.op.at_zero.regroups or expression.op.combiner
    ):
        return None
    first, second = expression.operands[:2]
    term = second if is_element(first, output) else first if is_element(second, output) else None
    if term is None or _depends_on(term, output):
        return None
    if any(node.op.may_give_nothing for node in applications(term)):
        return None
    return Accumulation(expression.op.combiner or expression.op.name, term)


def _depends_on(root: Expr, tensor: int) -> bool:
    """Whether the value of an element matters, and not only that it is stored."""

    def depends(node: Expr, operands: list[bool | None]) -> bool:
        if isinstance(node, Apply) and node.op.asks_presence_only:
            return any(operands[1:])
        return is_element(node, tensor) or any(operands)

    return bool(fold(root, depends))


def objection(plan: Plan, stage: Stage, point: Point) -> Serial | None:
    """Why the loop that `point` leads has to be serial, if it has."""
    loop, output = stage.loop, plan.output
    if plan.schedule.split and plan.schedule.assembly not in (Assembly.INSERT, Assembly.APPEND):
        from sparse_opt.algebra import grid  # noqa: PLC0415 - start-up

        return grid.objection(plan, stage, point)
    if output.inserts:
        return Serial.INSERTS if loop else _objection_to_chunks(plan)
    if serial := dependence(plan, stage, point):
        return serial
    if not stage.is_reducing:
        return None if loop in output.distinct_loops else Serial.RACES
    regroups = as_accumulation(point.expression, output.tensor) is not None
    return None if regroups and loop == len(plan.sizes) - 1 else Serial.REDUCTION


def dependence(plan: Plan, stage: Stage, point: Point) -> Serial | None:
    """What ties each iteration to those before it, other than the output."""
    is_alone = not stage.shares_loops and sum(map(point.covers, stage.lattice)) == 1
    if not is_alone or not is_counted(plan, stage.loop, point):
        return Serial.SEARCHES
    if _slides_windows(plan, stage.loop, point.expression):
        return Serial.WINDOWS
    is_quiet = all(node.op.is_quiet for node in applications(point.expression))
    return None if is_quiet else Serial.SIDE_EFFECTS


def _objection_to_chunks(plan: Plan) -> Serial | None:
    """For the outermost loop of a sparse result, of which each thread takes a range."""
    kind = plan.schedule.assembly
    if kind is Assembly.INSERT or plan.output.workspace_loop == 0:
        return Serial.INSERTS
    if kind is Assembly.APPEND and not assembly.bounds(plan):
        return Serial.UNCOUNTED
    return objection_to_ranges(plan, 0)


def objection_to_ranges(plan: Plan, loop: int) -> Serial | None:
    """Why a loop cannot run over a range of its coordinates, which it finds by a search."""
    steps = [(access, access.step_of(loop)) for access in plan.accesses]
    if _slides_windows(plan, loop, plan.expression):
        return Serial.WINDOWS
    if not all(node.op.is_quiet for node in applications(plan.expression)):
        return Serial.SIDE_EFFECTS
    listed = ((access, step) for access, step in steps if step and step.type.is_sparse)
    return None if all(a.is_plain and step.type.ordered for a, step in listed) else Serial.SEARCHES


def is_counted(plan: Plan, loop: int, point: Point) -> bool:
    """Whether the iterations are a range of coordinates or of positions."""
    if len(point.tensors) != 1:
        return not point.stored
    access = plan.accesses[point.tensors[0]]
    step = access.step_of(loop)
    assert step is not None
    is_plain = step.move is Move.VISIT and (step.stride, step.offset) == (1, 0)
    takes_each = plan.schedule.split is not None and plan.schedule.merges[loop] is Merge.EACH
    return is_plain and (step.type.unique or takes_each) and not access.levels.encoding.is_slice


def _slides_windows(plan: Plan, loop: int, expression: Expr) -> bool:
    return any(
        step.move is Move.SLIDE and step.type.is_sparse and step.loop >= loop
        for access in plan.accesses
        if expression.reads(access.tensor)
        for step in access.steps
    )
