"""Builds cf ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.cf.ops import AssertOp, BranchOp, CondBranchOp
from sparse_opt.ir import Block, Builder, StringAttr, Value


def br(b: Builder, target: Block, operands: Sequence[Value] = ()) -> BranchOp:
    return b.create(BranchOp, operands, successors=[target])


def cond_br(
    b: Builder,
    condition: Value,
    if_true: Block,
    true_operands: Sequence[Value],
    if_false: Block,
    false_operands: Sequence[Value],
) -> CondBranchOp:
    targets = [if_true, if_false]
    return b.create(CondBranchOp, condition, true_operands, false_operands, successors=targets)


def assert_(b: Builder, condition: Value, message: str) -> AssertOp:
    return b.create(AssertOp, condition, attributes={"msg": StringAttr(message)})
