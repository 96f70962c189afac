"""`#sparse_tensor.encoding`: how the dimensions of a tensor become stored levels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

from sparse_opt.formats import validity
from sparse_opt.formats.level_map import invert, translate_shape
from sparse_opt.formats.level_type import LevelType
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Attribute,
    DialectAttribute,
    IntegerType,
    Speller,
    TensorType,
    Type,
    index,
)
from sparse_opt.ir.types import spell_size


class DimSlice(DialectAttribute, name="sparse_tensor.slice"):
    """The part of a dimension that a slice shows. Each number may be `DYNAMIC`."""

    offset: int = DYNAMIC
    size: int = DYNAMIC
    stride: int = DYNAMIC

    def body(self, sp: Speller) -> str:
        return f"({', '.join(map(spell_size, (self.offset, self.size, self.stride)))})"


class CooRegion(NamedTuple):
    """A compressed level and the singletons after it: levels `start` up to, not with, `end`."""

    start: int
    end: int
    soa: bool


class Encoding(DialectAttribute, name="sparse_tensor.encoding"):
    alias: ClassVar[str | None] = "sparse"

    lvl_types: tuple[LevelType, ...]
    dim_to_lvl: AffineMap
    pos_width: int = 0
    crd_width: int = 0
    """The bits of a position or a coordinate; 0 for `index`."""
    explicit_val: Attribute | None = None
    implicit_val: Attribute | None = None
    dim_slices: tuple[DimSlice, ...] = ()
    of_specifier: bool = False
    """Keeps the encoding of a storage specifier apart, so that it gets an alias of its own."""

    @staticmethod
    def of(lvl_types: Sequence[LevelType], dim_to_lvl: AffineMap | None = None) -> Encoding:
        """An encoding whose map, if not given, is the identity."""
        return Encoding(tuple(lvl_types), dim_to_lvl or AffineMap.identity(len(lvl_types)))

    @property
    def dim_rank(self) -> int:
        return self.dim_to_lvl.dim_count

    @property
    def lvl_rank(self) -> int:
        return len(self.lvl_types)

    @property
    def lvl_to_dim(self) -> AffineMap | None:
        """None only for a map with symbols."""
        return invert(self.dim_to_lvl)

    @property
    def is_identity(self) -> bool:
        return self.dim_to_lvl.is_identity

    @property
    def is_permutation(self) -> bool:
        return self.dim_to_lvl.is_permutation

    @property
    def is_slice(self) -> bool:
        return bool(self.dim_slices)

    @property
    def pos_type(self) -> Type:
        return IntegerType(self.pos_width) if self.pos_width else index

    @property
    def crd_type(self) -> Type:
        return IntegerType(self.crd_width) if self.crd_width else index

    @cached_property
    def coo_regions(self) -> tuple[CooRegion, ...]:
        regions: list[CooRegion] = []
        for level, lvl_type in enumerate(self.lvl_types):
            if lvl_type.is_branchless:
                extends = regions and regions[-1].end == level
                start = regions.pop().start if extends else level - 1
                regions.append(CooRegion(start, level + 1, lvl_type.soa))
        return tuple(regions)

    def aos_region(self, level: int) -> CooRegion | None:
        """The region with which `level` shares one interleaved array of coordinates, if any."""
        return next((r for r in self.coo_regions if not r.soa and r.start <= level < r.end), None)

    @property
    def aos_coo_start(self) -> int:
        """The first level whose coordinates are interleaved; the level rank if none are."""
        return next((r.start for r in self.coo_regions if not r.soa), self.lvl_rank)

    def lvl_slice(self, level: int) -> DimSlice:
        """The slice of the dimension that a level of a slice holds."""
        return self.dim_slices[self.dim_to_lvl.results[level].dims[0]]

    def lvl_shape(self, dim_shape: Sequence[int]) -> tuple[int, ...]:
        return translate_shape(self.dim_to_lvl, dim_shape)

    def dim_shape(self, lvl_shape: Sequence[int]) -> tuple[int, ...]:
        inverse = self.lvl_to_dim
        return translate_shape(inverse, lvl_shape) if inverse else (DYNAMIC,) * self.dim_rank

    def with_map(self, dim_to_lvl: AffineMap) -> Encoding:
        """The same levels under another map, and no longer a slice."""
        return self.replace(dim_to_lvl=dim_to_lvl, dim_slices=())

    def overflowing_level(self, dim_shape: Sequence[int]) -> int | None:
        """The first level whose static size is too large for the width of coordinates."""
        if self.crd_width:
            for level, size in enumerate(self.lvl_shape(dim_shape)):
                if self.lvl_types[level].is_sparse and size > 1 << self.crd_width:
                    return level
        return None

    def widened_for(self, dim_shape: Sequence[int]) -> Encoding:
        """With `index` coordinates, if its own are too narrow for that shape."""
        return self if self.overflowing_level(dim_shape) is None else self.replace(crd_width=0)

    def demapped(self) -> Encoding:
        """The encoding whose dimensions are this one's levels."""
        slices = tuple(map(self.lvl_slice, range(self.lvl_rank))) if self.is_slice else ()
        return self.replace(dim_to_lvl=AffineMap.identity(self.lvl_rank), dim_slices=slices)

    def for_specifier(self) -> Encoding:
        """Only what decides the fields of a storage specifier."""
        lvl_types = [lvl_type.replace(unique=True, ordered=True) for lvl_type in self.lvl_types]
        return Encoding.of(lvl_types).replace(dim_slices=self.dim_slices, of_specifier=True)

    def verify(self) -> None:
        """Raises `Malformed` if the parts do not fit together."""
        validity.check_encoding(self)

    def verify_as_encoding(self, shape: tuple[int, ...], element: Type) -> None:
        validity.check_tensor(self, shape, element)

    @property
    def map_text(self) -> str:
        """`(d0, d1) -> (d0 : dense, d1 : compressed)`."""
        symbols = ", ".join(f"s{n}" for n in range(self.dim_to_lvl.symbol_count))
        dims = [f"d{n}" for n in range(self.dim_rank)]
        if self.dim_slices:
            dims = [f"{dim} : {part}" for dim, part in zip(dims, self.dim_slices, strict=False)]
        levels = zip(self.dim_to_lvl.results, self.lvl_types, strict=True)
        stored = ", ".join(f"{expr} : {lvl_type}" for expr, lvl_type in levels)
        return f"{f'[{symbols}]' if symbols else ''}({', '.join(dims)}) -> ({stored})"

    def body(self, sp: Speller) -> str:
        entries = {
            "map": self.map_text,
            "posWidth": self.pos_width,
            "crdWidth": self.crd_width,
            "explicitVal": self.explicit_val and sp(self.explicit_val),
            "implicitVal": self.implicit_val and sp(self.implicit_val),
        }
        return f"<{{ {', '.join(f'{key} = {value}' for key, value in entries.items() if value)} }}>"


def encoding_of(type: Type) -> Encoding | None:
    """The encoding of a sparse tensor type; None for any other type."""
    if isinstance(type, TensorType) and isinstance(type.encoding, Encoding):
        return type.encoding
    return None


def is_sparse(type: Type) -> bool:
    """Whether `type` is a tensor with an encoding, even one of dense levels only."""
    return encoding_of(type) is not None
