"""The stage-sparse-ops pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.rewrite import apply_patterns
from sparse_opt.storage.staging import stage_with_sort


@dataclass(frozen=True)
class StageSparseOps(Pass, anchor="func.func", title="StageSparseOperations"):
    """Split a convert or concatenate that changes the order of entries into list, sort, insert."""

    def run(self, op: Op) -> None:
        apply_patterns(op, [stage_with_sort])
