"""The parameters of a kernel. The driver copies their bytes from the host's memory."""

from __future__ import annotations

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import IntegerType, Type, TypeAttr, Value, VectorType, bit_width, start_of
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.program import Program
from sparse_opt.lowering.types import size_of

_WHOLE_WIDTHS = (8, 16, 32, 64)


def widen_parameters(program: Program, kernel: ops.FuncOp) -> None:
    """LLVM spells an i17 as a type that PTX lacks, and unpacks the bits of a vector of i1."""
    entry = kernel.body.entry
    c = Code.within(program, start_of(entry), kernel.loc)
    for parameter in entry.arguments:
        type, users = parameter.type, list(parameter.users)
        if (stored := _as_stored(type)) is not type:
            parameter.type = stored
            parameter.replace_uses(_narrowed(c, parameter, type), users)
    kernel.function_type = TypeAttr(llvm.FunctionType(llvm.void, tuple(entry.argument_types)))


def _as_stored(type: Type) -> Type:
    if isinstance(type, llvm.ArrayType):
        return llvm.ArrayType(type.count, _as_stored(type.element))
    scalar = type.element if isinstance(type, VectorType) else type
    if isinstance(scalar, IntegerType) and scalar.width not in _WHOLE_WIDTHS:
        return IntegerType(8 * size_of(type))
    return type


def _narrowed(c: Code, value: Value, type: Type) -> Value:
    if isinstance(type, llvm.ArrayType):
        rows = (([n], _narrowed(c, c.member(value, n), type.element)) for n in range(type.count))
        return c.assemble(type, rows)
    lanes, scalar = (type.shape[0], type.element) if isinstance(type, VectorType) else (1, type)
    return c.op("bitcast", c.resize(value, IntegerType(lanes * bit_width(scalar))), type=type)
