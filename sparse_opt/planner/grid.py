"""Chooses by the statistics how a kernel is to use the threads of a GPU.

The numbers here come from the sizes of NVIDIA's data-centre cards, not from measurements.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import log2, prod
from typing import NamedTuple

from sparse_opt.algebra import assembly, conflicts, grid, grid_assembly
from sparse_opt.algebra.choice import ScheduledKernel, choose, follow_storage
from sparse_opt.algebra.completion import Policy
from sparse_opt.algebra.declined import Declined
from sparse_opt.algebra.kernel import Kernel
from sparse_opt.algebra.schedule import BLOCK, WARP, Assembly, Pins, Split
from sparse_opt.planner.tensors import Tensor

RESIDENT = 1 << 17
"""About the threads that a card needs to hide the latency of its memory."""
_SHORT_ROW = 64
"""One group may take so many steps alone without anybody noticing."""
_LONG_ROW = 1024
_FEWEST_LANES, _TERMS_PER_LANE = 4, 4
"""Where the lanes put a row of a new pattern together."""
_STEPS_PER_LANE = {True: 2, False: 8}
"""The terms that a lane adds up before the shuffles, by whether its loop is sparse."""


class Operands(NamedTuple):
    sizes: Sequence[float]
    """Of the kernel's loops."""
    sparse: Mapping[int, Tensor]
    """By the number of the operand."""


def pins_for_grid(
    kernel: Kernel, pins: Pins, policy: Policy, operands: Operands, peers: Sequence[Pins] = ()
) -> Pins:
    """`pins`, with an order, a split and a group where it has none and they matter.

    `peers` are those of the kernels that it could share a launch with, if all took the most.
    """
    given, pins = pins, pins._replace(group=pins.group or WARP)
    found = _scheduled(kernel, pins, policy)
    if found is None:
        return pins
    if pins.order is None and (order := _sums_inside(found)):
        other = _scheduled(kernel, pins._replace(order=order), policy)
        if other and _is_better(other, found):
            pins, found = pins._replace(order=order), other
    shape = _Shape(found, operands)
    group = given.group or max([shape.group(), *(peer.group or 1 for peer in peers)])
    pins, has_cut_peer = pins._replace(group=group), any(p.split is Split.ENTRIES for p in peers)
    if pins.split is None and (has_cut_peer or shape.is_skewed(group)):
        cut = pins._replace(split=Split.ENTRIES, group=given.group or min(group, WARP))
        return cut if _scheduled(kernel, cut, policy) else pins
    return pins


def _scheduled(kernel: Kernel, pins: Pins, policy: Policy) -> ScheduledKernel | None:
    """None if sparse-reinterpret-map could not make the copies."""
    schedule = choose(kernel, pins, policy)
    found = None if isinstance(schedule, Declined) else follow_storage(kernel, pins, policy)
    return found if isinstance(found, ScheduledKernel) else None


def _sums_inside(found: ScheduledKernel) -> tuple[int, ...] | None:
    """The order that keeps each element of the output in the register of one thread."""
    nest, order = found.arrangement.nest, found.arrangement.order
    summed = {nest.original_of(loop) for loop in nest.repeating_loops}
    kept = tuple(sorted(order, key=summed.__contains__))
    is_plain = found.plan.schedule.assembly is Assembly.STORE and len(order) == len(nest.loops)
    return kept if is_plain and kept != order else None


def _is_better(other: ScheduledKernel, found: ScheduledKernel) -> bool:
    if not found.plan.schedule.parallel:  # Then even a transposed copy pays.
        return bool(other.plan.schedule.parallel)
    is_alike = other.arrangement.copies == found.arrangement.copies
    has_same_rows = other.arrangement.order[0] == found.arrangement.order[0]
    return is_alike and has_same_rows and bool(other.plan.schedule.parallel)


class _Shape:
    """How many iterations the loops of a plan can be expected to have."""

    def __init__(self, found: ScheduledKernel, operands: Operands) -> None:
        self.plan, self.nest, self.operands = found.plan, found.arrangement.nest, operands
        self.members = grid.member_loop(self.plan)
        self.lanes = self.members or grid.lane_loop(self.plan)

    def _size(self, loop: int) -> float:
        static = self.plan.sizes[loop]
        return max(static if static >= 0 else self.operands.sizes[self.nest.original_of(loop)], 1)

    def _extent(self, loop: int) -> float:
        """The entries of an operand are taken to spread evenly over its sparse levels."""
        extents = [self._size(loop)]
        for number, tensor in self.operands.sparse.items():
            steps = self.plan.accesses[number].steps
            listed = [step.loop for step in steps if step.type.is_sparse]
            if loop not in listed:
                continue
            entries = tensor.entries / prod(
                self._size(s.loop) for s in steps if s.loop not in listed
            )
            if steps[0].type.is_sparse and len(listed) > 1:
                rows = min(entries, self._size(listed.pop(0)))
                entries = entries / rows if loop in listed else rows ** len(listed)
            extents.append(entries ** (1 / len(listed)))
        return max(min(extents), 1)

    def group(self) -> int:
        """A thread for short rows, up to a warp for longer ones, a block for a few very long."""
        counts = grid_assembly.counts_on_grid(self.plan)
        if counts and (teams := grid_assembly.team_loop(self.plan)) is not None:
            return self._gathering_group(teams)
        if self.lanes is None:
            return 1
        if counts and self.lanes == grid_assembly.row_loop(self.plan):
            return self._appending_group(self.lanes)
        extent, is_sparse = self._extent(self.lanes), grid.is_sparse_loop(self.plan, self.lanes)
        reduces = grid.reduces(self.plan, self.lanes)
        wanted = extent / _STEPS_PER_LANE[is_sparse] if reduces else extent
        threads = min(1 << round(log2(max(wanted, 1))), WARP)
        rows = prod(map(self._extent, grid.outer_loops(self.plan)))
        is_short_of_rows = rows * WARP < RESIDENT / 4 and wanted >= BLOCK
        if self.members and threads > 2 and not is_short_of_rows:
            teams = 1 << round(log2(self._extent(self.members - 1)))
            return min(grid.TEAM * teams, WARP)
        return BLOCK if is_short_of_rows else threads

    def _has_long_rows(self) -> bool:
        return any(
            tensor.entries * tensor.peaks[tensor.order[0]] > _LONG_ROW * self._size(0)
            for number, tensor in self.operands.sparse.items()
            if assembly.follows_output(self.plan.accesses[number], 1)
        )

    def _gathering_group(self, teams: int) -> int:
        """It has to have room for a usual row. Larger ones get a block when they are met."""
        terms = prod(map(self._extent, range(teams, grid_assembly.row_loop(self.plan) + 1)))
        wanted = WARP if self._has_long_rows() else terms / _TERMS_PER_LANE
        return min(1 << round(log2(max(wanted, _FEWEST_LANES))), WARP)

    def _appending_group(self, row: int) -> int:
        """Lanes have to count before each can append, which only pays for a few of them."""
        is_merge = grid_assembly.dependence(self.plan, row)
        wanted = self._extent(row) / (_TERMS_PER_LANE if is_merge else 1)
        if self._has_long_rows():
            return WARP
        return min(1 << round(log2(wanted)), WARP) if wanted >= 2 * _FEWEST_LANES else 1

    def is_skewed(self, group: int) -> bool:
        """Whether the longest row would outlast all the others, which the whole card shares."""
        cut = conflicts.cut_loop(self.plan)
        if cut is None or (tensor := self.operands.sparse.get(cut[0])) is None:
            return False
        mean = tensor.entries / self._size(0)
        longest = mean * tensor.peaks[tensor.order[0]]
        teams = group // grid.TEAM if self.members == cut[1] + 1 else 1
        takers = group if self.lanes == cut[1] else max(teams, 1)
        alone, together = longest / takers, tensor.entries * group / takers / RESIDENT
        return alone > max(together, _SHORT_ROW)
