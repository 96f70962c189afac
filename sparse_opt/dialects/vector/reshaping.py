"""Ops that rearrange the elements of vectors."""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.dialects.vector.ops import POISON_INDEX
from sparse_opt.dialects.vector.transfer_maps import lane_bits
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    DenseArrayAttr,
    IntegerAttr,
    Malformed,
    Op,
    Operand,
    Result,
    VectorType,
)
from sparse_opt.ir.constraints import VECTOR, derived
from sparse_opt.ir.traits import PURE

_INTEGERS = ("a list of integers", lambda a: all(isinstance(n, IntegerAttr) for n in a))


def integers(listed: ArrayAttr) -> list[int]:
    return [item.value for item in listed if isinstance(item, IntegerAttr)]


def integers_attr(numbers: Iterable[int]) -> ArrayAttr:
    return ArrayAttr(tuple(map(IntegerAttr, numbers)))


class _RearrangingOp(Op, traits=[PURE]):
    source = Operand(VECTOR)
    output = Result(VECTOR)

    @property
    def types(self) -> tuple[VectorType, VectorType]:
        return self.source.typed(VectorType), self.output.typed(VectorType)


class _CastOp(_RearrangingOp):
    syntax = "$source attr-dict `:` type($source) `to` type($output)"


class ShapeCastOp(_CastOp, name="vector.shape_cast"):
    def verify_signature(self) -> None:
        kept = {(t.element, t.element_count, sum(t.scalable)) for t in self.types}
        if len(kept) > 1:
            raise self.error("must keep the type and the number of elements")


class BitCastOp(_CastOp, name="vector.bitcast"):
    def verify_signature(self) -> None:
        kept = {(t.rank, t.shape[:-1], t.element_count * lane_bits(t.element)) for t in self.types}
        if len(kept) > 1:
            raise self.error("must keep the outer sizes and the bits in the last dimension")


class TransposeOp(_RearrangingOp, name="vector.transpose"):
    syntax = "$source `,` $permutation attr-dict `:` type($source) `to` type($output)"
    permutation = Attr(DenseArrayAttr)

    def verify_signature(self) -> None:
        (source, output), order = self.types, self.permutation.values
        if sorted(order) != list(range(source.rank)):
            raise self.error(f"needs a permutation of {source.rank} dimensions")
        shape, scalable = (tuple(of[n] for n in order) for of in (source.shape, source.scalable))
        if output is not (wanted := source.replace(shape=shape, scalable=scalable)):
            raise self.error(f"must give {wanted}, not {output}")


class ExtractStridedSliceOp(_RearrangingOp, name="vector.extract_strided_slice"):
    syntax = "$source attr-dict `:` type($source) `to` type($output)"
    offsets = Attr(ArrayAttr, where=_INTEGERS)
    sizes = Attr(ArrayAttr, where=_INTEGERS)
    strides = Attr(ArrayAttr, where=_INTEGERS)

    def verify_signature(self) -> None:
        (source, output), offsets, sizes = self.types, integers(self.offsets), integers(self.sizes)
        if not len(offsets) == len(sizes) <= source.rank:
            raise self.error(f"needs as many offsets as sizes, and at most {source.rank}")
        if integers(self.strides) != [1] * len(sizes):
            raise self.error("needs the stride 1 for each offset")
        _check_inside(self, offsets, sizes, source)
        if output is not (wanted := source.replace(shape=(*sizes, *source.shape[len(sizes) :]))):
            raise self.error(f"must give {wanted}, not {output}")


class InsertStridedSliceOp(Op, name="vector.insert_strided_slice", traits=[PURE]):
    syntax = "$value_to_store `,` $dest attr-dict `:` type($value_to_store) `into` type($dest)"
    offsets = Attr(ArrayAttr, where=_INTEGERS)
    strides = Attr(ArrayAttr, where=_INTEGERS)
    value_to_store = Operand(VECTOR)
    dest = Operand(VECTOR)
    output = Result(VECTOR, type="dest")

    def verify_signature(self) -> None:
        part, whole = self.value_to_store.typed(VectorType), self.dest.typed(VectorType)
        if part.element is not whole.element or self.output.type is not whole:
            raise self.error(f"must put {whole.element} elements into {whole}, and give that")
        if len(self.offsets.items) != whole.rank or part.rank > whole.rank:
            raise self.error(f"needs {whole.rank} offsets, and a slice of at most that rank")
        if integers(self.strides) != [1] * part.rank:
            raise self.error("needs the stride 1 for each dimension of the slice")
        sizes = [1] * (whole.rank - part.rank) + list(part.shape)
        _check_inside(self, integers(self.offsets), sizes, whole)


def _check_inside(op: Op, offsets: list[int], sizes: list[int], whole: VectorType) -> None:
    for offset, size, limit in zip(offsets, sizes, whole.shape, strict=False):
        if not 0 <= offset < offset + size <= limit:
            raise op.error(f"has a slice from {offset} to {offset + size} that is not in {whole}")


def _shuffled(source: VectorType, mask: DenseArrayAttr) -> VectorType:
    return VectorType((len(mask.values), *source.shape[1:]), source.element)


class ShuffleOp(Op, name="vector.shuffle", traits=[PURE]):
    syntax = "$v1 `,` $v2 $mask attr-dict `:` type($v1) `,` type($v2)"
    mask = Attr(DenseArrayAttr)
    v1 = Operand(VECTOR)
    v2 = Operand(VECTOR)
    vector = Result(VECTOR, type=derived(_shuffled, "v1", "mask"))

    def verify_signature(self) -> None:
        first, second = self.v1.typed(VectorType), self.v2.typed(VectorType)
        picks = self.mask.values
        if len({(t.rank, t.shape[1:], t.element) for t in (first, second)}) > 1:
            raise self.error("needs vectors that differ only in their first size")
        if any(first.scalable + second.scalable):
            raise self.error("needs vectors of fixed size")
        count = sum(t.shape[0] if t.rank else 1 for t in (first, second))
        if not picks or not all(POISON_INDEX <= pick < count for pick in picks):
            raise self.error(f"must pick at least one position, each below {count}")


def _with_last_size(vector: VectorType, size: int) -> VectorType:
    return VectorType((*vector.shape[:-1], size), vector.element, vector.scalable)


def _doubled(vector: VectorType) -> VectorType:
    return _with_last_size(vector, 2 * vector.shape[-1] if vector.rank else 2)


def _halved(vector: VectorType) -> VectorType:
    if not vector.rank or vector.shape[-1] % 2:
        raise Malformed(f"the last size of {vector} must be even")
    return _with_last_size(vector, vector.shape[-1] // 2)


class InterleaveOp(Op, name="vector.interleave", traits=[PURE]):
    """Takes turns between two vectors, along their last dimension."""

    syntax = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($output)"
    lhs = Operand(VECTOR)
    rhs = Operand(VECTOR, type="lhs")
    output = Result(VECTOR, type=derived(_doubled, "lhs"))


class DeinterleaveOp(Op, name="vector.deinterleave", traits=[PURE]):
    syntax = "$source attr-dict `:` type($source) `->` type($even)"
    source = Operand(VECTOR)
    even = Result(VECTOR, type=derived(_halved, "source"), hint="res1")
    odd = Result(VECTOR, type="even", hint="res2")


def _verify_scalable_part(op: Op, part: VectorType, whole: VectorType, position: int) -> None:
    if (part.rank, whole.scalable) != (1, (True,)) or part.element is not whole.element:
        raise op.error("needs vectors of rank 1 with the same elements, the larger one scalable")
    if position % part.shape[0]:
        raise op.error(f"needs a position that is a multiple of {part.shape[0]}")


class ScalableExtractOp(_RearrangingOp, name="vector.scalable.extract"):
    syntax = "$source `[` $pos `]` attr-dict `:` type($output) `from` type($source)"
    pos = Attr(IntegerAttr)

    def verify_signature(self) -> None:
        whole, part = self.types
        _verify_scalable_part(self, part, whole, self.pos.value)


class ScalableInsertOp(Op, name="vector.scalable.insert", traits=[PURE]):
    syntax = (
        "$value_to_store `,` $dest `[` $pos `]`"
        " attr-dict `:` type($value_to_store) `into` type($dest)"
    )
    pos = Attr(IntegerAttr)
    value_to_store = Operand(VECTOR)
    dest = Operand(VECTOR)
    output = Result(VECTOR, type="dest")

    def verify_signature(self) -> None:
        part, whole = self.value_to_store.typed(VectorType), self.dest.typed(VectorType)
        _verify_scalable_part(self, part, whole, self.pos.value)
