"""The sparse-reinterpret-map pass."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Pattern, apply_patterns
from sparse_opt.sparsifier.loop_order import Strategy
from sparse_opt.transforms.sparse_reinterpret_map import demapping
from sparse_opt.transforms.sparse_reinterpret_map.kernels import (
    demap_kernel,
    iteration_graph,
    schedule_kernel,
    why_not_scheduled,
)

__all__ = ["Scope", "SparseReinterpretMap", "Strategy", "iteration_graph", "why_not_scheduled"]


class Scope(Enum):
    ALL = "all"
    ONLY_GENERIC = "only-generic"
    EXCEPT_GENERIC = "except-generic"


@dataclass(frozen=True)
class SparseReinterpretMap(Pass, anchor="builtin.module"):
    """Rewrite ops on permuted or blocked sparse tensors to work on levels, and order loops.

    Each sparse linalg.generic gets its loops in an order that follows the storage of its
    operands, and the mark `sorted`, which sparsification requires. Where the operands' orders
    conflict, one input is replaced with a transposed copy.
    """

    scope: Scope = option(
        Scope.ALL,
        "Which ops to rewrite: linalg.generic, the others (foreach, insert, allocation, assemble "
        "and disassemble), or all.",
    )
    loop_ordering_strategy: Strategy = option(
        Strategy.DEFAULT,
        "Which loop goes outside when the operands allow several: the one that became possible "
        "last, or the one over the densest level.",
    )

    def run(self, op: Op) -> None:
        patterns: list[Pattern] = []
        if self.scope is not Scope.EXCEPT_GENERIC:
            patterns += [demap_kernel, schedule_kernel.bind(self.loop_ordering_strategy)]
        if self.scope is not Scope.ONLY_GENERIC:
            patterns += demapping.PATTERNS
        apply_patterns(op, patterns)
