"""The gpu-map-parallel-loops pass."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from sparse_opt.dialects import gpu, scf
from sparse_opt.dialects.gpu.mapping import LoopDimMapping
from sparse_opt.ir import ArrayAttr, Op
from sparse_opt.passes import Pass, option

_UNITS = ("block", "thread")
"""For an outermost loop, and for those directly in it."""


class Policy(Enum):
    OUTERMOST_FIRST = "outermost-first"
    INNERMOST_FIRST = "innermost-first"


@dataclass(frozen=True)
class GpuMapParallelLoops(Pass, anchor="func.func", title="GpuMapParallelLoopsPass"):
    """Mark outermost parallel loops for the blocks of a grid, and those in them for threads."""

    mapping_policy: Policy = option(Policy.OUTERMOST_FIRST, "Which dimension of a loop gets x.")

    def run(self, op: Op) -> None:
        for loop in op.find_all(scf.ParallelOp):
            if loop.enclosing(scf.ParallelOp) is None:
                self._map(loop, 0)

    def _map(self, loop: scf.ParallelOp, depth: int) -> None:
        if "mapping" in loop.attributes:
            return
        rank = len(loop.induction_vars)
        axes = [f"{unit}_{axis}" for unit in _UNITS[depth : depth + 1] for axis in gpu.AXES][:rank]
        if self.mapping_policy is Policy.INNERMOST_FIRST:
            axes.reverse()
        processors = axes + ["sequential"] * (rank - len(axes))
        loop.attributes["mapping"] = ArrayAttr(tuple(map(LoopDimMapping, processors)))
        for inner in loop.children():
            if isinstance(inner, scf.ParallelOp):
                self._map(inner, depth + 1)
