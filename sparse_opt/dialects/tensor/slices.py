"""Ops that cut tensors apart and put them together."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.shaped.sizes import (
    I64_ARRAY,
    Mixed,
    known,
    mix,
    total,
    verify_mixed,
    verify_same_element,
)
from sparse_opt.dialects.shaped.slices import BOX, BoxOp
from sparse_opt.dialects.tensor.creation import verify_element_body
from sparse_opt.ir import (
    DYNAMIC,
    IN_PLACE,
    Attr,
    Attribute,
    Body,
    DenseArrayAttr,
    DenseElementsAttr,
    Flag,
    Folded,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    Result,
    TensorType,
    Value,
)
from sparse_opt.ir.constraints import INDEX, TENSOR
from sparse_opt.ir.traits import PURE, has_parent
from sparse_opt.ir.types import compatible_shapes


def resized_splat(source: Value, result: Value) -> Attribute | None:
    """If all elements of `source` are one constant: the same in the type of `result`."""
    constant, type = source.constant, result.type
    if not (isinstance(constant, DenseElementsAttr) and constant.is_splat):
        return None
    if isinstance(type, TensorType) and type.is_static and not type.encoding:
        return DenseElementsAttr(type, constant.raws)
    return None


class ExtractSliceOp(BoxOp, name="tensor.extract_slice", traits=[PURE]):
    syntax = f"$source {BOX} attr-dict `:` type($source) `to` type($output)"
    source = Operand(TENSOR)
    offsets = Operands(INDEX)
    sizes = Operands(INDEX)
    strides = Operands(INDEX)
    output = Result(TENSOR, hint="extracted_slice")

    def verify_signature(self) -> None:
        verify_same_element(self, self.source, self.output)
        self.verify_slice(self.source.typed(TensorType).shape, self.output.typed(TensorType).shape)

    def fold(self) -> Folded:
        source, type = self.source, self.output.typed(TensorType)
        if splat := resized_splat(source, self.output):
            return splat
        if source.type is type and self.box.covers(type.shape):
            return source
        insertion = source.defined_by(InsertSliceOp)
        if insertion and insertion.source.type is type and insertion.box == self.box:
            return insertion.source
        return None


class SliceInsertionOp(BoxOp):
    syntax = f"$source `into` $dest {BOX} attr-dict `:` type($source) `into` type($dest)"
    source = Operand(TENSOR)
    dest = Operand(TENSOR)
    offsets = Operands(INDEX)
    sizes = Operands(INDEX)
    strides = Operands(INDEX)

    def verify_signature(self) -> None:
        verify_same_element(self, self.source, self.dest)
        self.verify_slice(self.dest.typed(TensorType).shape, self.source.typed(TensorType).shape)


class InsertSliceOp(SliceInsertionOp, name="tensor.insert_slice", traits=[PURE]):
    output = Result(TENSOR, type="dest", hint="inserted_slice")

    def fold(self) -> Folded:
        source, box, type = self.source, self.box, self.dest.typed(TensorType)
        if source.type is type and box.covers(type.shape):
            return source
        earlier = self.dest.defined_by(InsertSliceOp)
        if earlier and earlier.source.type is source.type and earlier.box == box:
            self.dest = earlier.dest
            return IN_PLACE
        extraction = source.defined_by(ExtractSliceOp)
        if extraction and extraction.source is self.dest and extraction.box == box:
            return self.dest
        return self.dest if 0 in map(known, box.sizes) else None


class ParallelInsertSliceOp(
    SliceInsertionOp,
    name="tensor.parallel_insert_slice",
    traits=[has_parent("scf.forall.in_parallel")],
):
    """Writes an iteration's part of a tensor that an scf.forall shares."""


def padded_shape(shape: Sequence[int], low: Sequence[int], high: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(total, zip(shape, low, high, strict=True)))


class PadOp(Op, name="tensor.pad", traits=[PURE]):
    syntax = (
        "$source (`nofold` $nofold^)? `low` `[` mixed($low, $static_low) `]` `high`"
        " `[` mixed($high, $static_high) `]` $region attr-dict `:` type($source) `to` type($output)"
    )
    source = Operand(TENSOR)
    low = Operands(INDEX)
    high = Operands(INDEX)
    static_low = Attr(DenseArrayAttr, where=I64_ARRAY)
    static_high = Attr(DenseArrayAttr, where=I64_ARRAY)
    nofold = Flag()
    output = Result(TENSOR, hint="padded")
    region = Body()

    @property
    def mixed_low(self) -> list[Mixed]:
        return mix(self.static_low.values, self.low)

    @property
    def mixed_high(self) -> list[Mixed]:
        return mix(self.static_high.values, self.high)

    @property
    def padding_value(self) -> Value | None:
        """What all padding is, if that is a constant or comes from outside the op."""
        value = self.region.entry.terminator.operands[0]
        return value if value.constant or value.block is not self.region.entry else None

    def verify_signature(self) -> None:
        source, type = self.source.typed(TensorType), self.output.typed(TensorType)
        verify_same_element(self, self.source, self.output)
        verify_mixed(self, "low padding", self.static_low, self.low, source.rank)
        verify_mixed(self, "high padding", self.static_high, self.high, source.rank)
        shape = padded_shape(source.shape, self.static_low.values, self.static_high.values)
        pairs = zip(shape, type.shape, strict=False)
        if type.rank != source.rank or any(a not in (DYNAMIC, b) for a, b in pairs):
            raise self.error(f"pads its source to {type.replace(shape=shape)}, not to {type}")

    def verify_regions(self) -> None:
        verify_element_body(self, self.region)

    def fold(self) -> Folded:
        type = self.output.typed(TensorType)
        adds_nothing = type.is_static and type is self.source.type
        return self.source if adds_nothing and not self.nofold else None


def concatenated_shape(shapes: Sequence[Sequence[int]], dim: int) -> tuple[int, ...]:
    columns = enumerate(zip(*shapes, strict=True))
    return tuple(total(sizes) if n == dim else max(sizes) for n, sizes in columns)


class ConcatOp(Op, name="tensor.concat", traits=[PURE]):
    syntax = "`dim` `(` $dim `)` $inputs attr-dict `:` functional-type(operands, results)"
    dim = Attr(IntegerAttr)
    inputs = Operands(TENSOR)
    output = Result(TENSOR, hint="concat")

    @property
    def input_shapes(self) -> list[tuple[int, ...]]:
        return [value.typed(TensorType).shape for value in self.inputs]

    @property
    def joined_shape(self) -> tuple[int, ...]:
        """As far as the inputs tell it."""
        return concatenated_shape(self.input_shapes, self.dim.value)

    def verify_signature(self) -> None:
        type, dim, shapes = self.output.typed(TensorType), self.dim.value, self.input_shapes
        if not shapes or any(len(shape) != type.rank for shape in shapes):
            raise self.error(f"needs one or more inputs, all of rank {type.rank}")
        if not 0 <= dim < type.rank:
            raise self.error(f"joins along dimension {dim}, which {type} does not have")
        joined = self.joined_shape
        across = (*joined[:dim], DYNAMIC, *joined[dim + 1 :])
        for value, shape in zip(self.inputs, shapes, strict=True):
            verify_same_element(self, value, self.output)
            if not compatible_shapes(shape, across):
                raise self.error(f"needs inputs whose sizes differ only in dimension {dim}")
        if not compatible_shapes(joined, type.shape):
            raise self.error(f"joins its inputs to {type.replace(shape=joined)}, not to {type}")

    def fold(self) -> Folded:
        return self.inputs[0] if self.operand_types == [self.output.type] else None
