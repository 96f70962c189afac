"""Gathers the serial code of a block into as few launches as the host's ops between allow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from sparse_opt.algebra.schedule import BLOCK
from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import (
    Builder,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Op,
    Type,
    Value,
    VectorType,
    after,
    before,
    index,
)
from sparse_opt.ir.traits import PURE
from sparse_opt.storage.grid import on_grid
from sparse_opt.targets.gpu.origins import Origins, inputs_of
from sparse_opt.targets.gpu.passes.sparse_offload.needs import Need, NeedsAnalysis

_MOST_INPUTS = 32
"""The arguments of a kernel must fit in 4 KB."""


class Role(Enum):
    SERIAL = auto()
    """It has to run on the device, but is no launch by itself."""
    LOAD = auto()
    """Of one element on the device, which the host could copy instead."""
    ANYWHERE = auto()
    """It computes, or asserts."""
    FREE = auto()
    HOST = auto()
    """It does nothing with the elements of device buffers."""
    BORDER = auto()
    """Anything else. No op moves past it."""


def can_store(type: Type) -> bool:
    return isinstance(type, IntegerType | IndexType | FloatType | ComplexType | VectorType)


def find_runs(roles: Mapping[Op, Role], needs: NeedsAnalysis) -> list[list[Op]]:
    """The other ops between those of a run can go before it."""
    runs = [_Run()]
    for op, role in roles.items():
        run = runs[-1]
        if role is Role.SERIAL and run.is_full:
            runs.append(run := _Run())
        is_waiting = any(value.op in run.ops for value in inputs_of(op))
        # What follows an assertion may rely on it.
        is_held = run.may_fail and PURE not in op.traits and not isinstance(op, memref.AllocOp)
        if role in (Role.SERIAL, Role.LOAD) or (role is Role.ANYWHERE and (is_waiting or is_held)):
            run.add(op, role, Need.ASSERTION in needs.of(op))
        elif role is Role.FREE and run.ops:
            run.add(op, role, False)
        elif role is Role.BORDER or is_waiting or is_held:
            runs.append(_Run())
    return [[*run.ops][: run.length] for run in runs if run.length]


class _Run:
    def __init__(self) -> None:
        self.ops: dict[Op, None] = {}
        self.length = 0
        """Up to the last op that has to run on the device."""
        self.may_fail = False
        self._inputs: set[Value] = set()

    @property
    def is_full(self) -> bool:
        return len(self._inputs) > _MOST_INPUTS

    def add(self, op: Op, role: Role, may_fail: bool) -> None:
        self._inputs.update(v for v in inputs_of(op) if v.op not in self.ops and not v.constant)
        self.ops[op] = None
        self.may_fail |= may_fail
        if role is Role.SERIAL:
            self.length = len(self.ops)


def enclose(run: Sequence[Op], origins: Origins) -> scf.ParallelOp:
    """In a loop of one iteration. What later ops use goes through memory, and is loaded again."""
    frees = [op for op in run if isinstance(op, memref.DeallocOp)]
    work = [op for op in run if not isinstance(op, memref.DeallocOp)]
    has_lanes = any(op.find_all(scf.ParallelOp) for op in work)
    b = Builder(after(run[-1]), run[-1].loc)
    with on_grid(b, arith.one(b, index), group=BLOCK if has_lanes else 1) as launch:
        for op in work:
            b.insert(op.detach())
    for op in frees:
        b.insert(op.detach())
    _rebuild_outside(launch.op, work, origins)
    by_type = defaultdict(list)
    for value in (result for op in work for result in op.results):
        if _outside_users(value, launch.op):
            by_type[value.type].append(value)
    for values in by_type.values():
        _pass_out(b, launch.op, values)
    return launch.op


def _outside_users(value: Value, launch: Op) -> list[Op]:
    return [user for user in value.users if not launch.contains(user)]


def _rebuild_outside(launch: Op, ops: Sequence[Op], origins: Origins) -> None:
    """The host computes views and structs for itself."""
    for op in reversed(ops):
        if any(not can_store(r.type) and _outside_users(r, launch) for r in op.results):
            copy = Builder(after(launch)).clone(op)
            for old, new in zip(op.results, copy.results, strict=True):
                old.replace_uses(new, _outside_users(old, launch))
                origins.equate(new, old)


def _pass_out(b: Builder, launch: scf.ParallelOp, values: Sequence[Value]) -> None:
    """They have one type. Their cells last to the end of the block, for other launches to read."""
    b.point = before(launch)
    cells = memref.alloc(b, MemRefType((len(values),), values[0].type))
    numbers = arith.index_constants(b, range(len(values)))
    b.point = after(launch)
    for number, value in zip(numbers, values, strict=True):
        value.replace_uses(memref.load(b, cells, [number]), _outside_users(value, launch))
        with b.at(before(launch.body.terminator)):
            memref.store(b, value, cells, [number])
    b.point = before(launch.block.terminator)
    memref.dealloc(b, cells)
