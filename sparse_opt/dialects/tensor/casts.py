"""Ops that give a tensor another type, and the rules for looking through them."""

from __future__ import annotations

from sparse_opt.dialects.shaped.sizes import verify_same_element
from sparse_opt.ir import (
    DYNAMIC,
    IN_PLACE,
    Folded,
    Op,
    Operand,
    Result,
    TensorType,
    Type,
    Value,
    bit_width,
    element_type,
)
from sparse_opt.ir.constraints import ANY_TENSOR, FLOAT, INTEGER, containing
from sparse_opt.ir.traits import PURE
from sparse_opt.ir.types import compatible_shapes


def keeps_encoding(source: Value, result: Value) -> bool:
    return source.typed(TensorType).encoding is result.typed(TensorType).encoding


class _Cast(Op, traits=[PURE]):
    syntax = "$source attr-dict `:` type($source) `to` type($dest)"

    def verify_shapes(self) -> None:
        source, dest = self.operands[0].type, self.result.type
        shapes = [type.shape for type in (source, dest) if isinstance(type, TensorType)]
        if len(shapes) == 2 and not compatible_shapes(*shapes):
            raise self.error(f"cannot turn {source} into {dest}: their shapes differ")

    def fold(self) -> Folded:
        return self.operands[0] if self.operands[0].type is self.result.type else None


class CastOp(_Cast, name="tensor.cast"):
    source = Operand(ANY_TENSOR)
    dest = Result(ANY_TENSOR, hint="cast")

    def verify_signature(self) -> None:
        verify_same_element(self, self.source, self.dest)
        self.verify_shapes()


class BitcastOp(_Cast, name="tensor.bitcast"):
    source = Operand(containing(ANY_TENSOR, INTEGER | FLOAT))
    dest = Result(containing(ANY_TENSOR, INTEGER | FLOAT))

    def verify_signature(self) -> None:
        source, dest = element_type(self.source.type), element_type(self.dest.type)
        if bit_width(source) != bit_width(dest):
            raise self.error(f"needs elements of one width, but has {source} and {dest}")
        self.verify_shapes()


def preserves_static_information(source: Type, target: Type) -> bool:
    """Whether `target` is `source`, but for sizes that only `target` knows."""
    return (
        isinstance(source, TensorType)
        and isinstance(target, TensorType)
        and (source.element, source.rank) == (target.element, target.rank)
        and source.encoding is target.encoding
        and all(
            a == DYNAMIC or b != DYNAMIC for a, b in zip(source.shape, target.shape, strict=True)
        )
    )


def uncast(value: Value) -> Value:
    """The input of the cast that gives `value`, if that only forgets sizes; else `value`."""
    cast = value.defined_by(CastOp)
    forgets = cast is not None and preserves_static_information(value.type, cast.source.type)
    return cast.source if cast and forgets else value


def fold_operand_casts(op: Op) -> Folded:
    """Makes `op` use `uncast` operands."""
    operands = list(map(uncast, op.operands))
    if operands == op.operands:
        return None
    op.set_operands(operands)
    return IN_PLACE
