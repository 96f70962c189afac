"""Partial sums within a kernel: narrow floats that remember what rounding took from them."""

from __future__ import annotations

import operator
from typing import Any

from sparse_opt.dialects.scalar_table import Function
from sparse_opt.dialects.scalar_table.rows import fitter
from sparse_opt.interpreter.absence import Absent
from sparse_opt.ir import ComplexType, Op, Type, bf16, f16, f32

_STEPS: dict[str, Function] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "complex.add": operator.add,
    "complex.sub": operator.sub,
    "math.fma": lambda a, b, c: a * b + c,
}


class _Partial:
    """Any op but a sum sees the rounded number."""

    unrounded: Any


class _PartialFloat(_Partial, float):
    pass


class _PartialComplex(_Partial, complex):
    pass


def _partial(rounded: Any, unrounded: Any) -> _Partial:
    number = (_PartialComplex if isinstance(rounded, complex) else _PartialFloat)(rounded)
    number.unrounded = unrounded
    return number


def is_narrow(type: Type) -> bool:
    return (type.element if isinstance(type, ComplexType) else type) in (f16, bf16, f32)


def minding_partial_sums(op: Op, function: Function) -> Function:
    """The function of a scalar op, made to go on from a partial sum without rounding."""
    if op.name not in _STEPS or not is_narrow(op.result.type):
        return function
    step, fit = _STEPS[op.name], fitter(op.result.type)

    def apply(*operands: Any) -> Any:
        if not any(isinstance(operand, _Partial) for operand in operands):
            return function(*operands)
        total = step(*(getattr(operand, "unrounded", operand) for operand in operands))
        return _partial(fit(total), total)

    return apply


class SummedOutput:
    """Wraps the access to a kernel's output, whose elements then are partial sums."""

    def __init__(self, access: Any) -> None:
        self._access = access
        self._latest: dict[Any, Any] = {}
        self.keys: Function = access.keys

    def get(self, key: Any) -> Any:
        value = self._latest[key] if key in self._latest else self._access.get(key)
        return value if isinstance(value, _Partial | Absent) else _partial(value, value)

    def put(self, key: Any, value: Any) -> None:
        self._access.put(key, value)
        if isinstance(value, _Partial):
            self._latest[key] = value
        else:
            self._latest.pop(key, None)
