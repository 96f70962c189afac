"""The scalar functions that the bodies of named ops are made of."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith
from sparse_opt.dialects.linalg.attributes import BINARY_FUNCTIONS, UNARY_FUNCTIONS
from sparse_opt.ir import (
    Builder,
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    Malformed,
    Type,
    Value,
    i1,
    registry,
)


class _Ops(NamedTuple):
    """The op that computes a function on each kind of number; empty where none does."""

    float: str = ""
    integer: str = ""
    boolean: str = ""
    complex: str = ""

    def for_type(self, type: Type) -> str:
        if isinstance(type, IntegerType):
            return self.boolean if type is i1 else self.integer
        if isinstance(type, ComplexType):
            return self.complex
        return self.float if isinstance(type, FloatType) else ""


_FUNCTIONS = {
    "add": _Ops("arith.addf", "arith.addi", "arith.ori", "complex.add"),
    "sub": _Ops("arith.subf", "arith.subi", "", "complex.sub"),
    "mul": _Ops("arith.mulf", "arith.muli", "arith.andi", "complex.mul"),
    "div": _Ops("arith.divf", "arith.divsi", "", "complex.div"),
    "div_unsigned": _Ops("", "arith.divui"),
    "max_signed": _Ops("arith.maximumf", "arith.maxsi", "arith.maxsi"),
    "min_signed": _Ops("arith.minimumf", "arith.minsi", "arith.minsi"),
    "max_unsigned": _Ops("", "arith.maxui"),
    "min_unsigned": _Ops("", "arith.minui"),
    "powf": _Ops("math.powf"),
    "abs": _Ops("math.absf"),
    "negf": _Ops("arith.negf"),
    "reciprocal": _Ops("arith.divf"),
    "square": _Ops("arith.mulf"),
    **{
        name: _Ops(f"math.{name}")
        for name in ("exp", "log", "ceil", "floor", "round", "sqrt", "rsqrt", "tanh", "erf")
    },
}


def arity(function: str) -> int:
    return 1 if function in UNARY_FUNCTIONS else 2 if function in BINARY_FUNCTIONS else 3


def apply(b: Builder, function: str, *operands: Value) -> Value:
    """Builds one of the cases of `ElementwiseKind`."""
    if function == "select":
        return arith.select(b, *operands)
    type = operands[0].type
    kind = registry.find_op(_FUNCTIONS[function].for_type(type))
    if kind is None or any(operand.type is not type for operand in operands):
        types = " and ".join(str(operand.type) for operand in operands)
        raise Malformed(f"'{function}' is not defined on {types}")
    if function == "reciprocal":
        operands = (arith.one(b, type), *operands)
    elif function == "square":
        operands *= 2
    return b.value(kind, operands, type=type)


def convert(b: Builder, value: Value, type: Type, *, unsigned: bool = False) -> Value:
    if value.type is not type:
        for side in (value.type, type):
            if not isinstance(side, IntegerType | IndexType | FloatType | ComplexType):
                raise Malformed(f"cannot convert {value.type} to {type}")
    return arith.cast(b, value, type, unsigned=unsigned)
