"""Deals the body of a launch out to the lanes of a group.

They share its outermost parallel loops, and all follow the control flow around those. Each other op
is done by all lanes, unless it writes memory: then the first lane, the leader, does it. The leader
alone also reads what only it needs, which spares the barrier before it writes there.

A shared loop with a group of its own goes to teams of that size, whose body is dealt out likewise.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

from sparse_opt.dialects import arith, memref, nvvm, scf
from sparse_opt.dialects.scf.flow import channels
from sparse_opt.ir import Block, Builder, Op, Value, after, before
from sparse_opt.ir.traits import PURE
from sparse_opt.rewrite import Rewriter
from sparse_opt.storage.grid import group_of, neutral_element
from sparse_opt.targets.gpu.origins import Origins, inputs_of
from sparse_opt.targets.gpu.passes.sparse_offload import barriers, loops
from sparse_opt.targets.gpu.passes.sparse_offload.groups import (
    Group,
    can_share,
    can_shuffle,
    known_combiner,
)

Rejoin: TypeAlias = Callable[[Builder, Op], None]
"""Builds what has to follow an op in which the lanes went their own ways."""

_CONTROL_FLOW = (scf.ForOp, scf.WhileOp, scf.IfOp, scf.IndexSwitchOp)


class Division:
    """Which lanes do what."""

    def __init__(self, launch: scf.ParallelOp, origins: Origins) -> None:
        self._launch, self._origins = launch, origins
        self._flows: dict[Value, tuple[Value, ...]] = {}
        """For the results and arguments of the control flow that all follow, what they may be."""
        self._steering: list[Value] = []
        self.ops = [*self._ops_of(launch.body)]
        """All but that control flow."""
        self.shared = [op for op in self.ops if isinstance(op, memref.AllocaOp)]
        self._changed = origins.footprint(launch).written
        self._led = {op for op in self.ops if self._may_be_led(op)}
        self._wanted: set[Value] = set()
        """What all lanes need. In any other value only the leader's counts."""
        self._find_wanted()

    def _ops_of(self, block: Block) -> Iterator[Op]:
        for op in [*block][:-1]:
            if not self._is_followed(op):
                yield op
                continue
            for channel in channels(op):
                for receivers in channel.receivers:
                    self._flows.update(zip(receivers, channel.all_sent(), strict=True))
            if isinstance(op, scf.WhileOp):
                self._steering.append(op.condition_op.condition)
            else:
                self._steering += op.operands[:3]
            for region in op.regions:
                for inner in region.blocks:
                    yield from self._ops_of(inner)

    def _is_followed(self, op: Op) -> bool:
        if not isinstance(op, _CONTROL_FLOW):
            return False
        is_leadable = all(can_shuffle(result.type) for result in _used_results(op))
        return not is_leadable or any(map(can_share, op.walk()))

    def _may_be_led(self, op: Op) -> bool:
        if can_share(op):
            return False
        touched, written = self._origins.footprint(op)
        odd = next((v.type for v in _used_results(op) if not can_shuffle(v.type)), None)
        if written and odd:
            raise op.error(
                f"writes memory, so one thread of its group runs it, and that cannot "
                f"hand {odd} to the others; leave the group out"
            )
        return not odd and not touched.isdisjoint(self._changed)

    def _find_wanted(self) -> None:
        pending = [*self._steering]
        for op in self.ops:
            if can_share(op):
                assert isinstance(op, scf.ParallelOp)
                pending += [value for bounds in loops.ranges_of(op) for value in bounds]
                pending += [value for inner in op.body for value in inputs_of(inner)]
            elif op not in self._led and PURE not in op.traits:
                pending += inputs_of(op)
        for value in pending:
            if value in self._wanted or not self._launch.defines(value):
                continue
            self._wanted.add(value)
            source = value.op
            if source is None or value in self._flows:
                pending += self._flows.get(value, ())
            elif source not in self._led or not self._origins.footprint(source).written:
                self._led.discard(source)
                pending += inputs_of(source)

    def _needing_barriers(self, *, repeats: bool) -> set[Op]:
        found = barriers.Barriers(self._launch, {op: self._accesses(op) for op in self.ops})
        if repeats and self.shared:
            found.reuse(frozenset(op.result for op in self.shared))
        return found.before

    def _accesses(self, op: Op) -> barriers.Accesses:
        if isinstance(op, scf.ParallelOp) and can_share(op):
            return barriers.lane_accesses(op, self._origins)
        return barriers.whole_accesses(op, self._origins, *[barriers.LEADER] * (op in self._led))

    def divergent_ops(self) -> list[Op]:
        return [op for op in self.ops if op in self._led or can_share(op)]

    def carry_out(self, group: Group, rejoin: Rejoin | None, *, repeats: bool) -> None:
        """If it `repeats`, the group goes on to another iteration."""
        waiting = self._needing_barriers(repeats=repeats)
        for op in filter(waiting.__contains__, self._launch.walk()):
            group.barrier(Builder(before(op), op.loc))
        for op in self.ops:
            b = Rewriter(before(op), op.loc)
            if isinstance(op, scf.ParallelOp) and can_share(op):
                # A lane that fails would leave its team waiting.
                _share(b, op, group, 1 if rejoin else self._form_teams(b, op, group), rejoin)
            elif op in self._led:
                self._lead(b, op, group, rejoin)
            else:
                loops.serialize(op)

    def _form_teams(self, b: Builder, loop: scf.ParallelOp, group: Group) -> int:
        """Gives their size, which is one if each lane works alone."""
        size = group_of(loop)
        fits = 1 < size < group.size and size <= nvvm.WARP_SIZE and size.bit_count() == 1
        if not fits or loop.results or loop.find_all(memref.AllocaOp):
            return 1
        team = Group.of_thread(b, size, group.thread)
        Division(loop, self._origins).carry_out(team, None, repeats=True)
        return size

    def _lead(self, b: Builder, op: Op, group: Group, rejoin: Rejoin | None) -> None:
        results = _used_results(op)
        users, types = [[*v.users] for v in results], [v.type for v in results]
        branch = scf.if_(b, group.is_leader, types)
        with branch.then():
            b.insert(op.detach())
            branch.yield_(*results)
        if results:
            with branch.otherwise():
                branch.yield_(*[arith.zero(b, type) for type in types])
        b.point = after(branch.op)
        if rejoin:
            rejoin(b, branch.op)
        for old, new, its_users in zip(results, branch.results, users, strict=True):
            old.replace_uses(group.broadcast(b, new) if old in self._wanted else new, its_users)
        loops.serialize(op)


def _used_results(op: Op) -> list[Value]:
    return [result for result in op.results if result.users]


def _share(
    b: Rewriter, loop: scf.ParallelOp, group: Group, team: int, rejoin: Rejoin | None
) -> None:
    """Neighbouring lanes, or teams of that size, take neighbouring iterations."""
    combiners = [*filter(None, map(known_combiner, loops.combiners_of(loop)))]
    neutral = [neutral_element(b, op.name, op.result.type) for op in combiners]
    takers = arith.index_constant(b, group.size // team)
    taker = arith.divui(b, group.lane, arith.index_constant(b, team)) if team > 1 else group.lane
    iterations = loops.Iterations(b, loop, on_host=False) if len(loop.induction_vars) > 1 else None
    if iterations:
        bounds = taker, iterations.total, takers
    else:
        ((lower, upper, step),) = loops.ranges_of(loop)
        first = loops.plus(b, loops.times(b, taker, step), lower)
        bounds = first, upper, loops.times(b, takers, step)
    with scf.for_(b, *bounds, carry=neutral, attributes=loops.tag_of(loop)) as own:
        point = iterations.point(b, own.index) if iterations else [own.index]
        own.yield_(*loops.combine_all(b, loop, own.carried, loops.take_body(b, loop, point)))
    loops.serialize(own.op)
    if rejoin:
        rejoin(b, own.op)
    totals = [group.reduce(b, *pair) for pair in zip(combiners, own.results, strict=True)]
    b.replace(loop, loops.combine_all(b, loop, loop.init_vals, totals))
