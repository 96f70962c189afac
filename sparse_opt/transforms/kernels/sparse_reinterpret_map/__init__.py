"""The sparse-reinterpret-map pass."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from sparse_opt.algebra.loop_order import Preference
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Pattern, apply_patterns
from sparse_opt.transforms.kernels.sparse_reinterpret_map import demapping
from sparse_opt.transforms.kernels.sparse_reinterpret_map.kernels import demap_kernel, sort_kernel


class Scope(Enum):
    ALL = "all"
    ONLY_GENERIC = "only-generic"
    EXCEPT_GENERIC = "except-generic"


@dataclass(frozen=True)
class SparseReinterpretMap(Pass, anchor="builtin.module"):
    """Rewrite ops on permuted or blocked sparse tensors to work on levels, and order loops.

    Each sparse linalg.generic gets its loops in an order that follows the storage of its
    operands, and the mark `sorted`, which sparsification requires. Where the operands' orders
    conflict, one input is replaced with a transposed copy. The order and the copies that a
    `schedule` attribute gives take the place of these.
    """

    scope: Scope = option(
        Scope.ALL,
        "Which ops to rewrite: linalg.generic, the others (foreach, insert, allocation, assemble "
        "and disassemble), or all.",
    )
    loop_ordering_strategy: Preference = option(
        Preference.DEFAULT,
        "Which loop goes outside when the operands allow several: the one that became possible "
        "last, or the one over the densest level.",
    )

    def run(self, op: Op) -> None:
        patterns: list[Pattern] = []
        if self.scope is not Scope.EXCEPT_GENERIC:
            patterns += [p.bind(self.loop_ordering_strategy) for p in (demap_kernel, sort_kernel)]
        if self.scope is not Scope.ONLY_GENERIC:
            patterns += demapping.PATTERNS
        apply_patterns(op, patterns)
