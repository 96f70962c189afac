"""A kernel as sparse_tensor.iterate and coiterate ops, which leave the storage to a later pass."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.algebra.access import AccessPath, Step
from sparse_opt.algebra.lattice import is_total
from sparse_opt.algebra.plan import Plan, Stage
from sparse_opt.algebra.schedule import Merge
from sparse_opt.dialects import linalg, sparse_tensor
from sparse_opt.ir import Builder, Value, end_of
from sparse_opt.levels import Place
from sparse_opt.sparsifier.emit.loops import emitted_from
from sparse_opt.sparsifier.emit.nest import Nest
from sparse_opt.sparsifier.emit.operands import Operand
from sparse_opt.sparsifier.emit.state import Carried, Scope


def fits_spaces(plan: Plan) -> bool:
    """Whether each loop runs over one level, or over sparse levels only, as they are stored."""
    if any(merge is not Merge.BRANCH for merge in plan.schedule.merges):
        return False
    if not plan.output.inserts and plan.accesses[plan.output.tensor].has_encoding:
        return False
    if not all(a.is_plain and _has_one_value(a) for a in plan.accesses if a.has_encoding):
        return False
    for stage in plan.stages():
        if stage.shares_loops:
            return False
        steps = _steps(plan, stage)
        is_sparse = all(step.type.is_sparse for step in steps.values())
        if not (steps and not is_total(stage.lattice) if is_sparse else len(steps) == 1):
            return False
    return True


def _has_one_value(access: AccessPath) -> bool:
    """An iterator gives only the first of a run of equal coordinates."""
    return access.levels.lvl_types[-1].unique


def _steps(plan: Plan, stage: Stage) -> dict[int, Step]:
    expression = stage.cases[0].point.expression
    read = (a for a in plan.accesses if a.has_encoding and expression.reads(a.tensor))
    return {access.tensor: step for access in read if (step := access.step_of(stage.loop))}


class _IteratedOperand(Operand):
    """The position of its place is an iterator."""

    def _load_stored(self, b: Builder, scope: Scope) -> Value:
        iterator = scope.places[self.access.tensor].position
        assert iterator is not None
        return sparse_tensor.extract_value(b, self.value, iterator)


class SpaceNest(Nest):
    operand_kind = _IteratedOperand

    def loops(self, stage: Stage, scope: Scope, carried: Carried) -> Carried:
        b, steps = self.b, _steps(self.plan, stage)
        spaces = [
            sparse_tensor.extract_iteration_space(
                b, self.operands[number].value, scope.places[number].position, step.level
            )
            for number, step in steps.items()
        ]
        numbers = [*steps]
        loop: sparse_tensor.IterateOp | sparse_tensor.CoIterateOp
        if len(spaces) == 1:
            loop = sparse_tensor.iterate(b, spaces[0], carried.values)
        else:
            cases = [[*map(numbers.index, case.point.tensors)] for case in stage.cases]
            loop = sparse_tensor.coiterate(b, spaces, carried.values, cases)
        loop.attributes.update(emitted_from(linalg.GenericOp.name))
        for case, region in zip(stage.cases, loop.regions, strict=True):
            entered: Sequence[int] = case.point.tensors or numbers
            places = dict(zip(entered, map(Place, loop.iterators(region)), strict=True))
            inside = scope.enter(loop.coordinates(region)[0], places)
            with b.at(end_of(region.entry)):
                results = self.case(case, inside, carried.with_values(loop.carried(region)))
                sparse_tensor.yield_(b, *results.values)
        return carried.with_values(loop.results)
