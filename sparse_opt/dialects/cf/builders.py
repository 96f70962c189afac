"""Builds cf ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.cf.ops import AssertOp, BranchOp, GuardOp
from sparse_opt.ir import Block, Builder, StringAttr, Value, index


def br(b: Builder, target: Block, operands: Sequence[Value] = ()) -> BranchOp:
    return b.create(BranchOp, operands, successors=[target])


def assert_(b: Builder, condition: Value, message: str) -> AssertOp:
    return b.create(AssertOp, condition, attributes={"msg": StringAttr(message)})


def guard(b: Builder, value: Value, condition: Value, message: str) -> Value:
    return b.value(GuardOp, value, condition, type=index, attributes={"msg": StringAttr(message)})
