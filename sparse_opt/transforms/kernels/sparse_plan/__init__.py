"""The sparse-plan pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import func
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.sparsifier.shapes import read_statistics
from sparse_opt.transforms.kernels.sparse_plan.choices import has_choices


@dataclass(frozen=True)
class SparsePlan(Pass, anchor="func.func"):
    """Choose the kernels of a function, their order and their temporaries by estimated cost.

    It goes by the `sparse_opt.stats` of the arguments. A kernel with a `schedule` stays as it is.
    """

    memory: int = option(
        2048, "The most MiB of a new temporary, unless an operand is as large.", minimum=0
    )
    pin: bool = option(False, "Give each kernel a schedule, so that it is not planned again.")

    def run(self, op: Op) -> None:
        assert isinstance(op, func.FuncOp)
        statistics = read_statistics(op)
        if has_choices(op) or self.pin:
            # Imported here since most programs are one plain kernel.
            from sparse_opt.transforms.kernels.sparse_plan.driver import plan  # noqa: PLC0415

            plan(op, statistics, memory=self.memory << 20, pins=self.pin)
