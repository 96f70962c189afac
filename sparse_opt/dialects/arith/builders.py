"""Builders of arith ops."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Protocol

from sparse_opt.dialects.arith import casts, comparisons, floats, integers
from sparse_opt.dialects.arith.attributes import FLOAT_PREDICATES, INTEGER_PREDICATES
from sparse_opt.dialects.arith.constants import TYPED_CONSTANTS, ConstantOp, number_attr
from sparse_opt.ir import (
    Attribute,
    Attributes,
    Builder,
    ComplexType,
    FloatType,
    IntegerAttr,
    IntegerType,
    Op,
    Type,
    Value,
    bit_width,
    element_type,
    f32,
    i1,
    i64,
    index,
    with_element,
)


def constant(b: Builder, value: Attribute) -> Value:
    """An integer, float or elements constant."""
    assert isinstance(value, TYPED_CONSTANTS)
    return b.insert(ConstantOp([], (value.type,), {"value": value}, loc=b.loc)).results[0]


def index_constant(b: Builder, value: int) -> Value:
    return constant(b, IntegerAttr(value, index))


def index_constants(b: Builder, values: Iterable[int]) -> list[Value]:
    return [index_constant(b, value) for value in values]


def bool_constant(b: Builder, value: bool) -> Value:
    return constant(b, IntegerAttr(value, i1))


def int_constant(b: Builder, value: int, type: Type) -> Value:
    return number(b, value, type)


def number(b: Builder, value: float, type: Type) -> Value:
    """The constant of `number_attr`."""
    return b.constant(number_attr(value, type), type)


def zero(b: Builder, type: Type) -> Value:
    return number(b, 0, type)


def one(b: Builder, type: Type) -> Value:
    return number(b, 1, type)


def neutral_number(kind: str, type: Type) -> float:
    """What a reduction may start from. `kind` is that of a vector op, or an op such as `addf`."""
    half = 1 << bit_width(type) - 1
    return {
        **dict.fromkeys(("add", "addf"), -0.0 if isinstance(type, FloatType) else 0),
        **dict.fromkeys(("mul", "mulf", "muli"), 1),
        **dict.fromkeys(("and", "andi", "minui"), -1),
        **dict.fromkeys(("minnumf", "maxnumf"), math.nan),
        "minsi": half - 1,
        "maxsi": -half,
        "minimumf": math.inf,
        "maximumf": -math.inf,
    }.get(kind, 0)


class SameTypeBuilder(Protocol):
    def __call__(
        self, b: Builder, /, *operands: Value, attributes: Attributes | None = None
    ) -> Value: ...


def same_type_builder(kind: type[Op]) -> SameTypeBuilder:
    """The builder of an op whose result has the type of its first operand."""

    def build(b: Builder, /, *operands: Value, attributes: Attributes | None = None) -> Value:
        return b.value(kind, operands, type=operands[0].type, attributes=attributes)

    return build


def _cast_builder(kind: type[Op]) -> Callable[[Builder, Value, Type], Value]:
    return lambda b, value, type: b.value(kind, value, type=type)


addi = same_type_builder(integers.AddIOp)
subi = same_type_builder(integers.SubIOp)
muli = same_type_builder(integers.MulIOp)
divui = same_type_builder(integers.DivUIOp)
divsi = same_type_builder(integers.DivSIOp)
ceildivui = same_type_builder(integers.CeilDivUIOp)
ceildivsi = same_type_builder(integers.CeilDivSIOp)
floordivsi = same_type_builder(integers.FloorDivSIOp)
remui = same_type_builder(integers.RemUIOp)
remsi = same_type_builder(integers.RemSIOp)
andi = same_type_builder(integers.AndIOp)
ori = same_type_builder(integers.OrIOp)
xori = same_type_builder(integers.XOrIOp)
shli = same_type_builder(integers.ShLIOp)
shrui = same_type_builder(integers.ShRUIOp)
shrsi = same_type_builder(integers.ShRSIOp)
maxsi = same_type_builder(integers.MaxSIOp)
maxui = same_type_builder(integers.MaxUIOp)
minsi = same_type_builder(integers.MinSIOp)
minui = same_type_builder(integers.MinUIOp)

negf = same_type_builder(floats.NegFOp)
addf = same_type_builder(floats.AddFOp)
subf = same_type_builder(floats.SubFOp)
mulf = same_type_builder(floats.MulFOp)
divf = same_type_builder(floats.DivFOp)
remf = same_type_builder(floats.RemFOp)
maximumf = same_type_builder(floats.MaximumFOp)
minimumf = same_type_builder(floats.MinimumFOp)
maxnumf = same_type_builder(floats.MaxNumFOp)
minnumf = same_type_builder(floats.MinNumFOp)

extui = _cast_builder(casts.ExtUIOp)
extsi = _cast_builder(casts.ExtSIOp)
trunci = _cast_builder(casts.TruncIOp)
extf = _cast_builder(casts.ExtFOp)
truncf = _cast_builder(casts.TruncFOp)
uitofp = _cast_builder(casts.UIToFPOp)
sitofp = _cast_builder(casts.SIToFPOp)
fptoui = _cast_builder(casts.FPToUIOp)
fptosi = _cast_builder(casts.FPToSIOp)
index_cast = _cast_builder(casts.IndexCastOp)
index_castui = _cast_builder(casts.IndexCastUIOp)
bitcast = _cast_builder(casts.BitcastOp)


def cmpi(b: Builder, predicate: str, lhs: Value, rhs: Value) -> Value:
    attributes = {"predicate": IntegerAttr(INTEGER_PREDICATES.index(predicate))}
    type = with_element(lhs.type, i1)
    return b.value(comparisons.CmpIOp, lhs, rhs, type=type, attributes=attributes)


def cmpf(b: Builder, predicate: str, lhs: Value, rhs: Value) -> Value:
    attributes = {"predicate": IntegerAttr(FLOAT_PREDICATES.index(predicate))}
    type = with_element(lhs.type, i1)
    return b.value(comparisons.CmpFOp, lhs, rhs, type=type, attributes=attributes)


def select(b: Builder, condition: Value, true_value: Value, false_value: Value) -> Value:
    return b.value(comparisons.SelectOp, condition, true_value, false_value, type=true_value.type)


def is_nonzero(b: Builder, value: Value) -> Value:
    """Whether a number differs from zero. A NaN does."""
    element, nothing = element_type(value.type), zero(b, value.type)
    if isinstance(element, ComplexType):
        from sparse_opt.dialects import complex  # noqa: PLC0415 - it imports this dialect

        return complex.neq(b, value, nothing)
    if isinstance(element, FloatType):
        return cmpf(b, "une", value, nothing)
    return cmpi(b, "ne", value, nothing)


def cast(b: Builder, value: Value, type: Type, *, unsigned: bool = True) -> Value:
    """Converts between any numeric types; `value` itself if it has the type already.

    Integers count as unsigned by default, as positions and coordinates are. Index goes
    through `index_cast` either way.
    """
    if value.type is type:
        return value
    source, target = element_type(value.type), element_type(type)
    if isinstance(source, ComplexType) or isinstance(target, ComplexType):
        return _cast_complex(b, value, type, unsigned)
    if index in (source, target):
        if isinstance(source, IntegerType) or isinstance(target, IntegerType):
            return index_cast(b, value, type)
        integer = cast(b, value, with_element(type, i64), unsigned=unsigned)
        return cast(b, integer, type, unsigned=unsigned)
    growth = bit_width(target) - bit_width(source)
    if isinstance(source, FloatType) and isinstance(target, FloatType):
        if growth == 0:
            return truncf(b, extf(b, value, with_element(type, f32)), type)
        return (extf if growth > 0 else truncf)(b, value, type)
    if isinstance(source, FloatType):
        return (fptoui if unsigned else fptosi)(b, value, type)
    if isinstance(target, FloatType):
        return (uitofp if unsigned else sitofp)(b, value, type)
    if growth < 0:
        return trunci(b, value, type)
    return (extui if unsigned else extsi)(b, value, type)


def _cast_complex(b: Builder, value: Value, type: Type, unsigned: bool) -> Value:
    from sparse_opt.dialects import complex  # noqa: PLC0415 - it imports this dialect

    if not isinstance(type, ComplexType):
        return cast(b, complex.re(b, value), type, unsigned=unsigned)
    if isinstance(value.type, ComplexType):
        parts = [complex.re(b, value), complex.im(b, value)]
        return complex.create(b, *[cast(b, part, type.element) for part in parts])
    real = cast(b, value, type.element, unsigned=unsigned)
    return complex.create(b, real, zero(b, type.element))
