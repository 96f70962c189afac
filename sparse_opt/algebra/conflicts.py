"""Where the threads of a grid meet in an element of the output, and how their terms combine."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.algebra import at_zero
from sparse_opt.algebra.expression import Apply, Expr
from sparse_opt.algebra.kernel import accumulates_inside, merging_ops
from sparse_opt.algebra.schedule import Merge, Split
from sparse_opt.ir.spelling import Type
from sparse_opt.ir.types import ComplexType, FloatType, IntegerType

if TYPE_CHECKING:
    from sparse_opt.algebra.plan import Plan

_ATOMIC_WIDTHS = {IntegerType: (1, 8, 16, 32, 64), FloatType: (16, 32, 64)}


def combiner(plan: Plan) -> str | None:
    """The op that joins two partial results, if each can start from its neutral element."""
    bodies = [case.point.expression for s in plan.stages() for case in s.cases if not case.inner]
    names = {combiner_of(body, plan.output.tensor) for body in bodies}
    return names.pop() if len(names) == 1 else None


def combiner_of(body: Expr, output: int) -> str | None:
    if isinstance(body, Apply) and accumulates_inside(body, output):
        return body.op.accumulator if _has_neutral(body.op.accumulator, body.op.type) else None
    ops = merging_ops(body, output)
    names = {op.combiner or at_zero.SUM_OF.get(op.name, op.name) for op in ops}
    name = names.pop() if len(names) == 1 else None
    return name if name and _has_neutral(name, ops[0].type) else None


def _has_neutral(name: str, type: Type) -> bool:
    """Whether that op regroups, and has a number that leaves every other exactly as it is."""
    if isinstance(type, ComplexType):
        return name == "complex.add"
    lacks_infinity = isinstance(type, FloatType) and type.width < 16
    return at_zero.TABLE.get(name, at_zero.UNKNOWN).regroups and not lacks_infinity


def can_be_atomic(plan: Plan) -> bool:
    return not plan.output.inserts and has_atomic_form(plan)


def has_atomic_form(plan: Plan) -> bool:
    """Whether threads could join their terms in an element that has its place."""
    element = plan.accesses[plan.output.tensor].levels.element
    if not isinstance(element, IntegerType | FloatType):
        return False
    return element.width in _ATOMIC_WIDTHS[type(element)] and combiner(plan) is not None


def stay_apart(plan: Plan, loop: int) -> bool:
    """Whether no two iterations of a loop write one element."""
    takes_runs_apart = plan.schedule.merges[loop] is Merge.EACH and not plan.output.inserts
    return loop in plan.output.distinct_loops and not takes_runs_apart


def cut_loop(plan: Plan) -> tuple[int, int] | None:
    """The operand whose rows a split by entries would cut, and the loop over such a row."""
    for access in plan.accesses:
        if len(access.steps) > 1 and access.is_plain and access.steps[0].loop == 0:
            rows, entries = access.steps[:2]
            is_packed = rows.type.is_packed and entries.type.is_packed
            if is_packed and entries.type.has_offsets and rows.type.unique and entries.type.unique:
                return access.tensor, entries.loop
    return None


def needs_atomics(plan: Plan) -> bool:
    schedule = plan.schedule
    if schedule.split is None or plan.root is None or plan.root.is_reducing or plan.output.inserts:
        return False
    cut = cut_loop(plan) if schedule.split is Split.ENTRIES else None
    shared = [s.loop for s in plan.stages() if s.loop in schedule.parallel and not s.is_reducing]
    return not all(stay_apart(plan, loop) for loop in (*shared, *(cut or ())[1:]))
