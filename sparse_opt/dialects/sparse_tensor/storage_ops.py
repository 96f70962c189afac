"""Ops on the arrays and sizes that store a sparse tensor."""

from __future__ import annotations

from sparse_opt.dialects.sparse_tensor.types import (
    COUNT,
    DIM_OFFSET,
    DIM_STRIDE,
    POS_MEM_SIZE,
    SPARSE_SLICE,
    SPARSE_TENSOR,
    SPECIFIER,
    VAL_MEM_SIZE,
    SortAlgorithm,
    SpecifierKind,
    StorageSpecifierType,
    count_attr,
)
from sparse_opt.formats import levels_of
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Attr,
    Flag,
    Folded,
    IntegerAttr,
    MemRefType,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalOperand,
    Result,
    index,
)
from sparse_opt.ir.constraints import ANY, BOOL, INDEX, INTEGER, MEMREF, containing, ranked
from sparse_opt.ir.diagnostics import plural
from sparse_opt.ir.traits import PURE

_ARRAY = ranked(MEMREF, 1)


def _check_exists(op: Op, noun: str, number: int, rank: int) -> None:
    if number >= rank:
        raise op.error(f"asks for {noun} {number} of a tensor with {plural(rank, noun)}")


class ArrayOp(Op, traits=[PURE]):
    """Gives one array of a tensor's storage, which aliases the tensor."""

    syntax = "$tensor attr-dict `:` type($tensor) `to` type($array)"
    tensor = Operand(SPARSE_TENSOR)
    array = Result(MEMREF)

    def array_type(self) -> MemRefType:
        raise NotImplementedError

    def verify_signature(self) -> None:
        if self.array.type is not self.array_type():
            raise self.error(f"gives {self.array_type()} for this tensor, not {self.array.type}")


class LevelArrayOp(ArrayOp):
    level = count_attr()

    def verify_signature(self) -> None:
        _check_exists(self, "level", self.level.value, levels_of(self.tensor).lvl_rank)
        super().verify_signature()


class ToPositionsOp(LevelArrayOp, name="sparse_tensor.positions"):
    def array_type(self) -> MemRefType:
        tensor = levels_of(self.tensor)
        return tensor.buffer_type(tensor.pos_type)


class ToCoordinatesOp(LevelArrayOp, name="sparse_tensor.coordinates"):
    def array_type(self) -> MemRefType:
        return levels_of(self.tensor).coordinates_type(self.level.value)


class ToCoordinatesBufferOp(ArrayOp, name="sparse_tensor.coordinates_buffer"):
    """The interleaved coordinates of a COO region."""

    def array_type(self) -> MemRefType:
        tensor = levels_of(self.tensor)
        return tensor.buffer_type(tensor.crd_type)

    def verify_signature(self) -> None:
        encoding = levels_of(self.tensor).encoding
        if encoding.aos_coo_start == encoding.lvl_rank:
            raise self.error("needs a tensor with singleton levels that are not soa")
        super().verify_signature()


class ToValuesOp(ArrayOp, name="sparse_tensor.values"):
    def array_type(self) -> MemRefType:
        tensor = levels_of(self.tensor)
        return tensor.buffer_type(tensor.element)


class SliceQueryOp(Op, traits=[PURE]):
    syntax = "$slice `at` $dim attr-dict `:` type($slice)"
    slice = Operand(SPARSE_SLICE)
    dim = count_attr()
    amount = Result(INDEX)

    def verify_signature(self) -> None:
        _check_exists(self, "dimension", self.dim.value, levels_of(self.slice).dim_rank)


class ToSliceOffsetOp(SliceQueryOp, name="sparse_tensor.slice.offset"):
    pass


class ToSliceStrideOp(SliceQueryOp, name="sparse_tensor.slice.stride"):
    pass


class StorageSpecifierInitOp(Op, name="sparse_tensor.storage_specifier.init", traits=[PURE]):
    """A specifier of empty arrays, or for a slice, with the array sizes of `source`."""

    syntax = "attr-dict (`with` $source^)? `:` (`from` type($source)^ `to`)? type($specifier)"
    source = OptionalOperand(SPECIFIER)
    specifier = Result(SPECIFIER)


class SpecifierFieldOp(Op, traits=[PURE]):
    specifier = Operand(SPECIFIER)
    specifier_kind = Attr(SpecifierKind, key="specifierKind")
    level = OptionalAttr(IntegerAttr, where=COUNT, type=index)

    def verify_signature(self) -> None:
        kind, level = self.specifier_kind, self.level
        encoding = self.specifier.typed(StorageSpecifierType).encoding
        if kind in (DIM_OFFSET, DIM_STRIDE) and not encoding.is_slice:
            raise self.error(f"asks for {kind.value}, which only a slice has")
        if (level is None) != (kind is VAL_MEM_SIZE):
            raise self.error(f"{'takes no' if level else 'needs a'} level for {kind.value}")
        if level is not None:
            _check_exists(self, "level", level.value, encoding.lvl_rank)
            if kind is POS_MEM_SIZE and encoding.lvl_types[level.value].is_branchless:
                raise self.error(f"asks for {kind.value}, but a singleton level has no positions")


class SetStorageSpecifierOp(SpecifierFieldOp, name="sparse_tensor.storage_specifier.set"):
    syntax = (
        "$specifier $specifier_kind (`at` $level^)? `with` $value attr-dict `:` type($specifier)"
    )
    value = Operand(INDEX)
    updated = Result(SPECIFIER, type="specifier")


class GetStorageSpecifierOp(SpecifierFieldOp, name="sparse_tensor.storage_specifier.get"):
    syntax = "$specifier $specifier_kind (`at` $level^)? attr-dict `:` type($specifier)"
    value = Result(INDEX)

    def fold(self) -> Folded:
        kind, level = self.specifier_kind, self.level
        setter = self.specifier.defined_by(SetStorageSpecifierOp)
        while setter is not None:
            if setter.specifier_kind is kind and setter.level is level:
                return setter.value
            setter = setter.specifier.defined_by(SetStorageSpecifierOp)
        return None


class PushBackOp(Op, name="sparse_tensor.push_back"):
    """Appends `value`, `n` times, to the first `cur_size` elements; grows unless `inbounds`."""

    syntax = "(`inbounds` $inbounds^)? operands attr-dict `:` type(operands)"
    cur_size = Operand(INDEX)
    in_buffer = Operand(_ARRAY)
    value = Operand(ANY)
    n = OptionalOperand(INDEX)
    inbounds = Flag()
    out_buffer = Result(_ARRAY, type="in_buffer", hint="outBuffer")
    new_size = Result(INDEX, hint="newSize")

    def verify(self) -> None:
        buffer = self.in_buffer.typed(MemRefType)
        if self.value.type is not buffer.element:
            raise self.error(f"cannot append {self.value.type} to {buffer}")
        count = self.n.constant_int if self.n else None
        if count is not None and count < 1:
            raise self.error(f"must append at least one element, not {count}")

    def fold(self) -> Folded:
        """A count that turns out to be zero, as under an empty level, would not verify."""
        return [self.in_buffer, self.cur_size] if self.n and self.n.constant_int == 0 else None


class ExpandOp(Op, name="sparse_tensor.expand"):
    """A dense workspace for the last level of a tensor."""

    syntax = (
        "$tensor attr-dict `:` type($tensor) `to` type($values) `,` type($filled) `,` type($added)"
    )
    tensor = Operand(SPARSE_TENSOR)
    values = Result(_ARRAY, hint="values")
    filled = Result(containing(_ARRAY, BOOL), hint="filled")
    added = Result(containing(_ARRAY, INDEX), hint="added")
    count = Result(INDEX, hint="count")


class CompressOp(Op, name="sparse_tensor.compress"):
    """Inserts what a workspace holds under the coordinates of the outer levels, and clears it."""

    syntax = (
        "$values `,` $filled `,` $added `,` $count `into` $tensor `[` $lvl_coords `]`"
        " attr-dict `:` type($values) `,` type($filled) `,` type($added) `,` type($tensor)"
    )
    values = Operand(_ARRAY)
    filled = Operand(containing(_ARRAY, BOOL))
    added = Operand(containing(_ARRAY, INDEX))
    count = Operand(INDEX)
    tensor = Operand(SPARSE_TENSOR)
    lvl_coords = Operands(INDEX)
    updated = Result(SPARSE_TENSOR, type="tensor")

    def verify_signature(self) -> None:
        wanted = levels_of(self.tensor).lvl_rank - 1
        if len(self.lvl_coords) != wanted:
            raise self.error(f"needs {plural(wanted, 'coordinate')}: all levels' but the last")


class SortOp(Op, name="sparse_tensor.sort"):
    """Sorts `n` rows of `xy`, each keys and then `ny` other numbers, and `ys` along with them."""

    syntax = (
        "$algorithm $n `,` $xy (`jointly` $ys^)? attr-dict `:` type($xy) (`jointly` type($ys)^)?"
    )
    n = Operand(INDEX)
    xy = Operand(containing(_ARRAY, INTEGER | INDEX))
    ys = Operands(_ARRAY)
    perm_map = Attr(AffineMap, where=("a permutation", lambda map: map.is_permutation))
    ny = OptionalAttr(IntegerAttr, where=COUNT)
    algorithm = Attr(SortAlgorithm)

    @property
    def row_width(self) -> int:
        return self.perm_map.dim_count + (self.ny.value if self.ny else 0)

    def verify(self) -> None:
        if not self.perm_map.dim_count:
            raise self.error("needs at least one key in perm_map")
        rows = self.n.constant_int
        if rows is None:
            return
        for array, needed in [(self.xy, rows * self.row_width), *((y, rows) for y in self.ys)]:
            (size,) = array.typed(MemRefType).shape
            if size != DYNAMIC and size < needed:
                raise self.error(f"sorts {needed} elements of {array.type}, which is too short")
