"""The dialect's types and keyword attributes, and the constraints that its ops share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from sparse_opt.dialects.sparse_tensor.encoding_reader import read_any_encoding
from sparse_opt.formats import Encoding, encoding_of, is_sparse
from sparse_opt.ir import Attr, DialectType, EnumAttr, IntegerAttr, Malformed, Speller, index
from sparse_opt.ir.constraints import Constraint, instance_of
from sparse_opt.syntax import Tree, reads


class StorageSpecifierType(DialectType, name="sparse_tensor.storage_specifier"):
    """The sizes of a tensor's levels, and how much of each of its arrays is in use."""

    encoding: Encoding

    @classmethod
    def _canonical(cls, encoding: Encoding) -> tuple[Any, ...]:
        return (encoding.for_specifier(),)

    def body(self, sp: Speller) -> str:
        return f"<{sp(self.encoding)}>"


@reads(StorageSpecifierType, '"<" sparse_tensor_any_encoding ">"')
def _read_specifier_type(kind: type[StorageSpecifierType], tree: Tree) -> StorageSpecifierType:
    return kind(read_any_encoding(tree))


class LevelRangeType(DialectType):
    """A type about the levels from `lo_lvl` up to, not with, `hi_lvl`."""

    encoding: Encoding
    lo_lvl: int
    hi_lvl: int

    @property
    def space_dim(self) -> int:
        return self.hi_lvl - self.lo_lvl

    def body(self, sp: Speller) -> str:
        return f"<{spell_bare(sp, self.encoding)}, {spell_level_range(self.lo_lvl, self.hi_lvl)}>"


def spell_bare(sp: Speller, encoding: Encoding) -> str:
    """The alias of an encoding, or else its text without the name."""
    return sp(encoding).removeprefix(f"#{Encoding.name}")


def spell_level_range(lo: int, hi: int) -> str:
    return f"lvls = {lo}" if hi == lo + 1 else f"lvls = {lo} to {hi}"


def read_level_range(lo: int, hi: int | None) -> tuple[int, int]:
    """From the grammar's `sparse_tensor_levels`."""
    hi = lo + 1 if hi is None else hi
    if not 0 <= lo < hi:
        raise Malformed(f"'lvls = {lo} to {hi}' has no levels; the second bound is exclusive")
    return lo, hi


@reads(LevelRangeType, '"<" sparse_tensor_any_encoding "," sparse_tensor_levels ">"')
def _read_level_range_type(kind: type[LevelRangeType], tree: Tree) -> LevelRangeType:
    encoding, levels = tree
    return kind(read_any_encoding(encoding), *read_level_range(*levels))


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
    return Attr(IntegerAttr, key=key, where=COUNT, type=index)


def bit_set(members: Iterable[int]) -> IntegerAttr:
    return IntegerAttr(sum(1 << member for member in members))


def set_bits(bits: IntegerAttr) -> list[int]:
    return [n for n in range(bits.unsigned.bit_length()) if bits.unsigned >> n & 1]
