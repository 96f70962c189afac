"""Absent entries within a kernel: zeros that remember that nothing stores them."""

from __future__ import annotations

from typing import Any

from sparse_opt.dialects.scalar_table import Function
from sparse_opt.formats import is_sparse
from sparse_opt.ir import ComplexType, FloatType, Op, Type, Value

PRODUCTS = ("arith.mulf", "arith.muli", "arith.andi", "complex.mul")
"""Absent if any operand is, whatever the other holds."""
SUMS = (
    *("arith.addf", "arith.addi", "arith.subf", "arith.subi", "arith.ori", "arith.xori"),
    *("complex.add", "complex.sub"),
)
_SEMIRING_OPS = ("sparse_tensor.unary", "sparse_tensor.binary", "sparse_tensor.select")
_COMPARISONS = ("arith.cmpf", "arith.cmpi")
_SCALINGS = (
    *("arith.divf", "arith.divsi", "arith.divui", "complex.div"),
    *("arith.shli", "arith.shrsi", "arith.shrui"),
)


class Absent:
    """Any op that does not ask sees a plain zero."""

    __slots__ = ()


class _AbsentInt(Absent, int):
    pass


class _AbsentFloat(Absent, float):
    pass


class _AbsentComplex(Absent, complex):
    pass


def absent(type: Type) -> Any:
    if isinstance(type, ComplexType):
        return _AbsentComplex()
    return _AbsentFloat() if isinstance(type, FloatType) else _AbsentInt()


def stored(value: Any) -> Any:
    """`value`, but a plain zero if it is absent."""
    is_absent = isinstance(value, Absent)
    return value + 0 if is_absent else value


def may_give_nothing(value: Value) -> bool:
    """Whether a semiring op gives it. Where a kernel yields nothing, it writes nothing."""
    return value.op is not None and value.op.name in _SEMIRING_OPS


def sparse_kernel_around(op: Op) -> Op | None:
    kernel = next((outer for outer in op.ancestors() if outer.name.startswith("linalg.")), None)
    return kernel if kernel and any(map(is_sparse, kernel.operand_types)) else None


def _is_invariant(value: Value, kernel: Op) -> bool:
    if value.block is kernel.regions[0].entry and value.op is None:
        return not hasattr(kernel.operands[value.index].type, "shape")
    return value.constant is not None or not kernel.defines(value)


def _deciding_operands(op: Op, kernel: Op) -> list[int]:
    """Those that must all be absent for a result of zero to be absent."""
    positions = list(range(len(op.operands)))
    if op.name in SUMS or op.name in _COMPARISONS:
        return positions
    if op.name in _SCALINGS:
        return [0]
    choices = positions[1:] if op.name == "arith.select" else positions
    return [n for n in choices if not _is_invariant(op.operands[n], kernel)] or positions[:1]


def minding_absence(op: Op, kernel: Op, function: Function) -> Function:
    """The function of a scalar op with one result, made to tell when that is absent."""
    nothing = absent(op.result.type)
    if op.name in PRODUCTS:
        return lambda a, b: (
            nothing if isinstance(a, Absent) or isinstance(b, Absent) else function(a, b)
        )
    deciding = _deciding_operands(op, kernel)

    def apply(*operands: Any) -> Any:
        result = function(*operands)
        if result:
            return result
        is_absent = all(isinstance(operands[n], Absent) for n in deciding)
        return nothing if is_absent else stored(result)

    if op.name != "math.fma":
        return apply
    return lambda a, b, c: c if isinstance(a, Absent) or isinstance(b, Absent) else apply(a, b, c)
