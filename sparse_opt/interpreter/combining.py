"""The kinds of vector reductions and atomic updates, as rows of the scalar table."""

from __future__ import annotations

from sparse_opt.dialects.scalar_table import TABLE, Function
from sparse_opt.ir import FloatType, Op, Type, Value

_OP_NAMES = {"maxs": "maxsi", "maxu": "maxui", "mins": "minsi", "minu": "minui"}


def scalar_function(name: str, element: Type, arity: int = 2) -> Function:
    """The function of an op whose operands and result all have one type."""
    return TABLE[name](Op([Value(element)] * arity, [element], {}))


def combiner(kind: str, element: Type) -> Function:
    if kind == "assign":
        return lambda _, new: new
    if kind in ("add", "mul", "and", "or", "xor"):
        kind += "f" if isinstance(element, FloatType) else "i"
    return scalar_function(f"arith.{_OP_NAMES.get(kind, kind)}", element)
