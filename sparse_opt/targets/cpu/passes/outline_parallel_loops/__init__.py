"""The outline-parallel-loops pass.

    scf.parallel (%i) = (%lo) to (%hi) step (%step) { body }

becomes a call of `@f_fork(%count, %bounds, ...)`, which calls `@f_task(%t, %bounds, ...)` for each
`%t` below `%count`. A task runs the iterations from `%bounds[%t]` to `%bounds[%t + 1]`. The result
is ordinary IR that runs on one thread; a runtime replaces the body of each function that has the
attribute `sparse_opt.task` with one that hands the tasks to its threads.

With `copies`, a kernel's loop that is serial only because it scatters sums is split too.
"""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import func, scf
from sparse_opt.ir import Op, SymbolTables
from sparse_opt.passes import Pass, option
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets.cpu.passes.outline_parallel_loops.scatters import Scatter, privatize
from sparse_opt.targets.cpu.passes.outline_parallel_loops.tasks import (
    TASK_ATTRIBUTE,
    Copies,
    can_outline,
    outline,
)

__all__ = ["TASK_ATTRIBUTE", "OutlineParallelLoops"]


@dataclass(frozen=True)
class OutlineParallelLoops(Pass, anchor="builtin.module"):
    """Split each outermost scf.parallel into tasks of equal work, for a pool of threads to run."""

    tasks: int = option(8, "The most tasks that a loop is split into.")
    grain: int = option(150_000, "The least work, counted in ops, that makes a task.")
    copies: int = option(
        1, "The most tasks for a loop that scatters sums, each into a copy of its own.", minimum=1
    )

    def run(self, op: Op) -> None:
        if self.tasks < 1 or self.grain < 1:
            raise op.error("cannot be split with those options; tasks and grain must be positive")
        names = SymbolTables().of(op)
        for function in op.children():
            if not isinstance(function, func.FuncOp):
                continue
            private = dict(self._privatize_scatters(function)) if self.copies > 1 else {}
            loops = function.find_all(scf.ParallelOp)
            for loop in [loop for loop in loops if not loop.enclosing(scf.ParallelOp)]:
                if can_outline(loop):
                    outline(loop, function, names, self.tasks, self.grain, private.get(loop))

    def _privatize_scatters(self, function: Op) -> list[tuple[scf.ParallelOp, Copies]]:
        loops = function.find_all(scf.ForOp)
        outermost = [
            loop for loop in loops if not any(map(_is_kernel_or_parallel, loop.ancestors()))
        ]
        scatters = list(filter(None, map(Scatter.of, outermost)))
        return [privatize(each, min(self.copies, self.tasks), self.grain) for each in scatters]


def _is_kernel_or_parallel(op: Op) -> bool:
    return is_kernel_loop(op) or isinstance(op, scf.ParallelOp)
