"""Ops that give another view of the same memory."""

from __future__ import annotations

from sparse_opt.dialects.memref import layouts
from sparse_opt.dialects.memref.casts import CastOp
from sparse_opt.dialects.shaped.reshapes import CollapsingOp, ExpandingOp, verify_reshape
from sparse_opt.dialects.shaped.sizes import known, verify_dynamic_sizes, verify_same_element
from sparse_opt.dialects.shaped.slices import BOX, BoxOp
from sparse_opt.ir import (
    DYNAMIC,
    IN_PLACE,
    AffineMap,
    Attr,
    Folded,
    IntegerAttr,
    MemRefType,
    Op,
    Operand,
    Operands,
    Result,
    i8,
    i32,
)
from sparse_opt.ir.constraints import (
    ANY_MEMREF,
    INDEX,
    MEMREF,
    SIGNLESS_INTEGER,
    Constraint,
    containing,
    exactly,
    ranked,
)
from sparse_opt.ir.traits import PURE, SAME_TYPES
from sparse_opt.syntax import Directive, Printer, Reader, Tree
from sparse_opt.syntax.affine_reader import read_affine_map

STRIDED = Constraint(
    "a ranked memref with strides",
    lambda type: isinstance(type, MemRefType) and layouts.strided_layout(type) is not None,
)


def _verify_result(op: Op, expected: MemRefType | None) -> None:
    if expected is None:
        raise op.error(f"cannot merge dimensions that are not contiguous in {op.operands[0].type}")
    if not layouts.is_same_view(expected, op.result.typed(MemRefType)):
        raise op.error(f"gives {expected}, not {op.result.type}")


def _verify_same_space(op: Op) -> None:
    if (
        len({getattr(value.type, "memory_space", None) for value in (op.operands[0], op.result)})
        > 1
    ):
        raise op.error("cannot change the memory space; use memref.memory_space_cast")


class SubViewOp(BoxOp, name="memref.subview", traits=[PURE]):
    syntax = f"$source {BOX} attr-dict `:` type($source) `to` type($output)"
    source = Operand(STRIDED)
    offsets = Operands(INDEX)
    sizes = Operands(INDEX)
    strides = Operands(INDEX)
    output = Result(STRIDED, hint="subview")

    @property
    def kept_dims(self) -> list[int] | None:
        """The dimensions of the source that the result has; None if the op is not valid."""
        full = layouts.subview_type(self.source.typed(MemRefType), self.box)
        return layouts.kept_view_dims(full, self.output.typed(MemRefType))

    def verify_signature(self) -> None:
        source = self.source.typed(MemRefType)
        self.verify_slice(source.shape, self.output.typed(MemRefType).shape)
        _verify_result(self, layouts.subview_type(source, self.box, self.kept_dims))

    def fold(self) -> Folded:
        source, type = self.source, self.output.typed(MemRefType)
        if source.type is not type:
            return None
        if type.is_static and (
            not type.layout or DYNAMIC not in (layouts.layout_numbers(type) or ())
        ):
            return source
        earlier = source.defined_by(SubViewOp)
        if earlier and self.box.is_prefix and earlier.box.sizes == self.box.sizes:
            return source
        return None


class ReinterpretCastOp(BoxOp, name="memref.reinterpret_cast", traits=[PURE]):
    syntax = (
        "$source `to` `offset` `` `:` `[` mixed($offsets, $static_offsets) `]`"
        " `,` `sizes` `` `:` `[` mixed($sizes, $static_sizes) `]`"
        " `,` `strides` `` `:` `[` mixed($strides, $static_strides) `]`"
        " attr-dict `:` type($source) `to` type($output)"
    )
    source = Operand(ANY_MEMREF)
    offsets = Operands(INDEX)
    sizes = Operands(INDEX)
    strides = Operands(INDEX)
    output = Result(STRIDED, hint="reinterpret_cast")

    def verify_signature(self) -> None:
        type = self.output.typed(MemRefType)
        self.verify_lists(1, type.rank)
        verify_same_element(self, self.source, self.output)
        _verify_same_space(self)
        given = self.static_sizes.values + self.static_offsets.values + self.static_strides.values
        claimed = (*type.shape, *(layouts.layout_numbers(type) or ()))
        if any(a not in (DYNAMIC, b) for a, b in zip(claimed, given, strict=True)):
            raise self.error(f"has an offset, size or stride that differs from that of {type}")

    def fold(self) -> Folded:
        producer, type = self.source.op, self.output.typed(MemRefType)
        if isinstance(producer, ReinterpretCastOp | CastOp) or (
            isinstance(producer, SubViewOp) and all(known(n) == 0 for n in producer.box.offsets)
        ):
            self.source = producer.source
            return IN_PLACE
        numbers = (*type.shape, *(layouts.layout_numbers(type) or ()))
        if self.source.type is type and DYNAMIC not in numbers and self.box.offsets == [0]:
            return self.source
        return None


class ViewOp(Op, name="memref.view", traits=[PURE]):
    syntax = (
        "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source)"
        " `to` type($output)"
    )
    source = Operand(containing(ranked(MEMREF, 1), exactly(i8)))
    byte_shift = Operand(INDEX)
    sizes = Operands(INDEX)
    output = Result(MEMREF, hint="view")

    def verify_signature(self) -> None:
        type = self.output.typed(MemRefType)
        if self.source.typed(MemRefType).layout or type.layout:
            raise self.error("needs memrefs without a layout")
        _verify_same_space(self)
        verify_dynamic_sizes(self, type, self.sizes)

    def fold(self) -> Folded:
        type = self.output.typed(MemRefType)
        is_whole = self.source.type is type and type.is_static and known(self.byte_shift) == 0
        return self.source if is_whole else None


class ExpandShapeOp(ExpandingOp, name="memref.expand_shape", traits=[PURE]):
    src = Operand(STRIDED)
    output_shape = Operands(INDEX)
    output = Result(STRIDED, hint="expand_shape")

    def verify_signature(self) -> None:
        super().verify_signature()
        shape = self.output.typed(MemRefType).shape
        _verify_result(self, layouts.expanded_type(self.src.typed(MemRefType), self.groups, shape))


class CollapseShapeOp(CollapsingOp, name="memref.collapse_shape", traits=[PURE]):
    src = Operand(STRIDED)
    output = Result(STRIDED, hint="collapse_shape")

    def verify_signature(self) -> None:
        super().verify_signature()
        _verify_result(self, layouts.collapsed_type(self.src.typed(MemRefType), self.groups))


class ReshapeOp(Op, name="memref.reshape", traits=[PURE]):
    syntax = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"
    source = Operand(ANY_MEMREF)
    shape = Operand(containing(ranked(MEMREF, 1), SIGNLESS_INTEGER | INDEX))
    output = Result(ANY_MEMREF, hint="reshape")

    def verify_signature(self) -> None:
        verify_reshape(self, self.source, self.shape)
        if any(getattr(value.type, "layout", None) for value in (self.source, self.output)):
            raise self.error("needs memrefs without a layout")


class _BareMap(Directive):
    rule = 'affine_inputs "->" "(" [affine_exprs] ")"'

    def read(self, r: Reader, tree: Tree) -> AffineMap:
        return read_affine_map(*tree)

    def write(self, p: Printer, map: AffineMap) -> str:
        return map.text


class TransposeOp(Op, name="memref.transpose", traits=[PURE]):
    syntax = "$source bare-map($permutation) attr-dict `:` type($source) `to` type($output)"
    directives = (_BareMap,)
    source = Operand(STRIDED)
    permutation = Attr(AffineMap, where=("a permutation", lambda map: map.is_permutation))
    output = Result(STRIDED, hint="transpose")

    def verify_signature(self) -> None:
        source = self.source.typed(MemRefType)
        if self.permutation.dim_count != source.rank:
            raise self.error(f"needs a permutation of the {source.rank} dimensions of {source}")
        _verify_result(self, layouts.transposed_type(source, self.permutation.positions or ()))

    def fold(self) -> Folded:
        if self.permutation.is_identity and self.source.type is self.output.type:
            return self.source
        if earlier := self.source.defined_by(TransposeOp):
            self.permutation = self.permutation.compose(earlier.permutation)
            self.source = earlier.source
            return IN_PLACE
        return None


class AssumeAlignmentOp(Op, name="memref.assume_alignment", traits=[PURE, SAME_TYPES]):
    syntax = "$memref `,` $alignment attr-dict `:` type($memref)"
    memref = Operand(MEMREF)
    alignment = Attr(
        IntegerAttr,
        where=("a power of two", lambda a: a.value > 0 and a.value.bit_count() == 1),
        type=i32,
    )
    output = Result(MEMREF, type="memref", hint="assume_align")

    def fold(self) -> Folded:
        earlier = self.memref.defined_by(AssumeAlignmentOp)
        return self.memref if earlier and earlier.alignment is self.alignment else None
