"""The builtin dialect."""

from __future__ import annotations

from sparse_opt.dialects import builtin
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.ir import i64, index


@runs(builtin.UnrealizedConversionCastOp, listed=True)
def _cast(op: builtin.UnrealizedConversionCastOp, frame: Frame) -> Function:
    old, new = (
        [i64 if type is index else type for type in types]
        for types in (op.operand_types, op.result_types)
    )
    if old != new:
        raise Unsupported("joins types of different stages, so it has no meaning")
    return lambda *values: values
