"""The func dialect. The value of a function is its op."""

from __future__ import annotations

from sparse_opt.dialects import func
from sparse_opt.interpreter.machine import Frame, Function, runs


@runs(func.CallOp, listed=True)
def _call(op: func.CallOp, frame: Frame) -> Function:
    callee = frame.machine.symbols.lookup(op, op.callee)
    assert callee is not None
    return lambda *arguments: frame.machine.call(callee, arguments)


@runs(func.CallIndirectOp, listed=True)
def _call_indirect(op: func.CallIndirectOp, frame: Frame) -> Function:
    return lambda callee, *arguments: frame.machine.call(callee, arguments)


@runs(func.ConstantOp)
def _constant(op: func.ConstantOp, frame: Frame) -> Function:
    return lambda: frame.machine.symbols.lookup(op, op.value)
