"""Drops the casts between a type and the llvm type that it becomes."""

from __future__ import annotations

from sparse_opt.dialects import builtin
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.types import UnlowerableError, llvm_type


@lowers(builtin.UnrealizedConversionCastOp)
def _cast(c: Lowering, op: builtin.UnrealizedConversionCastOp) -> list[Lowered]:
    if list(map(llvm_type, op.operand_types)) != list(map(llvm_type, op.result_types)):
        raise UnlowerableError("is between types that differ in LLVM; use a real conversion")
    return list(map(c.unpack, c.all(op.operands), op.result_types))
