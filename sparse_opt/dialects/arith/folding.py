"""Computes ops on constants, element by element, with the scalar table."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from sparse_opt.dialects.scalar_table import Undefined, evaluator
from sparse_opt.ir import (
    Attribute,
    DenseElementsAttr,
    FloatAttr,
    FloatType,
    IntegerAttr,
    Op,
    ShapedType,
    SparseElementsAttr,
    Type,
    element_type,
)
from sparse_opt.ir.elements import element_attribute, raw_element
from sparse_opt.ir.floats import FloatFormat

_MOST_ELEMENTS_TO_EXPAND = 1 << 20


def raw_elements(constant: Attribute | None) -> Sequence[int] | None:
    """A constant's elements, or the one that they all are; None if they are not at hand."""
    if isinstance(constant, IntegerAttr | FloatAttr):
        return (raw_element(constant),)
    if isinstance(constant, SparseElementsAttr):
        small = constant.type.element_count <= _MOST_ELEMENTS_TO_EXPAND
        return constant.to_dense().raws if small else None
    return constant.raws if isinstance(constant, DenseElementsAttr) else None


def constant_of(raws: Sequence[int], type: Type) -> Attribute | None:
    """The inverse of `raw_elements`; None if a constant cannot have the type."""
    if isinstance(type, ShapedType):
        return DenseElementsAttr(type, tuple(raws)) if type.is_static else None
    return element_attribute(raws[0], type) if element_type(type) is type else None


def fold_constants(op: Op, accepts: Callable[..., bool]) -> list[Attribute] | None:
    """The results of an op on constants, unless it has none or `accepts` declines an element."""
    columns = [raw_elements(operand.constant) for operand in op.operands]
    known = [column for column in columns if column is not None]
    operand_types = list(map(element_type, op.operand_types))
    if len(known) < len(columns) or any(map(_exceeds_double, operand_types)):
        return None
    count = max(map(len, known)) if all(known) else 0
    evaluate, result_types = evaluator(op), list(map(element_type, op.result_types))
    results: list[list[int]] = [[] for _ in result_types]
    for position in range(count):
        raws = [column[position % len(column)] for column in known]
        numbers = list(map(_decode, raws, operand_types))
        try:
            found = evaluate(*numbers) if accepts(*numbers) else None
        except Undefined:
            return None
        if found is None:
            return None
        parts = found if len(results) > 1 else [found]
        for column, number, type in zip(results, parts, result_types, strict=True):
            column.append(_encode(op, number, type, raws))
    constants = list(map(constant_of, results, op.result_types))
    return [constant for constant in constants if constant is not None] or None


def _exceeds_double(type: Type) -> bool:
    return isinstance(type, FloatType) and type.width > 64


def _decode(raw: int, type: Type) -> float:
    return type.format.decode(raw) if isinstance(type, FloatType) else raw


def _encode(op: Op, number: Any, type: Type, operands: Sequence[int]) -> int:
    if not isinstance(type, FloatType):
        return int(number)
    bits, source = type.format.encode(number), element_type(op.operands[0].type)
    if math.isnan(number) and isinstance(source, FloatType):
        return _nan_bits(op, bits, source.format, type.format, operands)
    return bits


def _nan_bits(
    op: Op, bits: int, source: FloatFormat, target: FloatFormat, operands: Sequence[int]
) -> int:
    """A NaN keeps the payload of the operand it comes from, which a Python float cannot carry."""
    origin = next((raw for raw in operands if math.isnan(source.decode(raw))), None)
    if origin is None:
        return target.nan if op.dialect == "arith" else bits
    if source is not target:
        fraction = origin % (1 << source.fraction_bits)
        payload = fraction << target.fraction_bits >> source.fraction_bits
        return bits | payload if source.specials == target.specials == "ieee" else bits
    sets_sign = op.name in ("arith.negf", "math.absf", "math.copysign")
    sign = sets_sign << target.width - 1
    return origin & ~sign | bits & sign
