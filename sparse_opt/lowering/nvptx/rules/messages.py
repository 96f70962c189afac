"""What a kernel says, through the functions that the driver provides."""

from __future__ import annotations

from sparse_opt.dialects import cf, gpu, llvm
from sparse_opt.ir import FloatType, Value, bit_width, f64, i1, i32, i64
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.function import Lowering, lowers_on_device
from sparse_opt.lowering.types import ConflictError

_MOST_ARGUMENTS = 32


def _text(c: Code, text: str) -> Value:
    return c.address_of(c.program.string(text))


def _promoted(c: Code, value: Value) -> Value:
    """As C passes it to printf."""
    if isinstance(value.type, FloatType):
        return c.resize(value, f64, "fpext")
    wide = i32 if bit_width(value.type) <= i32.width else i64
    return c.resize(value, wide, "zext" if value.type is i1 else "sext")


@lowers_on_device(gpu.PrintfOp)
def _printf(c: Lowering, op: gpu.PrintfOp) -> None:
    if len(op.arguments) > _MOST_ARGUMENTS:
        raise ConflictError(f"can print at most {_MOST_ARGUMENTS} values on a GPU")
    values = [_promoted(c, value) for value in c.all(op.arguments)]
    packed = c.spill(c.struct(*values)) if values else c.op("mlir.zero", type=llvm.ptr)
    c.call_library("vprintf", _text(c, op.format.value), packed, result=i32)


@lowers_on_device(cf.AssertOp)
def _assert(c: Lowering, op: cf.AssertOp) -> None:
    """The driver prints the message, and fails the launch."""
    place = op.loc.file_location()
    file, line = (place.file, place.line) if place else ("(unknown)", 0)
    with c.when(c.op("xor", c[op.arg], c.number(1, i1))):
        message, function = _text(c, op.msg.value), _text(c, "(unknown)")
        where = _text(c, file), c.number(line, i32)
        c.call_library("__assertfail", message, *where, function, c.number(1, i64))
        c.do("unreachable")
