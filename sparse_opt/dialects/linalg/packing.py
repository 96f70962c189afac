"""`linalg.pack` cuts a tensor into tiles, each contiguous; `linalg.unpack` puts them back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sparse_opt.dialects.shaped.sizes import (
    I64_ARRAY,
    Mixed,
    known,
    mix,
    verify_mixed,
    verify_same_element,
)
from sparse_opt.ir import (
    DYNAMIC,
    Attr,
    DenseArrayAttr,
    Op,
    Operand,
    Operands,
    OptionalAttr,
    OptionalOperand,
    Result,
    TensorType,
    i64_array,
)
from sparse_opt.ir.constraints import INDEX, TENSOR
from sparse_opt.ir.traits import NO_EFFECTS
from sparse_opt.ir.types import compatible_shapes

_TILING = (
    "(`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos"
    " `inner_tiles` `=` `[` mixed($inner_tiles, $static_inner_tiles) `]` `into` $dest"
    " attr-dict `:` type($source) `->` type($dest)"
)


class RelayoutOp(Op, traits=[NO_EFFECTS]):
    """The packed tensor has a dimension for each of the plain one, and then those of a tile."""

    outer_dims_perm = OptionalAttr(DenseArrayAttr, where=I64_ARRAY, implied=i64_array(()))
    inner_dims_pos = Attr(DenseArrayAttr, where=I64_ARRAY)
    static_inner_tiles = Attr(DenseArrayAttr, where=I64_ARRAY)
    source = Operand(TENSOR)
    dest = Operand(TENSOR)
    if TYPE_CHECKING:
        inner_tiles = Operands()

    @property
    def plain_type(self) -> TensorType:
        return (self.source if isinstance(self, PackOp) else self.dest).typed(TensorType)

    @property
    def packed_type(self) -> TensorType:
        return (self.dest if isinstance(self, PackOp) else self.source).typed(TensorType)

    @property
    def tiles(self) -> list[Mixed]:
        """The size of a tile in each of `inner_dims_pos`."""
        return mix(self.static_inner_tiles.values, self.inner_tiles)

    @property
    def outer_order(self) -> Sequence[int]:
        """The plain dimension that each of the outer ones runs over."""
        given = self.outer_dims_perm.values if self.outer_dims_perm else ()
        return given or range(self.plain_type.rank)

    def packed_shape(self, plain: Sequence[int]) -> tuple[int, ...]:
        """As far as it is static."""
        outer, tiles = list(plain), self.static_inner_tiles.values
        for dim, tile in zip(self.inner_dims_pos.values, tiles, strict=True):
            outer[dim] = DYNAMIC if DYNAMIC in (outer[dim], tile) else -(-outer[dim] // tile)
        return (*(outer[dim] for dim in self.outer_order), *tiles)

    def verify_signature(self) -> None:
        plain, packed, tiled = self.plain_type, self.packed_type, self.inner_dims_pos.values
        verify_same_element(self, self.source, self.dest)
        verify_mixed(self, "tile size", self.static_inner_tiles, self.inner_tiles, len(tiled))
        if any(DYNAMIC < tile <= 0 for tile in self.static_inner_tiles.values):
            raise self.error("needs positive tile sizes")
        if len(set(tiled) & set(range(plain.rank))) != len(tiled):
            raise self.error(f"needs distinct dimensions of {plain} in 'inner_dims_pos'")
        if sorted(self.outer_order) != list(range(plain.rank)):
            raise self.error(f"needs a permutation of {plain.rank} dimensions as 'outer_dims_perm'")
        wanted = self.packed_shape(plain.shape)
        if not compatible_shapes(wanted, packed.shape):
            raise self.error(f"needs the tiles of {plain} in {packed.replace(shape=wanted)}")

    def verify(self) -> None:
        inner = self.packed_type.shape[self.plain_type.rank :]
        for tile, size in zip(self.tiles, inner, strict=True):
            static = tile if isinstance(tile, int) else DYNAMIC
            if size not in (static, known(tile)):
                raise self.error(f"has a tile size that is not the {size} of {self.packed_type}")

    def is_speculatable(self) -> bool:
        return all(type.is_static for type in (self.plain_type, self.packed_type))


class PackOp(RelayoutOp, name="linalg.pack"):
    syntax = (
        f"$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? {_TILING}"
    )
    padding_value = OptionalOperand()
    inner_tiles = Operands(INDEX)
    output = Result(TENSOR, type="dest", hint="pack")

    def verify_signature(self) -> None:
        super().verify_signature()
        plain, padding = self.plain_type, self.padding_value
        if padding and padding.type is not plain.element:
            raise self.error(f"must pad with {plain.element}, not {padding.type}")
        tiles = self.static_inner_tiles.values
        counts = dict(zip(self.outer_order, self.packed_type.shape, strict=False))
        for dim, tile in zip(self.inner_dims_pos.values, tiles, strict=True):
            size, factor = plain.shape[dim], counts[dim] if tile == DYNAMIC else tile
            if not padding and size != DYNAMIC and factor > 0 and size % factor:
                raise self.error(f"needs a padding_value, since {factor} does not divide {size}")


class UnPackOp(RelayoutOp, name="linalg.unpack"):
    syntax = f"$source {_TILING}"
    inner_tiles = Operands(INDEX)
    output = Result(TENSOR, type="dest", hint="unpack")
