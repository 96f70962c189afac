"""Loading and storing vectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparse_opt.ir import (
    FALSE,
    IN_PLACE,
    AffineMap,
    Folded,
    IntegerAttr,
    MemRefType,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalResult,
    Result,
    ShapedType,
    StridedLayout,
    TensorType,
    Type,
    Value,
    VectorType,
)
from sparse_opt.ir.constraints import BOOL, INDEX, INTEGER, MEMREF, TENSOR, VECTOR, containing
from sparse_opt.ir.effects import READ, WRITE
from sparse_opt.ir.traits import PURE

MASK = containing(VECTOR, BOOL)
_LANES = containing(VECTOR, INTEGER | INDEX)


def check_subscripts(op: Op, base: Value, subscripts: Sequence[Value]) -> None:
    rank = base.typed(ShapedType).rank
    if len(subscripts) != rank:
        raise op.error(f"needs {rank} subscripts for {base.type}, but has {len(subscripts)}")


def has_unit_stride(type: Type) -> bool:
    """Whether `type` is a memref with neighbours in the last dimension next to each other."""
    if not isinstance(type, MemRefType):
        return False
    layout = type.layout
    if isinstance(layout, AffineMap):
        from sparse_opt.dialects.memref import strided_layout  # noqa: PLC0415 - rarely needed

        layout = strided_layout(type) or layout
    return not layout or (isinstance(layout, StridedLayout) and layout.strides[-1:] in ((), (1,)))


def bypass_cast(op: Op, base: Value) -> bool:
    """Makes `op` access the source of a cast that only forgets what is known."""
    cast = base.op
    if cast is None or cast.name not in ("memref.cast", "tensor.cast"):
        return False
    source, target = cast.operands[0].type, base.typed(ShapedType)
    if not isinstance(source, ShapedType):
        return False
    if isinstance(source, TensorType) and any(
        known >= 0 > size for size, known in zip(source.shape, target.shape, strict=True)
    ):
        return False
    base.replace_uses(cast.operands[0], [op])
    return True


class AccessOp(Op):
    """Moves a vector to or from `base`, starting at `indices`."""

    alignment = OptionalAttr(
        IntegerAttr, where=("a power of two", lambda a: a.value > 0 and a.value.bit_count() == 1)
    )
    if TYPE_CHECKING:
        base = Operand()
        indices = Operands()

    @property
    def vector_type(self) -> VectorType:
        raise NotImplementedError

    def verify_signature(self) -> None:
        check_subscripts(self, self.base, self.indices)
        element = self.base.typed(ShapedType).element
        if element not in (self.vector_type, self.vector_type.element):
            raise self.error(f"needs the same elements in {self.base.type} and {self.vector_type}")


class _PlainAccessOp(AccessOp):
    nontemporal = OptionalAttr(IntegerAttr, implied=FALSE)

    def verify_signature(self) -> None:
        super().verify_signature()
        vector = self.vector_type
        if not has_unit_stride(self.base.type) and (
            vector.element_count > 1 or any(vector.scalable)
        ):
            raise self.error("needs a memref whose last dimension has the stride 1")

    def fold(self) -> Folded:
        return IN_PLACE if bypass_cast(self, self.base) else None


class LoadOp(_PlainAccessOp, name="vector.load"):
    syntax = "$base `[` $indices `]` attr-dict `:` type($base) `,` type($output)"
    base = Operand(MEMREF, effect=READ)
    indices = Operands(INDEX)
    output = Result(VECTOR)

    @property
    def vector_type(self) -> VectorType:
        return self.output.typed(VectorType)


class StoreOp(_PlainAccessOp, name="vector.store"):
    syntax = (
        "$value_to_store `,` $base `[` $indices `]`"
        " attr-dict `:` type($base) `,` type($value_to_store)"
    )
    value_to_store = Operand(VECTOR)
    base = Operand(MEMREF, effect=WRITE)
    indices = Operands(INDEX)

    @property
    def vector_type(self) -> VectorType:
        return self.value_to_store.typed(VectorType)


class MaskedOp(AccessOp):
    """Its last operands are a mask, and the vector to store or to fill the other lanes from."""

    if TYPE_CHECKING:
        mask = Operand()

    @property
    def vector_type(self) -> VectorType:
        return self.operands[-1].typed(VectorType)

    def verify_signature(self) -> None:
        super().verify_signature()
        vector = self.vector_type
        for other in self.operands[len(self.indices) + 1 :]:
            if other.typed(VectorType).replace(element=vector.element) is not vector:
                raise self.error(f"needs {other.type} to have the shape of {vector}")
        if "pass_thru" in self.declared.fields and self.result.type is not vector:
            raise self.error(f"must give {vector}, the type of the lanes that it passes through")


class _MaskedReadOp(MaskedOp):
    syntax = (
        "$base `[` $indices `]` `,` $mask `,` $pass_thru"
        " attr-dict `:` type($base) `,` type($mask) `,` type($pass_thru) `into` type($output)"
    )
    base = Operand(MEMREF, effect=READ)
    indices = Operands(INDEX)
    mask = Operand(MASK)
    pass_thru = Operand(VECTOR)
    output = Result(VECTOR)


class _MaskedWriteOp(MaskedOp):
    syntax = (
        "$base `[` $indices `]` `,` $mask `,` $value_to_store"
        " attr-dict `:` type($base) `,` type($mask) `,` type($value_to_store)"
    )
    base = Operand(MEMREF, effect=WRITE)
    indices = Operands(INDEX)
    mask = Operand(MASK)
    value_to_store = Operand(VECTOR)


class MaskedLoadOp(_MaskedReadOp, name="vector.maskedload"):
    def fold(self) -> Folded:
        return IN_PLACE if bypass_cast(self, self.base) else None


class MaskedStoreOp(_MaskedWriteOp, name="vector.maskedstore"):
    def fold(self) -> Folded:
        return IN_PLACE if bypass_cast(self, self.base) else None


class ExpandLoadOp(_MaskedReadOp, name="vector.expandload"):
    pass


class CompressStoreOp(_MaskedWriteOp, name="vector.compressstore"):
    pass


class GatherOp(MaskedOp, name="vector.gather"):
    """Lane n comes from `lanes[n]` elements past `base[indices]`."""

    syntax = (
        "$base `[` $indices `]` `[` $lanes `]` `,` $mask `,` $pass_thru"
        " attr-dict `:` type($base) `,` type($lanes) `,` type($mask) `,` type($pass_thru) `into`"
        " type($output)"
    )
    base = Operand(MEMREF | TENSOR, effect=READ)
    indices = Operands(INDEX)
    lanes = Operand(_LANES)
    mask = Operand(MASK)
    pass_thru = Operand(VECTOR)
    output = Result(VECTOR)

    @property
    def mask_type(self) -> VectorType:
        return self.mask.typed(VectorType)


class ScatterOp(MaskedOp, name="vector.scatter"):
    """Lane n goes to `lanes[n]` elements past `base[indices]`."""

    syntax = (
        "$base `[` $indices `]` `[` $lanes `]` `,` $mask `,` $value_to_store"
        " attr-dict `:` type($base) `,` type($lanes) `,` type($mask) `,` type($value_to_store)"
        " (`->` type($output)^)?"
    )
    base = Operand(MEMREF | TENSOR, effect=WRITE)
    indices = Operands(INDEX)
    lanes = Operand(_LANES)
    mask = Operand(MASK)
    value_to_store = Operand(VECTOR)
    output = OptionalResult(TENSOR)

    def verify_signature(self) -> None:
        super().verify_signature()
        if self.result_types != [self.base.type] * isinstance(self.base.type, TensorType):
            raise self.error("gives the tensor that it writes to, and nothing for a memref")


class TypeCastOp(Op, name="vector.type_cast", traits=[PURE]):
    """Views a memref as one vector."""

    syntax = "$memref attr-dict `:` type($memref) `to` type($output)"
    memref = Operand(MEMREF)
    output = Result(MEMREF)

    def verify_signature(self) -> None:
        if _flattened(self.memref) != _flattened(self.output):
            raise self.error("must keep the sizes and the scalar type of its memref")
        if not self.memref.typed(MemRefType).is_static:
            raise self.error("needs a memref of static shape")


def _flattened(memref: Value) -> tuple[tuple[int, ...], object]:
    type = memref.typed(MemRefType)
    if isinstance(type.element, VectorType):
        return type.shape + type.element.shape, type.element.element
    return type.shape, type.element
