"""Ops that ask for a tensor's sizes, or read and write its elements."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.shaped.queries import SizeQueryOp
from sparse_opt.dialects.shaped.sizes import (
    I64_ARRAY,
    mix,
    queried_dim,
    same_entries,
    verify_subscripts,
)
from sparse_opt.dialects.tensor.casts import fold_operand_casts
from sparse_opt.dialects.tensor.creation import FromElementsOp, GenerateOp
from sparse_opt.dialects.tensor.slices import ExtractSliceOp, resized_splat
from sparse_opt.ir import (
    DYNAMIC,
    Attr,
    DenseArrayAttr,
    DenseElementsAttr,
    Flag,
    Folded,
    Op,
    Operand,
    Operands,
    Result,
    SparseElementsAttr,
    TensorType,
    Value,
    index_attr,
)
from sparse_opt.ir.constraints import (
    ANY_TENSOR,
    INDEX,
    SIGNLESS_INTEGER,
    TENSOR,
    containing,
    element_of,
)
from sparse_opt.ir.traits import PURE


class DimOp(SizeQueryOp, name="tensor.dim"):
    source = Operand(ANY_TENSOR)
    index = Operand(INDEX)
    size = Result(INDEX, hint="dim")

    def fold(self) -> Folded:
        dim = queried_dim(self.source, self.index)
        if dim is None:
            return None
        shape, producer = self.source.typed(TensorType).shape, self.source.op
        if shape[dim] != DYNAMIC:
            return index_attr(shape[dim])
        size = None
        if isinstance(producer, GenerateOp):
            size = mix(shape, producer.operands)[dim]
        elif isinstance(producer, ExtractSliceOp) and len(producer.box.sizes) == len(shape):
            size = producer.box.sizes[dim]
        return size if isinstance(size, Value) else fold_operand_casts(self)


class RankOp(Op, name="tensor.rank", traits=[PURE]):
    syntax = "$tensor attr-dict `:` type($tensor)"
    tensor = Operand(ANY_TENSOR)
    rank = Result(INDEX, hint="rank")

    def fold(self) -> Folded:
        type = self.tensor.type
        return index_attr(type.rank) if isinstance(type, TensorType) else None


def _row_major_position(shape: Sequence[int], indices: Sequence[Value]) -> int | None:
    """Of the element that constant subscripts name, if it exists."""
    position = 0
    for size, subscript in zip(shape, indices, strict=True):
        at = subscript.constant_int
        if at is None or not 0 <= at < size:
            return None
        position = position * size + at
    return position


class InsertOp(Op, name="tensor.insert", traits=[PURE]):
    syntax = "$scalar `into` $dest `[` $indices `]` attr-dict `:` type($dest)"
    scalar = Operand(type=element_of("dest"))
    dest = Operand(TENSOR)
    indices = Operands(INDEX)
    output = Result(TENSOR, type="dest", hint="inserted")

    def verify_signature(self) -> None:
        verify_subscripts(self, self.dest, self.indices, self.scalar)

    def fold(self) -> Folded:
        dest = self.dest.constant
        if not isinstance(dest, DenseElementsAttr) or not dest.is_splat:
            return None
        return dest if dest.element(0) is self.scalar.constant else None


class ExtractOp(Op, name="tensor.extract", traits=[PURE]):
    syntax = "$tensor `[` $indices `]` attr-dict `:` type($tensor)"
    tensor = Operand(TENSOR)
    indices = Operands(INDEX)
    element = Result(type=element_of("tensor"), hint="extracted")

    def verify_signature(self) -> None:
        verify_subscripts(self, self.tensor, self.indices, self.element)

    def fold(self) -> Folded:
        constant, producer = self.tensor.constant, self.tensor.op
        if isinstance(constant, DenseElementsAttr) and constant.is_splat:
            return constant.element(0)
        if any(subscript.constant is None for subscript in self.indices):
            return None
        if isinstance(producer, InsertOp) and same_entries(producer.indices, self.indices):
            return producer.scalar
        position = _row_major_position(self.tensor.typed(TensorType).shape, self.indices)
        if position is None:
            return None
        if isinstance(producer, FromElementsOp):
            return producer.operands[position]
        if isinstance(constant, SparseElementsAttr):
            return constant.element_at(tuple(i.constant_int or 0 for i in self.indices))
        return constant.element(position) if isinstance(constant, DenseElementsAttr) else None


_COORDINATES = containing(TENSOR, SIGNLESS_INTEGER | INDEX)


def _verify_indexed(op: Op, whole: Value, indices: Value, part: Value, dims: Sequence[int]) -> None:
    """Checks that `part` holds a slice of `whole` for each tuple of coordinates along `dims`."""
    type, listed = whole.typed(TensorType), indices.typed(TensorType).shape
    if not dims or list(dims) != sorted(set(dims)) or not 0 <= dims[0] <= dims[-1] < type.rank:
        raise op.error(f"needs one or more dimensions of {type}, in rising order")
    if listed[-1:] != (len(dims),):
        raise op.error(f"needs the last size of its indices to be {len(dims)}")
    full = [1 if dim in dims else size for dim, size in enumerate(type.shape)]
    reduced = [size for dim, size in enumerate(type.shape) if dim not in dims]
    allowed = [type.replace(shape=(*listed[:-1], *shape)) for shape in (full, reduced)]
    if part.type not in allowed:
        raise op.error(f"needs {allowed[0]} or {allowed[1]} in place of {part.type}")


class GatherOp(Op, name="tensor.gather", traits=[PURE]):
    syntax = (
        "$source `[` $indices `]` `gather_dims` `(` $gather_dims `)` (`unique` $unique^)?"
        " attr-dict `:` functional-type(operands, results)"
    )
    source = Operand(TENSOR)
    indices = Operand(_COORDINATES)
    gather_dims = Attr(DenseArrayAttr, where=I64_ARRAY)
    unique = Flag()
    output = Result(TENSOR, hint="gather")

    def verify_signature(self) -> None:
        _verify_indexed(self, self.source, self.indices, self.output, self.gather_dims.values)

    def fold(self) -> Folded:
        return resized_splat(self.source, self.output)


class ScatterOp(Op, name="tensor.scatter", traits=[PURE]):
    syntax = (
        "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $scatter_dims `)`"
        " (`unique` $unique^)? attr-dict `:` functional-type(operands, results)"
    )
    source = Operand(TENSOR)
    dest = Operand(TENSOR)
    indices = Operand(_COORDINATES)
    scatter_dims = Attr(DenseArrayAttr, where=I64_ARRAY)
    unique = Flag()
    output = Result(TENSOR, hint="scatter")

    def verify_signature(self) -> None:
        _verify_indexed(self, self.dest, self.indices, self.source, self.scatter_dims.values)
        if not self.unique:
            raise self.error("needs the keyword 'unique': no index may be listed twice")
