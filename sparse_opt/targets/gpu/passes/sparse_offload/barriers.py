"""Finds where the lanes of a group have to wait for each other's accesses to memory."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Block, IntegerAttr, Op, Value
from sparse_opt.ir.traits import LOOP_LIKE
from sparse_opt.storage.grid import group_of
from sparse_opt.targets.gpu.origins import ELEMENT_ACCESSES, Memory, Origins

Pact: TypeAlias = tuple[object, ...]
"""Two accesses with the same need no barrier: one lane does both, or they commute."""

LEADER: Pact = ("the leader",)

_ASSIGN = IntegerAttr(memref.ATOMIC_KINDS.index("assign"))


class Access(NamedTuple):
    memory: Memory
    writes: bool
    pacts: frozenset[Pact] = frozenset()

    def conflicts_with(self, other: Access) -> bool:
        is_hazard = (self.writes or other.writes) and not self.memory.isdisjoint(other.memory)
        return is_hazard and self.pacts.isdisjoint(other.pacts)

    def an_iteration_later(self, loop: Op) -> Access:
        """By then the values of the loop's body are others."""
        lasting = (
            pact
            for pact in self.pacts
            if not any(isinstance(part, Value) and loop.defines(part) for part in pact)
        )
        return self._replace(pacts=frozenset(lasting))


Accesses: TypeAlias = frozenset[Access]


def whole_accesses(op: Op, origins: Origins, *pacts: Pact) -> Accesses:
    touched, written = origins.footprint(op)
    return frozenset(
        Access(memory, writes, frozenset(pacts))
        for memory, writes in ((touched, False), (written, True))
        if memory
    )


def lane_accesses(loop: scf.ParallelOp, origins: Origins) -> Accesses:
    found: set[Access] = set()
    for op in loop.walk():
        if isinstance(op, ELEMENT_ACCESSES):
            pacts = frozenset(_pacts(loop, op, op.memref, op.indices))
            found.add(Access(origins.of(op.memref), not isinstance(op, memref.LoadOp), pacts))
        elif not op.regions:
            found |= whole_accesses(op, origins)
    return frozenset(found)


def _pacts(loop: scf.ParallelOp, op: Op, buffer: Value, indices: Sequence[Value]) -> Iterator[Pact]:
    is_update = isinstance(op, memref.AtomicRMWOp) and not op.result.users
    if is_update and (kind := op.attributes["kind"]) is not _ASSIGN:
        yield "atomic", kind
    if len(loop.induction_vars) != 1 or loop.defines(buffer) or group_of(loop) > 1:
        return
    (variable,), (lower,), (step,) = loop.induction_vars, loop.lower_bound, loop.step
    for dimension, subscript in enumerate(indices):
        terms = subscript.op.operands if isinstance(subscript.op, arith.AddIOp) else [subscript]
        others = [term for term in terms if term is not variable]
        if len(others) == len(terms) - 1 and not any(map(loop.defines, others)):
            # The subscript then tells the lane.
            yield buffer, dimension, *(value.constant or value for value in (lower, step, *others))


class Barriers:
    """`accesses` has those of each op that the group does not look into."""

    def __init__(self, launch: scf.ParallelOp, accesses: Mapping[Op, Accesses]) -> None:
        self._launch, self._accesses = launch, accesses
        self.before: set[Op] = set()
        self._left = self._run(launch.body, frozenset())

    def reuse(self, shared: Memory) -> None:
        """The group goes on to another iteration, with the same shared memory."""
        lasting = [access._replace(memory=access.memory & shared) for access in self._left]
        self._run(self._launch.body, frozenset(a.an_iteration_later(self._launch) for a in lasting))

    def _run(self, block: Block, pending: Accesses) -> Accesses:
        """Takes and gives the accesses since the last barrier."""
        for op in block:
            if op in self._accesses:
                pending = self._admit(op, self._accesses[op], pending) | self._accesses[op]
            elif LOOP_LIKE in op.traits:
                inside = frozenset(a for inner in op.walk() for a in self._accesses.get(inner, ()))
                pending = self._admit(op, inside, pending) | self._run_loop(op)
            elif op.regions and op is not block.last:
                ends = [self._run(r.entry, pending) if r.blocks else pending for r in op.regions]
                pending = frozenset[Access]().union(*ends)
        return pending

    def _run_loop(self, loop: Op) -> Accesses:
        """Gives what may be pending wherever it ends."""
        pending = left = frozenset[Access]()
        for _ in range(2):
            pending = frozenset(access.an_iteration_later(loop) for access in pending)
            for region in loop.regions:
                pending = self._run(region.entry, pending)
                left |= pending
        return left

    def _admit(self, op: Op, accesses: Accesses, pending: Accesses) -> Accesses:
        if any(new.conflicts_with(old) for new in accesses for old in pending):
            self.before.add(op)
        return frozenset() if op in self.before else pending
