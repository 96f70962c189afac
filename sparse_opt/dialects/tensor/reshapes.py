"""Ops that give the elements of a tensor another shape."""

from __future__ import annotations

from sparse_opt.dialects.shaped.reshapes import CollapsingOp, ExpandingOp, verify_reshape
from sparse_opt.dialects.tensor.access import DimOp
from sparse_opt.dialects.tensor.creation import FromElementsOp
from sparse_opt.dialects.tensor.slices import resized_splat
from sparse_opt.ir import IN_PLACE, Folded, Op, Operand, Operands, Result, TensorType, Value
from sparse_opt.ir.constraints import (
    ANY_TENSOR,
    INDEX,
    SIGNLESS_INTEGER,
    TENSOR,
    containing,
    ranked,
)
from sparse_opt.ir.traits import PURE


class ExpandShapeOp(ExpandingOp, name="tensor.expand_shape", traits=[PURE]):
    src = Operand(TENSOR)
    output_shape = Operands(INDEX)
    output = Result(TENSOR, hint="expanded")


class CollapseShapeOp(CollapsingOp, name="tensor.collapse_shape", traits=[PURE]):
    src = Operand(TENSOR)
    output = Result(TENSOR, hint="collapsed")


class ReshapeOp(Op, name="tensor.reshape", traits=[PURE]):
    syntax = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"
    source = Operand(ANY_TENSOR)
    shape = Operand(containing(ranked(TENSOR, 1), SIGNLESS_INTEGER | INDEX))
    output = Result(ANY_TENSOR, hint="reshape")

    def verify_signature(self) -> None:
        verify_reshape(self, self.source, self.shape)
        types = [self.source.type, self.output.type]
        counts = [t.element_count for t in types if isinstance(t, TensorType) and t.is_static]
        if len(set(counts)) > 1:
            raise self.error(f"cannot turn {counts[0]} elements into {counts[1]}")

    def fold(self) -> Folded:
        source, type = self.source, self.output.type
        if splat := resized_splat(source, self.output):
            return splat
        if earlier := source.defined_by(ReshapeOp):
            self.source = earlier.source
            return IN_PLACE
        if source.type is not type or not isinstance(type, TensorType):
            return None
        sizes = self.shape.defined_by(FromElementsOp)
        if type.rank <= 1 or (sizes and all(map(self._keeps, range(type.rank), sizes.operands))):
            return source
        return None

    def _keeps(self, dim: int, size: Value) -> bool:
        if query := size.defined_by(DimOp):
            return query.source is self.source and query.index.constant_int == dim
        return size.constant_int == self.source.typed(TensorType).shape[dim]
