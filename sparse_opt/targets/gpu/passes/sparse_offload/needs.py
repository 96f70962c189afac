"""What an op asks of the place where it runs, with all inside it and all that it calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import TypeAlias

from sparse_opt.dialects import cf, func, memref, scf
from sparse_opt.dialects.func.call_graph import CallGraph
from sparse_opt.ir import Op
from sparse_opt.ir.traits import LOOP_LIKE, NO_EFFECTS
from sparse_opt.sparsifier.emit.loops import LOOP_TAG, is_kernel_loop
from sparse_opt.storage.grid import GROUP
from sparse_opt.targets.gpu.passes.sparse_offload.loops import static_count

_DEVICE_DIALECTS = ("arith", "cf", "complex", "index", "math", "memref", "scf", "ub", "vector")
_CLOCKS = ("rtclock", "nanoTime")
_FEW_ITERATIONS = 256


class Need(Enum):
    LIBRARY = auto()
    """Printing, files, and whatever else only the host has."""
    CLOCK = auto()
    """It reads the time, so the device must have caught up."""
    ALLOCATION = auto()
    RECURSION = auto()
    GRID = auto()
    """Work that deserves a launch or a transfer of its own."""
    LANES = auto()
    """Any parallel loop."""
    KERNEL = auto()
    """A loop of a linalg op."""
    LOOP = auto()
    """A serial loop that may be long."""
    ASSERTION = auto()


Needs: TypeAlias = dict[Need, Op]
"""With the first op that has each."""

HOST_ONLY = {
    Need.LIBRARY: "only the host can run this",
    Need.ALLOCATION: "only the host can allocate and free memory",
    Need.RECURSION: "this call is recursive, and a thread of the GPU has too little stack for that",
}


def host_need(needs: Needs) -> Need | None:
    return next((need for need in HOST_ONLY if need in needs), None)


def is_device_work(needs: Needs) -> bool:
    """Whichever buffers it has."""
    return Need.KERNEL in needs or Need.LANES in needs


class NeedsAnalysis:
    """It remembers its answers, so ask about an op before you change what is inside it."""

    def __init__(self, module: Op) -> None:
        self._graph = CallGraph(module)
        self._known: dict[Op, Needs] = {}
        for component in self._graph.components:
            calls = (call for function in component for call in function.find_all(func.CallOp))
            recursive = next((c for c in calls if self._graph.callee(c) in component), None)
            needs: Needs = {Need.RECURSION: recursive} if recursive else {}
            self._known |= dict.fromkeys(component, needs)
            needs |= self.of_all(op for function in component for op in function.children())
            for function in component if recursive else ():
                for op in function.walk()[1:]:
                    self._known.pop(op, None)

    def of(self, op: Op) -> Needs:
        if isinstance(op, func.CallOp):
            callee = self._graph.callee(op)
            if callee and not callee.is_declaration:
                return self._known[callee]
        if op not in self._known:
            self._known[op] = self.of_all(op.children()) | dict.fromkeys(_own_needs(op), op)
        return self._known[op]

    def of_all(self, ops: Iterable[Op]) -> Needs:
        found: Needs = {}
        for op in ops:
            found = self.of(op) | found
        return found


def _own_needs(op: Op) -> Iterator[Need]:
    if isinstance(op, memref.AllocOp | memref.ReallocOp | memref.DeallocOp):
        yield Need.ALLOCATION
    elif isinstance(op, memref.AllocaOp):
        yield from [Need.ALLOCATION] * bool(op.operands)
    elif isinstance(op, memref.CopyOp):
        yield Need.GRID
    elif isinstance(op, cf.AssertOp):
        yield Need.ASSERTION
    elif isinstance(op, scf.ParallelOp):
        yield from (Need.LANES,) if _is_short(op) else (Need.LANES, Need.GRID)
    elif is_loop(op):
        yield from [Need.LOOP] * (is_kernel_loop(op) or not _is_short(op))
    elif op.name in ("vector.print", "memref.get_global", "func.constant") or not (
        op.dialect in _DEVICE_DIALECTS or NO_EFFECTS in op.traits
    ):
        yield Need.LIBRARY
    if isinstance(op, func.CallOp) and op.callee.name in _CLOCKS:
        yield Need.CLOCK
    if str(op.attributes.get(LOOP_TAG)).startswith('"linalg.'):
        yield Need.KERNEL


def _is_short(loop: Op) -> bool:
    """So that it had better share a launch with the serial code around it."""
    count = static_count(loop)
    is_plain = not is_kernel_loop(loop) and GROUP not in loop.attributes
    if count is None or not is_plain:
        return False
    for inner in loop.walk()[1:]:
        if is_loop(inner) or isinstance(inner, func.CallOp):
            times = static_count(inner)
            count *= _FEW_ITERATIONS + 1 if times is None else max(times, 1)
    return count <= _FEW_ITERATIONS


def is_loop(op: Op) -> bool:
    """`branches` has put each loop of branches into an op of its own."""
    if isinstance(op, scf.ExecuteRegionOp):
        start = op.region.entry.terminator
        return isinstance(start, cf.BranchOp) and len(start.dest.predecessors) > 1
    return LOOP_LIKE in op.traits
