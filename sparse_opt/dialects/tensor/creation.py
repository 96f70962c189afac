"""Ops that make a tensor from sizes and scalars."""

from __future__ import annotations

from sparse_opt.dialects.shaped.sizes import Mixed, mix, verify_dynamic_sizes
from sparse_opt.ir import (
    ArrayAttr,
    Attribute,
    Body,
    DenseElementsAttr,
    FloatAttr,
    Folded,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    Region,
    Result,
    TensorType,
    Value,
    index,
)
from sparse_opt.ir.constraints import INDEX, TENSOR, element_of
from sparse_opt.ir.traits import PURE, RECURSIVE_EFFECTS, TERMINATOR, has_parent


def _dense_constant(type: TensorType, values: list[Value]) -> Attribute | None:
    """The tensor of these elements, if all are constants and a constant can have the type."""
    scalars = IntegerAttr | FloatAttr | ArrayAttr
    constants = [found for value in values if isinstance(found := value.constant, scalars)]
    if len(constants) != len(values) or not type.is_static or type.encoding:
        return None
    return DenseElementsAttr.of(type, constants)


class EmptyOp(Op, name="tensor.empty", traits=[PURE]):
    syntax = "`(` $dynamic_sizes `)` attr-dict `:` type($output)"
    dynamic_sizes = Operands(INDEX)
    output = Result(TENSOR)

    @property
    def mixed_sizes(self) -> list[Mixed]:
        return mix(self.output.typed(TensorType).shape, self.operands)

    def verify_signature(self) -> None:
        verify_dynamic_sizes(self, self.output.typed(TensorType), self.operands)


class FromElementsOp(Op, name="tensor.from_elements", traits=[PURE]):
    syntax = "$elements attr-dict `:` type($output)"
    elements = Operands(type=element_of("output"))
    output = Result(TENSOR, hint="from_elements")

    def verify_signature(self) -> None:
        type = self.output.typed(TensorType)
        if not type.is_static:
            raise self.error(f"needs a static shape, but gives {type}")
        if self.operand_types != [type.element] * min(type.element_count, len(self.operands) + 1):
            raise self.error(f"needs {type.element_count} values of type {type.element}")

    def fold(self) -> Folded:
        return _dense_constant(self.output.typed(TensorType), self.operands)


class SplatOp(Op, name="tensor.splat", traits=[PURE]):
    syntax = "$input (`[` $dynamic_sizes^ `]`)? attr-dict `:` type($aggregate)"
    input = Operand(type=element_of("aggregate"))
    dynamic_sizes = Operands(INDEX)
    aggregate = Result(TENSOR, hint="splat")

    def verify_signature(self) -> None:
        type = self.aggregate.typed(TensorType)
        verify_dynamic_sizes(self, type, self.dynamic_sizes)

    def fold(self) -> Folded:
        if isinstance(self.input.constant, ArrayAttr):
            return None
        return _dense_constant(self.aggregate.typed(TensorType), [self.input])


class YieldOp(
    Op, name="tensor.yield", traits=[PURE, TERMINATOR, has_parent("tensor.generate", "tensor.pad")]
):
    syntax = "$value attr-dict `:` type($value)"
    value = Operand()


def verify_element_body(op: Op, body: Region) -> None:
    """Checks a region that computes an element of the op's result from its subscripts."""
    type, last = op.result.typed(TensorType), body.entry.last
    if body.entry.argument_types != [index] * type.rank:
        raise op.error(f"needs a block with one index argument for each dimension of {type}")
    if not isinstance(last, YieldOp) or last.value.type is not type.element:
        raise op.error(f"needs its block to end in a tensor.yield of {type.element}")


class GenerateOp(Op, name="tensor.generate", traits=[RECURSIVE_EFFECTS]):
    syntax = "$dynamic_extents $body attr-dict `:` type($output)"
    dynamic_extents = Operands(INDEX)
    output = Result(TENSOR, hint="generated")
    body = Body()

    def verify_signature(self) -> None:
        verify_dynamic_sizes(self, self.output.typed(TensorType), self.operands)

    def verify_regions(self) -> None:
        verify_element_body(self, self.body)
