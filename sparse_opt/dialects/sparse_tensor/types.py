"""The dialect's types and keyword attributes, and the constraints that its ops share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from sparse_opt.formats import Encoding, encoding_of, is_sparse
from sparse_opt.ir import Attr, DialectType, EnumAttr, IntegerAttr, Speller, index
from sparse_opt.ir.constraints import Constraint, instance_of


class StorageSpecifierType(DialectType, name="sparse_tensor.storage_specifier"):
    """The sizes of a tensor's levels, and how much of each of its arrays is in use."""

    encoding: Encoding

    @classmethod
    def _canonical(cls, encoding: Encoding) -> tuple[Any, ...]:
        return (encoding.for_specifier(),)

    def body(self, sp: Speller) -> str:
        return f"<{sp(self.encoding)}>"


class LevelRangeType(DialectType):
    """A type about the levels from `lo_lvl` up to, not with, `hi_lvl`."""

    encoding: Encoding
    lo_lvl: int
    hi_lvl: int

    @property
    def space_dim(self) -> int:
        return self.hi_lvl - self.lo_lvl

    @property
    def range_text(self) -> str:
        return f"{self.lo_lvl}" if self.space_dim == 1 else f"{self.lo_lvl} to {self.hi_lvl}"

    def body(self, sp: Speller) -> str:
        return f"<{sp(self.encoding)}, lvls = {self.range_text}>"


class IteratorType(LevelRangeType, name="sparse_tensor.iterator"):
    """A cursor in an iteration space."""


class IterSpaceType(LevelRangeType, name="sparse_tensor.iter_space"):
    """The entries that some levels store under one parent."""

    @property
    def iterator_type(self) -> IteratorType:
        return IteratorType(self.encoding, self.lo_lvl, self.hi_lvl)


class SpecifierKind(EnumAttr, name="sparse_tensor.kind"):
    cases: ClassVar[tuple[str, ...]] = (
        "lvl_sz",
        "pos_mem_sz",
        "crd_mem_sz",
        "val_mem_sz",
        "dim_offset",
        "dim_stride",
    )
    bracketed: ClassVar[bool] = False


class SortAlgorithm(EnumAttr, name="sparse_tensor.SparseTensorSortAlgorithm"):
    cases: ClassVar[tuple[str, ...]] = (
        "hybrid_quick_sort",
        "insertion_sort_stable",
        "quick_sort",
        "heap_sort",
    )
    bracketed: ClassVar[bool] = False


class Direction(EnumAttr, name="sparse_tensor.CrdTransDirection"):
    cases: ClassVar[tuple[str, ...]] = ("dim_to_lvl", "lvl_to_dim")
    bracketed: ClassVar[bool] = False


LVL_SIZE, POS_MEM_SIZE, CRD_MEM_SIZE, VAL_MEM_SIZE, DIM_OFFSET, DIM_STRIDE = map(
    SpecifierKind, SpecifierKind.cases
)
HYBRID_QUICK_SORT, INSERTION_SORT_STABLE, QUICK_SORT, HEAP_SORT = map(
    SortAlgorithm, SortAlgorithm.cases
)
DIM_TO_LVL, LVL_TO_DIM = map(Direction, Direction.cases)

SPARSE_TENSOR = Constraint("a tensor with a sparse encoding", is_sparse)
SPARSE_SLICE = Constraint(
    "a slice of a sparse tensor", lambda type: bool((e := encoding_of(type)) and e.is_slice)
)
SPECIFIER = instance_of("a storage specifier", StorageSpecifierType)
ITER_SPACE = instance_of("an iteration space", IterSpaceType)
ITERATOR = instance_of("a sparse iterator", IteratorType)


def is_count(attribute: IntegerAttr) -> bool:
    return attribute.type is index and attribute.value >= 0


COUNT = ("an index that is not negative", is_count)


def count_attr(key: str = "") -> Attr[IntegerAttr]:
    """A field that holds the number of a level or a dimension."""
    return Attr(IntegerAttr, key=key, where=COUNT)


def bit_set(members: Iterable[int]) -> IntegerAttr:
    return IntegerAttr(sum(1 << member for member in members))


def set_bits(bits: IntegerAttr) -> list[int]:
    return [n for n in range(bits.unsigned.bit_length()) if bits.unsigned >> n & 1]
