"""What a row of the scalar table is, and how numbers fit their types."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from sparse_opt.ir import (
    ComplexType,
    FloatType,
    IndexType,
    IntegerType,
    Op,
    Type,
    Value,
    bit_width,
    element_type,
)
from sparse_opt.ir.attributes import wrap_integer

Number: TypeAlias = int | float | complex
Function: TypeAlias = Callable[..., Any]
Row: TypeAlias = Callable[[Op], Function]
"""Specializes an op's function to its types and attributes."""


class Undefined(ArithmeticError):  # noqa: N818 - reads as the state of a value
    """An op has no value for its operands."""

    def __init__(self, reason: str, *, traps: bool = False) -> None:
        super().__init__(reason)
        self.traps = traps
        """Whether running the op is a fault already. If not, it gives poison."""


def width_of(value: Value) -> int:
    return bit_width(element_type(value.type))


def float_type(value: Value) -> FloatType:
    """The type of a float, or of the parts of a complex number."""
    type = element_type(value.type)
    part = type.element if isinstance(type, ComplexType) else type
    assert isinstance(part, FloatType)
    return part


def fitter(type: Type) -> Function:
    """The function that wraps or rounds a number into `type`."""
    element = element_type(type)
    if isinstance(element, IntegerType | IndexType):
        size = 1 << element.width
        least = min(wrap_integer(size >> 1, element), 0)
        return lambda number: (number - least) % size + least
    if isinstance(element, ComplexType):
        fit = fitter(element.element)
        return lambda number: complex(fit(number.real), fit(number.imag))
    assert isinstance(element, FloatType)
    form = element.format
    return float if form.width >= 64 else lambda number: form.decode(form.encode(number))


def to_bits(number: Any, type: Type) -> int:
    if isinstance(type, ComplexType):
        high = to_bits(number.imag, type.element) << bit_width(type.element)
        return high | to_bits(number.real, type.element)
    if isinstance(type, FloatType):
        return type.format.encode(number)
    return int(number) % (1 << bit_width(type))


def from_bits(bits: int, type: Type) -> Any:
    if isinstance(type, ComplexType):
        high, low = divmod(bits, 1 << bit_width(type.element))
        return complex(from_bits(low, type.element), from_bits(high, type.element))
    return type.format.decode(bits) if isinstance(type, FloatType) else fitter(type)(bits)


def fitted(function: Function) -> Row:
    """The row of a function whose exact result only needs wrapping or rounding."""

    def row(op: Op) -> Function:
        fit = fitter(op.result.type)
        if len(op.operands) == 2:
            return lambda a, b: fit(function(a, b))
        return lambda *operands: fit(function(*operands))

    return row


def bitcast(op: Op) -> Function:
    source, target = element_type(op.operands[0].type), element_type(op.result.type)
    return lambda number: from_bits(to_bits(number, source), target)


def keyword(op: Op, key: str, keywords: tuple[str, ...]) -> str:
    """The keyword that an attribute numbers; the first one if the attribute is absent."""
    return keywords[getattr(op.attributes.get(key), "value", 0)]
