"""`arith.constant`."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    Attribute,
    ComplexType,
    DenseElementsAttr,
    FloatAttr,
    FloatType,
    Folded,
    IndexType,
    IntegerAttr,
    IntegerType,
    Malformed,
    Op,
    Result,
    ShapedType,
    SparseElementsAttr,
    Type,
    UnrankedTensorType,
    Value,
    VectorType,
    i1,
    index,
)
from sparse_opt.ir.constraints import derived
from sparse_opt.ir.elements import DenseResourceAttr
from sparse_opt.ir.traits import CONSTANT_LIKE

TYPED_CONSTANTS = (IntegerAttr, FloatAttr, DenseElementsAttr, SparseElementsAttr, DenseResourceAttr)


def number_attr(value: float, type: Type) -> Attribute:
    """`value` in any scalar or complex type, or in each element of a vector or tensor."""
    if isinstance(type, IntegerType | IndexType):
        return IntegerAttr(int(value), type)
    if isinstance(type, FloatType):
        return FloatAttr.of(value, type)
    if isinstance(type, ComplexType):
        return ArrayAttr((number_attr(value, type.element), number_attr(0, type.element)))
    assert isinstance(type, ShapedType), f"{type} holds no numbers"
    return DenseElementsAttr.of(type, [number_attr(value, type.element)])


def folded_number(value: int, type: Type) -> Attribute | None:
    """`number_attr`, or None where the shape is unknown, so that no constant can have it."""
    dynamic = isinstance(type, ShapedType) and not type.is_static
    return None if dynamic or isinstance(type, UnrankedTensorType) else number_attr(value, type)


def _type_of(value: Attribute) -> Type:
    type = getattr(value, "type", None)
    if not isinstance(type, Type):
        raise Malformed(f"expected a constant with a type, such as 1 : i32, but found {value}")
    return type


class ConstantOp(Op, name="arith.constant", traits=[CONSTANT_LIKE]):
    syntax = "attr-dict $value"
    value = Attr(Attribute)
    output = Result(type=derived(_type_of, "value"))

    def verify_signature(self) -> None:
        value, type = self.value, self.result.type
        if not isinstance(value, TYPED_CONSTANTS):
            raise self.error(f"needs an integer, a float or elements as its value, not {value}")
        if isinstance(type, IntegerType) and type.sign:
            raise self.error(f"cannot give {type}; use the signless i{type.width}")
        is_splat = isinstance(value, DenseElementsAttr) and value.is_splat
        if isinstance(type, VectorType) and any(type.scalable) and not is_splat:
            raise self.error("can fill a scalable vector only with one value for all elements")

    def fold(self) -> Folded:
        return self.value

    def result_names(self) -> Sequence[tuple[Value, str]]:
        value = self.value
        if not isinstance(value, IntegerAttr):
            name = "cst"
        elif value.type is i1:
            name = "true" if value.value else "false"
        else:
            name = f"c{value.value}" if value.type is index else f"c{value.value}_{value.type}"
        return ((self.results[0], name),)
