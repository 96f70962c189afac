"""Moves the body of a parallel loop into a later one of its block."""

from __future__ import annotations

from collections import Counter

from sparse_opt.dialects import cf, memref, scf
from sparse_opt.ir import Block, Builder, Op, after, before, start_of
from sparse_opt.ir.traits import LOOP_LIKE
from sparse_opt.storage.grid import group_of, in_groups_of
from sparse_opt.targets.gpu.origins import inputs_of
from sparse_opt.targets.gpu.passes.sparse_fuse_launches.hazards import (
    Hazards,
    Touch,
    is_transparent,
)
from sparse_opt.targets.gpu.passes.sparse_fuse_launches.loads import drop_repeated_loads
from sparse_opt.targets.gpu.passes.sparse_fuse_launches.locality import Locality
from sparse_opt.targets.gpu.passes.sparse_offload.loops import ranges_of, take_body

_MOST_LOOPS = 8
"""In one, since the temporaries of them all take memory at once."""
_FARTHEST = 256
"""How many ops may stand between two."""


class Fusion:
    """For launches, or else for the loops that lanes share within one."""

    def __init__(self, hazards: Hazards, *, are_launches: bool) -> None:
        self._hazards, self._are_launches = hazards, are_launches
        self._absorbed = Counter[Op]()

    def run(self, block: Block) -> None:
        for loop in [op for op in block if isinstance(op, scf.ParallelOp)]:
            if _may_join(loop) and not (self._are_launches and loop.results):
                self._absorb_sources(loop)
        for fused in [op for op in block if self._absorbed[op]]:
            drop_repeated_loads(fused, self._hazards)
            Fusion(self._hazards, are_launches=False).run(fused.regions[0].entry)

    def _absorb_sources(self, loop: scf.ParallelOp) -> None:
        for first in self._candidates(loop):
            rank, count = self._common_rank(first, loop), self._absorbed[first] + 1
            if not rank or self._absorbed[loop] + count >= _MOST_LOOPS:
                continue
            followers = self._followers(first, loop)
            if followers is not None and Locality(first, loop, rank, self._hazards).holds():
                count += self._absorbed[loop]
                loop = _merge(first, loop, rank)
                self._absorbed[loop] = count
                for op in reversed(followers):
                    Builder(after(loop)).insert(op.detach())

    def _candidates(self, loop: Op) -> list[scf.ParallelOp]:
        """The loops that write what it reads or overwrites, the nearest first."""
        found, op, touches = [], loop.previous, self._hazards.touches(loop)
        for _ in range(_FARTHEST):
            if op is None or not (is_transparent(op) or isinstance(op, cf.AssertOp)):
                break
            if isinstance(op, scf.ParallelOp) and _may_join(op) and not op.results:
                pairs = self._hazards.between(self._hazards.touches(op), touches)
                found += [op] * any(earlier.writes for earlier, _ in pairs)
            op = op.previous
        return found

    def _common_rank(self, first: scf.ParallelOp, second: scf.ParallelOp) -> int:
        """Zero if one of them would be left with threads that suit it badly."""
        narrow, wide = sorted((first, second), key=lambda loop: len(loop.induction_vars))
        rank = len(narrow.induction_vars)
        common, rest = ranges_of(wide)[:rank], ranges_of(wide)[rank:]
        if common != ranges_of(narrow):
            return 0
        if rest:
            has_lanes = self._are_launches and group_of(narrow) > 1
            inner = narrow.find_all(scf.ParallelOp)[1:] if has_lanes else []
            return rank if _is_elementwise(wide) and rest in map(ranges_of, inner) else 0
        is_slight = self._are_launches and any(map(_is_elementwise, (first, second)))
        return rank if is_slight or group_of(first) == group_of(second) else 0

    def _followers(self, first: Op, second: Op) -> list[Op] | None:
        """The ops between them that have to stay after `first`. None if `second` needs one."""
        followers: list[Op] = []
        theirs: list[Touch] = []
        op, own = first, self._hazards.touches(first)
        while op.next and (op := op.next):
            touches = self._hazards.touches(op)
            is_tied = any(value.op in followers for value in inputs_of(op))
            is_tied = is_tied or bool(self._hazards.between(theirs, touches))
            if op is second:
                return None if is_tied else followers
            if is_tied or self._hazards.between(own, touches):
                if isinstance(op, cf.AssertOp):
                    break
                followers.append(op)
                theirs += touches
        return None


def _may_join(loop: Op) -> bool:
    """The shared memory of two might not fit."""
    return is_transparent(loop) and not loop.find_all(memref.AllocaOp)


def _is_elementwise(loop: Op) -> bool:
    return group_of(loop) == 1 and not any(LOOP_LIKE in op.traits for op in loop.walk()[1:])


def _merge(first: scf.ParallelOp, second: scf.ParallelOp, rank: int) -> scf.ParallelOp:
    group = in_groups_of(max(group_of(first), group_of(second)))
    first, second = _nested(first, rank), _nested(second, rank)
    take_body(Builder(start_of(second.body)), first, second.induction_vars)
    second.attributes.update({**first.attributes, **second.attributes, **group})
    first.erase()
    return second


def _nested(loop: scf.ParallelOp, rank: int) -> scf.ParallelOp:
    """With its other dimensions as a loop inside."""
    ranges, b = ranges_of(loop), Builder(before(loop), loop.loc)
    if len(ranges) == rank:
        return loop
    with (
        scf.parallel(b, *zip(*ranges[:rank], strict=True)) as outer,
        scf.parallel(b, *zip(*ranges[rank:], strict=True)) as inner,
    ):
        take_body(b, loop, [*outer.op.induction_vars, *inner.op.induction_vars])
    loop.erase()
    return outer.op
