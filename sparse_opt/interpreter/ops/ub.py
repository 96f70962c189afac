"""The ub dialect."""

from __future__ import annotations

from sparse_opt.dialects import ub
from sparse_opt.interpreter.elements import number_of
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Frame, Function, runs


@runs(ub.PoisonOp)
def _poison(op: ub.PoisonOp, frame: Frame) -> Function:
    value = number_of(frame.memory.junk, op.result.type)
    return lambda: value


@runs(ub.UnreachableOp)
def _unreachable(op: ub.UnreachableOp, frame: Frame) -> Function:
    def fail() -> None:
        raise Fault("was reached")

    return fail
