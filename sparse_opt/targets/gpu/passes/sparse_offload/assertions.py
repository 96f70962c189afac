"""Assertions in device code. One that fails leaves its number in a word, which the host reads."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sparse_opt.dialects import arith, cf, gpu, memref, nvvm, scf
from sparse_opt.ir import Builder, MemRefType, Op, Value, after, before, i32
from sparse_opt.storage.checking import negated
from sparse_opt.targets.gpu.passes.sparse_offload.fetching import host_copy_of
from sparse_opt.targets.gpu.passes.sparse_offload.groups import Group
from sparse_opt.targets.gpu.passes.sparse_offload.needs import Need
from sparse_opt.targets.gpu.passes.sparse_offload.program import Program

STATUS = MemRefType((), i32)
_SOUND = -1
"""Above all numbers as unsigned, so that the first assertion in the text wins a race."""


class Assertions:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._numbers: dict[tuple[object, ...], int] = {}
        self._samples: list[Op] = []
        """A detached one for each number."""
        self._possible: dict[Op, list[int]] = {}
        """The numbers of each launch and device function."""

    def may_fail(self, code: Op) -> bool:
        return any(
            isinstance(op, cf.AssertOp)
            or (op.name == "func.call" and Need.ASSERTION in self._program.needs.of(op))
            for op in code.walk()
        )

    def lower(self, code: Op, status: Value, callees: list[Op]) -> None:
        """Those of the `callees` are lowered already."""
        numbers = [number for callee in callees for number in self._possible.get(callee, ())]
        for op in code.find_all(cf.AssertOp):
            b = Builder(before(op), op.loc)
            numbers.append(self._number(op))
            with scf.if_(b, negated(b, op.arg)):
                memref.atomic_rmw(b, "minu", arith.int_constant(b, numbers[-1], i32), status, [])
                nvvm.exit_(b)
            op.erase()
        self._possible[code] = sorted({*numbers})

    def _number(self, op: cf.AssertOp) -> int:
        key = op.loc, *op.attributes.items()
        if key not in self._numbers:
            self._numbers[key] = len(self._samples)
            self._samples.append(op)
        return self._numbers[key]

    @contextmanager
    def watching(self, launch: gpu.LaunchOp) -> Iterator[Value | None]:
        """Gives the status word if the launch needs one, and then has the host check that."""
        if not self.may_fail(launch):
            yield None
            return
        b = Builder(before(launch), launch.loc)
        status = gpu.alloc(b, STATUS).memref
        gpu.memset(b, status, arith.int_constant(b, _SOUND, i32))
        yield status
        b.point = after(launch)
        copy = host_copy_of(b, status)
        gpu.dealloc(b, status)
        gpu.wait(b)
        failed = memref.load(b, copy)
        for number in self._possible[launch]:
            sample = self._samples[number]
            b.loc = sample.loc
            holds = arith.cmpi(b, "ne", failed, arith.int_constant(b, number, i32))
            b.insert(sample.with_parts([holds], []))


class Rejoining:
    """Ends all lanes of a group once one has failed, since they would compute on with garbage.

    Each counts itself in shared memory once it is through an op that may fail.
    """

    def __init__(
        self, assertions: Assertions, group: Group, counter: tuple[Value, list[Value]]
    ) -> None:
        self._assertions, self._group, self._counter = assertions, group, counter

    def __call__(self, b: Builder, divergent: Op) -> None:
        if not self._assertions.may_fail(divergent):
            return
        group = self._group
        with b.at(before(divergent)):
            group.barrier(b)
            with scf.if_(b, group.is_leader):
                memref.store(b, arith.zero(b, i32), *self._counter)
            group.barrier(b)
        memref.atomic_rmw(b, "addi", arith.one(b, i32), *self._counter)
        group.barrier(b)
        survivors = memref.load(b, *self._counter)
        with scf.if_(b, arith.cmpi(b, "ne", survivors, arith.int_constant(b, group.size, i32))):
            nvvm.exit_(b)
