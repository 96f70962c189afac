"""The cf dialect. The function of a branch gives the number of the successor to take."""

from __future__ import annotations

from sparse_opt.dialects import cf
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Frame, Function, runs


@runs(cf.BranchOp)
def _branch(op: cf.BranchOp, frame: Frame) -> Function:
    return lambda *_: 0


@runs(cf.CondBranchOp)
def _conditional_branch(op: cf.CondBranchOp, frame: Frame) -> Function:
    return lambda condition, *_: 0 if condition else 1


@runs(cf.SwitchOp)
def _switch(op: cf.SwitchOp, frame: Frame) -> Function:
    cases = [case.value for case in op.cases]
    return lambda flag, *_: cases.index(flag) + 1 if flag in cases else 0


@runs(cf.AssertOp)
def _assert(op: cf.AssertOp, frame: Frame) -> Function:
    def check(holds: int) -> None:
        if not holds:
            raise Fault(f"fails: {op.msg.value}")

    return check


@runs(cf.GuardOp)
def _guard(op: cf.GuardOp, frame: Frame) -> Function:
    def guard(value: int, holds: int) -> int:
        if not holds:
            raise Fault(f"fails: {op.msg.value}")
        return value

    return guard
