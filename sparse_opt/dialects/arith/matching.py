"""Recognizes constants. A vector or tensor counts if all its elements are the same."""

from __future__ import annotations

import math

from sparse_opt.ir import (
    Attribute,
    DenseElementsAttr,
    DialectAttribute,
    FloatAttr,
    IntegerAttr,
    Value,
)


def uniform_constant(value: Value) -> Attribute | None:
    """The scalar constant that `value`, or each of its elements, is."""
    constant = value.constant
    if isinstance(constant, DenseElementsAttr):
        return constant.element(0) if constant.is_splat else None
    return constant


def is_integer(value: Value, number: int) -> bool:
    """Whether `value` has the bits of `number`, so that -1 means all ones."""
    constant = uniform_constant(value)
    return isinstance(constant, IntegerAttr) and constant is IntegerAttr(number, constant.type)


def is_float(value: Value, number: float) -> bool:
    """Whether `value` is `number`. The zeros differ, and all NaNs are alike."""
    constant = uniform_constant(value)
    if not isinstance(constant, FloatAttr):
        return False
    if math.isnan(number):
        return math.isnan(constant.value)
    return constant.value == number and constant is FloatAttr.of(number, constant.type)


def is_zero(value: Value) -> bool:
    """Whether `value` is an integer's zero, or a float's of either sign."""
    constant = uniform_constant(value)
    return isinstance(constant, IntegerAttr | FloatAttr) and constant.value == 0


def is_poison(constant: Attribute | None) -> bool:
    return isinstance(constant, DialectAttribute) and constant.name == "ub.poison"
