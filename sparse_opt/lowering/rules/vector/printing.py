"""vector.print, as calls to the runtime."""

from __future__ import annotations

from sparse_opt.dialects import llvm, vector
from sparse_opt.ir import FloatType, IntegerType, Type, Value, VectorType, i1, i16, i64, index
from sparse_opt.lowering.function import Lowering, lowers
from sparse_opt.lowering.rows import in_memory
from sparse_opt.lowering.rules.vector.elements import row_length
from sparse_opt.lowering.types import UnlowerableError


@lowers(vector.PrintOp)
def _print(c: Lowering, op: vector.PrintOp) -> None:
    if op.string_literal:
        c.call_library("printString", c.address_of(c.program.string(op.string_literal.value)))
        return
    if op.source and isinstance(op.source.type, VectorType):
        value = c[op.source]
        _print_nested(c, in_memory(c, value), value.type, op.source.type.element)
    elif op.source:
        _print_scalar(c, c[op.source], op.source.type)
    if op.punctuation.value != "no_punctuation":
        c.call_library(f"print{op.punctuation.value.title()}")


def _print_nested(c: Lowering, address: Value, type: Type, element: Type) -> None:
    """A loop for each dimension, so that the code is small however large the vector is."""
    assert isinstance(type, llvm.ArrayType | VectorType)
    row = c.load(address, type) if isinstance(type, VectorType) else None
    count = row_length(c, type) if isinstance(type, VectorType) else type.count
    c.call_library("printOpen")
    with c.loop(0, count) as loop:
        with c.when(c.compare("ne", loop.index, 0)):
            c.call_library("printComma")
        if row:
            _print_scalar(c, c.lane(row, loop.index), element)
        else:
            _print_nested(c, c.address(address, type.element, loop.index), type.element, element)
    c.call_library("printClose")


def _print_scalar(c: Lowering, value: Value, type: Type) -> None:
    if isinstance(type, FloatType) and type.width <= 64:
        bits = c.convert("bitcast", value, i16) if type.width == 16 else value
        c.call_library(f"print{type.name.upper()}", bits)
    elif type is index:
        c.call_library("printU64", value)
    elif isinstance(type, IntegerType) and type.width <= 64:
        unsigned = type.sign == "u"
        wide = c.resize(value, i64, "zext" if unsigned or type is i1 else "sext")
        c.call_library("printU64" if unsigned else "printI64", wide)
    else:
        raise UnlowerableError(f"cannot print {type}; print integers or floats of up to 64 bits")
