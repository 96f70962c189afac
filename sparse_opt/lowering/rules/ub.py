"""Lowers ub."""

from __future__ import annotations

from sparse_opt.dialects import llvm, ub
from sparse_opt.lowering.function import Lowered, Lowering, lowers


@lowers(ub.PoisonOp)
def _poison(c: Lowering, op: ub.PoisonOp) -> Lowered:
    return c.unpack(llvm.poison(c, c.llvm_type(op.result.type)), op.result.type)


@lowers(ub.UnreachableOp)
def _unreachable(c: Lowering, op: ub.UnreachableOp) -> None:
    c.do("unreachable")
