"""How the loops of a kernel map to the threads of a GPU.

The `split` gives each group of threads a part of the outermost loop. The threads of a group, its
lanes, share the innermost parallel loop. Where that is a short sum for each entry of a row, they
form teams, which share the row.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

from sparse_opt.algebra import conflicts, grid_assembly, merging, parallel
from sparse_opt.algebra.parallel import Serial
from sparse_opt.algebra.schedule import WARP, Assembly, Merge, Pins, Split
from sparse_opt.ir.types import DYNAMIC

if TYPE_CHECKING:
    from sparse_opt.algebra.access import AccessPath
    from sparse_opt.algebra.lattice import Point
    from sparse_opt.algebra.plan import Plan, Stage

TEAM = 8
"""With fewer lanes a load would touch more lines of the cache, and with more there are shuffles."""
_USUAL_GROUP = 8
"""For rows of a few dozen entries."""
_ROW_MERIT, _SLICE_MERIT = 3, 1
"""Lanes do better over a dense loop than over a sparse level, unless it is as short as this."""


def objection(plan: Plan, stage: Stage, point: Point) -> Serial | None:
    """Why the loop that `point` leads has to be serial, if it has."""
    if grid_assembly.counts_on_grid(plan):
        # The parts of a new pattern are cut at coordinates as they are stored.
        if not stage.loop and any(_is_shifted(access) for access in plan.accesses):
            return Serial.SEARCHES
        return grid_assembly.objection(plan, stage, point)
    if plan.schedule.split is Split.RANGES and not stage.loop:
        serial = parallel.objection_to_ranges(plan, 0)
    else:
        serial = parallel.dependence(plan, stage, point)
    if serial:
        return serial
    if stage.is_reducing:
        return None if conflicts.combiner(plan) else Serial.REDUCTION
    is_safe = conflicts.stay_apart(plan, stage.loop) or conflicts.can_be_atomic(plan)
    return None if is_safe else Serial.RACES


def _is_shifted(access: AccessPath) -> bool:
    step = access.step_of(0)
    return access.operand.is_padded and step is not None and step.type.is_sparse


def mapped(plan: Plan, pins: Pins) -> Plan:
    """Chooses the split, the parallel loops and the group, as far as they are open."""
    splits = [pins.split] if pins.split else [Split.ROWS, Split.RANGES]
    options = [option for split in splits for option in _ways_to_start(plan, split, pins)]
    free = [option for option in options if _is_free(option, 0)]
    leaves_gaps = grid_assembly.counts_on_grid(options[0]) and grid_assembly.leaves_gaps(plan)
    plan = free[-1 if leaves_gaps else 0] if free else options[0]
    loops = _parallel_loops(plan, pins) if pins.parallel is None else pins.parallel
    plan = plan.under(plan.schedule._replace(parallel=loops, dense_only=pins.dense_only))
    return plan.under(plan.schedule._replace(group=pins.group or _usual_group(plan)))


def _ways_to_start(plan: Plan, split: Split, pins: Pins) -> Iterator[Plan]:
    """The entries of a list can also go to a thread each, whatever row they are in."""
    plan = plan.under(plan.schedule._replace(split=split))
    yield plan
    is_open = not (pins.merges and pins.merges[0])
    if is_open and split is Split.ROWS and plan.root and not merging.each_fault(plan, plan.root):
        yield plan.under(plan.schedule._replace(merges=(Merge.EACH, *plan.schedule.merges[1:])))


def _stages(plan: Plan, loop: int) -> list[Stage]:
    return [stage for stage in plan.stages() if stage.loop == loop]


def _is_free(plan: Plan, loop: int) -> bool:
    """Whether the loop can be parallel in all its cases."""
    points = [(stage, point) for stage in _stages(plan, loop) for point in stage.lattice]
    return bool(points) and not any(parallel.objection(plan, *point) for point in points)


def _parallel_loops(plan: Plan, pins: Pins) -> tuple[int, ...]:
    counts = grid_assembly.counts_on_grid(plan)
    if counts and (teams := grid_assembly.team_loop(plan)) is not None:
        shared = dict.fromkeys((0, teams, grid_assembly.row_loop(plan)))
        return tuple(loop for loop in shared if _is_free(plan, loop))
    if not _is_free(plan, 0):
        return ()
    if counts and pins.group == 1:
        return (0,)
    merits = {loop: _merit(plan, loop) for loop in plan.kernel.nest.loops[1:]}
    wanted = [loop for loop, merit in merits.items() if merit[0] and _is_free(plan, loop)]
    lanes = max(wanted, key=merits.__getitem__, default=None)
    outer = _flat_loops(plan, len(plan.sizes) if lanes is None else lanes)
    if lanes is None:
        return tuple(outer)
    has_teams = TEAM < (pins.group or 1) <= WARP and _suits_teams(plan, lanes - 1)
    return (*outer, *[lanes - 1] * (has_teams and lanes - 1 not in outer), lanes)


def _suits_teams(plan: Plan, loop: int) -> bool:
    """Whether it goes over the entries of a row, with a dense sum for each."""
    if grid_assembly.counts_on_grid(plan) or not is_sparse_loop(plan, loop) or reduces(plan, loop):
        return False
    has_sum = reduces(plan, loop + 1) and not is_sparse_loop(plan, loop + 1)
    return has_sum and _is_free(plan, loop) and conflicts.stay_apart(plan, loop)


def _flat_loops(plan: Plan, end: int) -> list[int]:
    """The first loop, and the dense ones before `end` that make one launch with it."""

    def is_flat(loop: int) -> bool:
        is_plain = not (reduces(plan, loop) or is_sparse_loop(plan, loop))
        return is_plain and _is_free(plan, loop) and conflicts.stay_apart(plan, loop)

    can_flatten = plan.schedule.split is Split.ROWS and not grid_assembly.counts_on_grid(plan)
    return [*takewhile(is_flat, range(end if can_flatten else 0))] or [0]


def _merit(plan: Plan, loop: int) -> tuple[int, bool, int]:
    """Lanes should be many, read neighbours in memory, and need no reduction."""
    is_last = any(loop in s.dims for access in plan.accesses for s in access.subscripts[-1:])
    if is_sparse_loop(plan, loop):
        # Under one entry of a list there is only one more.
        is_single = Merge.EACH in plan.schedule.merges[:loop]
        width = 0 if is_single else _ROW_MERIT if is_last else _SLICE_MERIT
    else:
        size, stored = plan.sizes[loop], (a.steps for a in plan.accesses if a.step_of(loop))
        has_own_rows = any(s.loop > loop and s.type.is_sparse for steps in stored for s in steps)
        is_useful = is_last and size != 1 and not has_own_rows
        width = 0 if not is_useful else WARP if size == DYNAMIC else min(size, WARP)
    return width, not reduces(plan, loop), loop


def outer_loops(plan: Plan) -> list[int]:
    """The parallel loops whose iterations are dealt out to the groups together."""
    loops = plan.schedule.parallel
    has_lanes = len(loops) > 1 and plan.schedule.group != 1
    flat = _flat_loops(plan, loops[-1] if has_lanes else len(plan.sizes))
    return [*takewhile(loops.__contains__, flat)]


def lane_loop(plan: Plan) -> int | None:
    """The one that the threads of a group share."""
    outer = outer_loops(plan)
    return next((loop for loop in plan.schedule.parallel if loop not in outer), None)


def member_loop(plan: Plan) -> int | None:
    """The one that the members of a team share, if the lane loop goes to teams."""
    lanes, schedule = lane_loop(plan), plan.schedule
    if lanes is None or (schedule.group or 1) <= TEAM or not _suits_teams(plan, lanes):
        return None
    return lanes + 1 if lanes + 1 in schedule.parallel else None


def is_sparse_loop(plan: Plan, loop: int) -> bool:
    return any(stage.lattice[0].stored for stage in _stages(plan, loop))


def reduces(plan: Plan, loop: int) -> bool:
    return any(stage.is_reducing for stage in _stages(plan, loop))


def _usual_group(plan: Plan) -> int:
    lanes = lane_loop(plan)
    if plan.schedule.workspace:
        return WARP
    if lanes is None:
        return 1
    if is_sparse_loop(plan, lanes):
        return _USUAL_GROUP
    size = plan.sizes[lanes]
    return WARP if size == DYNAMIC else min(1 << max(size - 1, 0).bit_length(), WARP)


def split_fault(plan: Plan) -> str | None:
    schedule = plan.schedule
    if schedule.split is Split.ROWS:
        return None
    fault = _entries_fault(plan) if schedule.split is Split.ENTRIES else None
    return fault or (None if 0 in schedule.parallel else "its outermost loop is not parallel")


def _entries_fault(plan: Plan) -> str | None:
    if plan.schedule.assembly not in (Assembly.STORE, Assembly.SHARE_PATTERN):
        return "a row of a new pattern is put together by one group"
    if (cut := conflicts.cut_loop(plan)) is None:
        return "no operand has compressed rows of unique entries under the outermost loop"
    tensor, last = cut
    if plan.output.inserts and is_sparse_loop(plan, 0):
        return "two groups would store the coordinate of a row"
    for stage in plan.stages():
        point = stage.lattice[0]
        if stage.loop <= last and (len(stage.cases) > 1 or point.stored & ~(1 << tensor)):
            return "the loops down to the entries do not follow one sparse operand alone"
        if stage.loop == last and (not point.stored or parallel.objection(plan, stage, point)):
            return "the entries of a row cannot be taken apart"
    is_safe = conflicts.can_be_atomic(plan) or not conflicts.needs_atomics(plan)
    return None if is_safe else "the parts of a row cannot be combined by atomic operations"
