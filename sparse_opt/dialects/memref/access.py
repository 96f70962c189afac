"""Ops that read and write memory, or ask about a memref."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.memref.allocation import ALIGNMENT, AllocLikeOp
from sparse_opt.dialects.memref.casts import fold_operand_cast, uncast, uncast_operands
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
    i1,
    i32,
    index_attr,
)
from sparse_opt.ir.constraints import (
    ANY_MEMREF,
    FLOAT,
    INDEX,
    MEMREF,
    SIGNLESS_INTEGER,
    element_of,
)
from sparse_opt.ir.effects import READ, WRITE, Effect, is_effect_free
from sparse_opt.ir.traits import PURE, TERMINATOR, has_parent
from sparse_opt.ir.types import compatible_shapes

_LOCALITY = ("an i32 from 0 to 3", lambda hint: hint.type is i32 and 0 <= hint.value <= 3)


ATOMIC_KINDS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
)


class LoadOp(Op, name="memref.load"):
    syntax = "$memref `[` $indices `]` attr-dict `:` type($memref)"
    memref = Operand(MEMREF, effect=READ)
    indices = Operands(INDEX)
    nontemporal = OptionalAttr(IntegerAttr, implied=FALSE)
    alignment = OptionalAttr(IntegerAttr, where=ALIGNMENT)
    element = Result(type=element_of("memref"))

    def verify_signature(self) -> None:
        verify_subscripts(self, self.memref, self.indices, self.element)

    def fold(self) -> Folded:
        return fold_operand_cast(self)


class StoreOp(Op, name="memref.store"):
    syntax = "$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"
    value = Operand(type=element_of("memref"))
    memref = Operand(MEMREF, effect=WRITE)
    indices = Operands(INDEX)
    nontemporal = OptionalAttr(IntegerAttr, implied=FALSE)
    alignment = OptionalAttr(IntegerAttr, where=ALIGNMENT)

    def verify_signature(self) -> None:
        verify_subscripts(self, self.memref, self.indices, self.value)

    def fold(self) -> Folded:
        return fold_operand_cast(self, 1)


class PrefetchOp(Op, name="memref.prefetch"):
    syntax = (
        "$memref `[` $indices `]` `,` $is_write `,` `locality` `<` $locality `>` `,` $is_data"
        " attr-dict `:` type($memref)"
    )
    memref = Operand(MEMREF)
    indices = Operands(INDEX)
    is_write = Attr(IntegerAttr, key="isWrite", type=i1, cases=("read", "write"))
    locality = Attr(IntegerAttr, key="localityHint", where=_LOCALITY, type=i32)
    is_data = Attr(IntegerAttr, key="isDataCache", type=i1, cases=("instr", "data"))

    def verify_signature(self) -> None:
        rank = self.memref.typed(MemRefType).rank
        if len(self.indices) != rank:
            raise self.error(f"needs a subscript for each of {rank} dimensions")

    def fold(self) -> Folded:
        return fold_operand_cast(self)


class DistinctObjectsOp(Op, name="memref.distinct_objects", traits=[PURE]):
    """Promises that its results, which are its operands, do not overlap."""

    syntax = "$memrefs attr-dict `:` type($memrefs)"
    memrefs = Operands(MEMREF)
    outputs = Results(type="memrefs")

    def verify_signature(self) -> None:
        if not self.operands:
            raise self.error("needs at least one memref")


class CopyOp(Op, name="memref.copy"):
    syntax = "$source `,` $target attr-dict `:` type($source) `to` type($target)"
    source = Operand(ANY_MEMREF, effect=READ)
    target = Operand(ANY_MEMREF, effect=WRITE)

    def verify_signature(self) -> None:
        verify_same_element(self, self.source, self.target)
        shapes = [type.shape for type in self.operand_types if isinstance(type, MemRefType)]
        if len(shapes) == 2 and not compatible_shapes(*shapes):
            raise self.error(f"cannot copy {self.source.type} to {self.target.type}: shapes differ")

    def fold(self) -> Folded:
        return uncast_operands(self)


class _AtomicOp(Op):
    def effects(self) -> Sequence[Effect]:
        memref = self.declared.operands[-2].values(self)[0]
        return Effect(READ, memref), Effect(WRITE, memref)


class AtomicRMWOp(_AtomicOp, name="memref.atomic_rmw"):
    syntax = (
        "$kind $value `,` $memref `[` $indices `]`"
        " attr-dict `:` `(` type($value) `,` type($memref) `)` `->` type($old)"
    )
    kind = Attr(IntegerAttr, cases=ATOMIC_KINDS)
    value = Operand(SIGNLESS_INTEGER | FLOAT)
    memref = Operand(MEMREF)
    indices = Operands(INDEX)
    old = Result()

    def verify_signature(self) -> None:
        for element in (self.value, self.old):
            verify_subscripts(self, self.memref, self.indices, element)
        kind = ATOMIC_KINDS[self.kind.value]
        if kind != "assign" and kind.endswith("f") != isinstance(self.value.type, FloatType):
            raise self.error(f"cannot apply {kind} to {self.value.type}")

    def fold(self) -> Folded:
        return fold_operand_cast(self, 1)


class GenericAtomicRMWOp(_AtomicOp, name="memref.generic_atomic_rmw"):
    syntax = "$memref `[` $indices `]` `:` type($memref) $atomic_body attr-dict"
    memref = Operand(MEMREF)
    indices = Operands(INDEX)
    old = Result(SIGNLESS_INTEGER | FLOAT, type=element_of("memref"))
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
    syntax = "$value attr-dict `:` type($value)"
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
    syntax = "$memref attr-dict `:` type($memref)"
    memref = Operand(ANY_MEMREF)
    rank = Result(INDEX)

    def fold(self) -> Folded:
        type = self.memref.type
        return index_attr(type.rank) if isinstance(type, MemRefType) else None


class ExtractAlignedPointerAsIndexOp(
    Op, name="memref.extract_aligned_pointer_as_index", traits=[PURE]
):
    syntax = "$source `:` type($source) `->` type(results) attr-dict"
    source = Operand(ANY_MEMREF)
    aligned_pointer = Result(INDEX, hint="intptr")


class ExtractStridedMetadataOp(Op, name="memref.extract_strided_metadata", traits=[PURE]):
    syntax = "$source `:` type($source) `->` type(results) attr-dict"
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
