"""The kinds of vector reductions and atomic updates, as rows of the scalar table."""

from __future__ import annotations

import math
from typing import Any

from sparse_opt.dialects.scalar_table import TABLE, Function
from sparse_opt.dialects.scalar_table.rows import fitter
from sparse_opt.ir import FloatType, Op, Type, Value, bit_width

_OP_NAMES = {"maxs": "maxsi", "maxu": "maxui", "mins": "minsi", "minu": "minui"}


def scalar_function(name: str, element: Type, arity: int = 2) -> Function:
    """The function of an op whose operands and result all have one type."""
    return TABLE[name](Op([Value(element)] * arity, [element], {}))


def _arith_name(kind: str, element: Type) -> str:
    if kind in ("add", "mul", "and", "or", "xor"):
        kind += "f" if isinstance(element, FloatType) else "i"
    return _OP_NAMES.get(kind, kind)


def combiner(kind: str, element: Type) -> Function:
    if kind == "assign":
        return lambda _, new: new
    return scalar_function(f"arith.{_arith_name(kind, element)}", element)


def neutral(kind: str, element: Type) -> Any:
    """What no terms at all reduce to."""
    least = -(1 << bit_width(element) - 1)
    numbers = {
        "mulf": 1,
        "muli": 1,
        "andi": -1,
        "minui": -1,
        "maxsi": least,
        "minsi": ~least,
        "maximumf": -math.inf,
        "minimumf": math.inf,
        "maxnumf": math.nan,
        "minnumf": math.nan,
    }
    return fitter(element)(numbers.get(_arith_name(kind, element), 0))
