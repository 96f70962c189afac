"""Which loops the threads of a grid share, where they count a new pattern and then fill it.

Each group takes a part of the outermost loop. If the entries come in order, its lanes share the
loop over a row, or one inside an entry. With a workspace they form teams: the teams share the loop
around which it lives, and the members of a team the loop over the row.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.algebra import assembly, conflicts, parallel
from sparse_opt.algebra.schedule import Assembly, Split

if TYPE_CHECKING:
    from sparse_opt.algebra.lattice import Point
    from sparse_opt.algebra.plan import Plan, Stage


def counts_on_grid(plan: Plan) -> bool:
    return plan.schedule.split is not None and plan.schedule.assembly is Assembly.COUNT_THEN_FILL


def row_loop(plan: Plan) -> int:
    """The one over the last sparse level of the result."""
    level = assembly.output_tiers(plan)[-1].listed[-1]
    return plan.accesses[plan.output.tensor].subscripts[level].dims[0]


def team_loop(plan: Plan) -> int | None:
    """None if the entries come in order."""
    return plan.output.workspace_loop if assembly.gathers(plan) else None


def leaves_gaps(plan: Plan) -> bool:
    """Whether the result has positions for rows that the outermost loop skips. Then
    ranges do better than its iterations, since they also share those rows."""
    assert plan.root is not None
    return bool(assembly.output_tiers(plan)[0].located and plan.root.lattice[0].stored)


def objection(plan: Plan, stage: Stage, point: Point) -> parallel.Serial | None:
    """Lanes that share a loop have to do so in all its cases, but for those inside an entry."""
    loop, row, teams = stage.loop, row_loop(plan), team_loop(plan)
    if loop == teams and not conflicts.has_atomic_form(plan):
        return parallel.Serial.RACES
    if not loop and plan.schedule.split is not Split.ROWS:
        return parallel.objection_to_ranges(plan, loop)
    if not loop or (loop == row and teams is not None):
        return dependence(plan, loop)
    if loop in (row, teams):
        return dependence(plan, loop) and parallel.objection_to_ranges(plan, loop)
    if teams is not None or loop < row:
        return parallel.Serial.INSERTS
    if serial := parallel.dependence(plan, stage, point):
        return serial
    if stage.is_reducing:
        return None if conflicts.combiner(plan) else parallel.Serial.REDUCTION
    if loop not in plan.output.distinct_loops:
        return parallel.Serial.RACES
    return None if assembly.fills_whole_blocks(plan) else parallel.Serial.INSERTS


def dependence(plan: Plan, loop: int) -> parallel.Serial | None:
    """Why the iterations of a loop cannot be dealt out one by one."""
    points = [(s, point) for s in plan.stages() if s.loop == loop for point in s.lattice]
    if plan.schedule.dense_only and any(point.stored for _, point in points):
        return parallel.Serial.SPARSE
    return next(filter(None, (parallel.dependence(plan, *point) for point in points)), None)
