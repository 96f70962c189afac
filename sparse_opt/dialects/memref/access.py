"""Ops that read and write memory, or ask about a memref."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.memref import forms
from sparse_opt.dialects.memref.allocation import ALIGNMENT, AllocLikeOp
from sparse_opt.dialects.memref.casts import fold_operand_cast, uncast
from sparse_opt.dialects.memref.views import STRIDED, SubViewOp, ViewOp
from sparse_opt.dialects.shaped.queries import SizeQueryOp
from sparse_opt.dialects.shaped.sizes import (
    queried_dim,
    size_operand,
    verify_same_element,
    verify_subscripts,
)
from sparse_opt.ir import (
    DYNAMIC,
    FALSE,
    IN_PLACE,
    Attr,
    Body,
    FloatType,
    Folded,
    IntegerAttr,
    MemRefType,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    Result,
    Results,
    element_type,
    i1,
    i32,
    index_attr,
)
from sparse_opt.ir.constraints import ANY_MEMREF, FLOAT, INDEX, MEMREF, SIGNLESS_INTEGER
from sparse_opt.ir.effects import READ, WRITE, Effect, is_effect_free
from sparse_opt.ir.traits import PURE, TERMINATOR, has_parent
from sparse_opt.ir.types import compatible_shapes
from sparse_opt.syntax import Listed, Printer, Subscripted

_BOOLEAN = ("true or false", lambda flag: flag.type is i1)
_LOCALITY = ("an i32 from 0 to 3", lambda hint: hint.type is i32 and 0 <= hint.value <= 3)


class _Access(Subscripted):
    def dictionary(self, p: Printer, op: Op) -> str:
        # The generic form keeps this default if it was given, and the custom form never does.
        is_default = op.attributes.get("nontemporal") is FALSE
        return p.attributes(op, "nontemporal") if is_default else p.attributes(op)


class LoadOp(Op, name="memref.load"):
    syntax = _Access("memref", element=element_type)
    memref = Operand(MEMREF, effect=READ)
    indices = Operands(INDEX)
    nontemporal = OptionalAttr(IntegerAttr)
    alignment = OptionalAttr(IntegerAttr, where=ALIGNMENT)
    element = Result()

    def verify_signature(self) -> None:
        verify_subscripts(self, self.memref, self.indices, self.element)

    def fold(self) -> Folded:
        return fold_operand_cast(self)


class StoreOp(Op, name="memref.store"):
    syntax = _Access("memref", value=element_type)
    value = Operand()
    memref = Operand(MEMREF, effect=WRITE)
    indices = Operands(INDEX)
    nontemporal = OptionalAttr(IntegerAttr)
    alignment = OptionalAttr(IntegerAttr, where=ALIGNMENT)

    def verify_signature(self) -> None:
        verify_subscripts(self, self.memref, self.indices, self.value)

    def fold(self) -> Folded:
        return fold_operand_cast(self, 1)


class PrefetchOp(Op, name="memref.prefetch"):
    syntax = forms.Prefetch()
    memref = Operand(MEMREF)
    indices = Operands(INDEX)
    is_write = Attr(IntegerAttr, key="isWrite", where=_BOOLEAN)
    locality = Attr(IntegerAttr, key="localityHint", where=_LOCALITY)
    is_data = Attr(IntegerAttr, key="isDataCache", where=_BOOLEAN)

    def verify_signature(self) -> None:
        rank = self.memref.typed(MemRefType).rank
        if len(self.indices) != rank:
            raise self.error(f"needs a subscript for each of {rank} dimensions")

    def fold(self) -> Folded:
        return fold_operand_cast(self)


class CopyOp(Op, name="memref.copy"):
    syntax = Listed("source to target")
    source = Operand(ANY_MEMREF, effect=READ)
    target = Operand(ANY_MEMREF, effect=WRITE)

    def verify_signature(self) -> None:
        verify_same_element(self, self.source, self.target)
        shapes = [type.shape for type in self.operand_types if isinstance(type, MemRefType)]
        if len(shapes) == 2 and not compatible_shapes(*shapes):
            raise self.error(f"cannot copy {self.source.type} to {self.target.type}: shapes differ")

    def fold(self) -> Folded:
        operands = list(map(uncast, self.operands))
        if operands == self.operands:
            return None
        self.set_operands(operands)
        return IN_PLACE


class _AtomicOp(Op):
    def effects(self) -> Sequence[Effect]:
        memref = self.declared.operands[-2].values(self)[0]
        return Effect(READ, memref), Effect(WRITE, memref)


class AtomicRMWOp(_AtomicOp, name="memref.atomic_rmw"):
    syntax = forms.AtomicRMW()
    kind = Attr(IntegerAttr, where=("a kind", lambda k: 0 <= k.value < len(forms.ATOMIC_KINDS)))
    value = Operand(SIGNLESS_INTEGER | FLOAT)
    memref = Operand(MEMREF)
    indices = Operands(INDEX)
    old = Result()

    def verify_signature(self) -> None:
        for element in (self.value, self.old):
            verify_subscripts(self, self.memref, self.indices, element)
        kind = forms.ATOMIC_KINDS[self.kind.value]
        if kind != "assign" and kind.endswith("f") != isinstance(self.value.type, FloatType):
            raise self.error(f"cannot apply {kind} to {self.value.type}")

    def fold(self) -> Folded:
        return fold_operand_cast(self, 1)


class GenericAtomicRMWOp(_AtomicOp, name="memref.generic_atomic_rmw"):
    syntax = forms.GenericAtomicRMW()
    memref = Operand(MEMREF)
    indices = Operands(INDEX)
    old = Result(SIGNLESS_INTEGER | FLOAT)
    atomic_body = Body()

    def verify_regions(self) -> None:
        verify_subscripts(self, self.memref, self.indices, self.old)
        block, types = self.atomic_body.entry, self.result_types
        yielded = block.last.operand_types if isinstance(block.last, AtomicYieldOp) else None
        if block.argument_types != types or yielded != types:
            raise self.error(f"needs a block that takes and yields one {self.old.type}")
        if not all(map(is_effect_free, block)):
            raise self.error("needs a body without side effects")


class AtomicYieldOp(
    Op,
    name="memref.atomic_yield",
    traits=[PURE, TERMINATOR, has_parent("memref.generic_atomic_rmw")],
):
    syntax = Listed("value")
    value = Operand()


class DimOp(SizeQueryOp, name="memref.dim"):
    source = Operand(ANY_MEMREF)
    index = Operand(INDEX)
    size = Result(INDEX, hint="dim")

    def fold(self) -> Folded:
        dim = queried_dim(self.source, self.index)
        if dim is None:
            return None
        type, producer = self.source.typed(MemRefType), self.source.op
        if type.shape[dim] != DYNAMIC:
            return index_attr(type.shape[dim])
        if isinstance(producer, AllocLikeOp):
            return size_operand(type, producer.dynamic_sizes, dim)
        if isinstance(producer, ViewOp | SubViewOp):
            return size_operand(type, producer.sizes, dim)
        return fold_operand_cast(self)


class RankOp(Op, name="memref.rank", traits=[PURE]):
    syntax = Listed("memref")
    memref = Operand(ANY_MEMREF)
    rank = Result(INDEX)

    def fold(self) -> Folded:
        type = self.memref.type
        return index_attr(type.rank) if isinstance(type, MemRefType) else None


class ExtractAlignedPointerAsIndexOp(
    Op, name="memref.extract_aligned_pointer_as_index", traits=[PURE]
):
    syntax = forms.Query()
    source = Operand(ANY_MEMREF)
    aligned_pointer = Result(INDEX, hint="intptr")


class ExtractStridedMetadataOp(Op, name="memref.extract_strided_metadata", traits=[PURE]):
    syntax = forms.Query()
    source = Operand(STRIDED)
    base_buffer = Result(MEMREF, hint="base_buffer")
    offset = Result(INDEX, hint="offset")
    sizes = Results(INDEX, hint="sizes")
    strides = Results(INDEX, hint="strides")

    def verify_signature(self) -> None:
        type = self.source.typed(MemRefType)
        base = type.replace(shape=(), layout=None)
        if self.base_buffer.type is not base or len(self.sizes) != type.rank:
            raise self.error(f"gives {base}, an offset, {type.rank} sizes and as many strides")

    def fold(self) -> Folded:
        return fold_operand_cast(self) if uncast(self.source) is not self.source else None
