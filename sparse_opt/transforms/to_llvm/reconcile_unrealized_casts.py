"""The reconcile-unrealized-casts pass."""

from __future__ import annotations

from sparse_opt.dialects import builtin
from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.rewrite.conversion import reconcile_casts


class ReconcileUnrealizedCasts(Pass, title="ReconcileUnrealizedCastsPass"):
    """Drop the chains of casts that lead back to the types they start from, and unused casts."""

    def run(self, op: Op) -> None:
        reconcile_casts(op.find_all(builtin.UnrealizedConversionCastOp))
