"""Math functions on the device, which are NVIDIA's libdevice. It is linked only where needed."""

from __future__ import annotations

from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import FloatType, SymbolRefAttr, Value, VectorType, before, f32, f64
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.library_names import is_math_function
from sparse_opt.lowering.own_names import is_defined
from sparse_opt.lowering.program import Program

PREFIX = "__nv_"

_SAME_NAME = "acos asin atan atan2 cos cosh exp exp2 exp10 log log2 log10 pow sin sinh tan tanh"
_FUNCTIONS = {
    **{f"llvm.intr.{name}": name for name in _SAME_NAME.split()},
    "llvm.intr.powi": "powi",
    "llvm.intr.ldexp": "ldexp",
    "llvm.frem": "fmod",  # LLVM's own, x - trunc(x / y) * y, is not exact.
}
"""For the ops that PTX has no instruction for, or only an approximate one."""


def call_libdevice(program: Program) -> None:
    """What lowered code asks of libm, it now asks of libdevice."""
    for op in program.module.walk():
        if name := _FUNCTIONS.get(op.name):
            value = _lanewise(Code.within(program, before(op), op.loc), name, *op.operands)
            op.result.replace_uses(value)
            op.erase()
        elif isinstance(op, ops.CallOp) and op.callee and is_math_function(op.callee.name):
            function = program.lookup(op.callee.name)
            if isinstance(function, ops.FuncOp) and not is_defined(function):
                op.callee = _declared(program, function)


def _declared(program: Program, function: ops.FuncOp) -> SymbolRefAttr:
    return program.declare(PREFIX + function.sym_name.value, function.type)


def _lanewise(c: Code, name: str, *operands: Value) -> Value:
    type = operands[0].type
    if isinstance(type, VectorType):
        rows = [
            [c.lane(v, n) if isinstance(v.type, VectorType) else v for v in operands]
            for n in range(type.shape[0])
        ]
        return c.from_lanes([_lanewise(c, name, *row) for row in rows])
    wide = f64 if type is f64 else f32
    widened = [c.resize(v, wide, "fpext") if isinstance(v.type, FloatType) else v for v in operands]
    (result,) = c.call_library(f"{PREFIX}{name}{'f' * (wide is f32)}", *widened, result=wide)
    return c.resize(result, type, "fpext")
