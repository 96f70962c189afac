"""Ops that pick a strided box by offsets, sizes and strides."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sparse_opt.dialects.shaped.sizes import (
    I64_ARRAY,
    Mixed,
    dynamic_part,
    known,
    mix,
    static_part,
    verify_mixed,
    with_constants,
)
from sparse_opt.ir import DYNAMIC, Attr, Attribute, DenseArrayAttr, Op, Operands, Value, i64_array

BOX_ATTRIBUTES = ("static_offsets", "static_sizes", "static_strides")


class Box(NamedTuple):
    offsets: Sequence[Mixed]
    sizes: Sequence[Mixed]
    strides: Sequence[Mixed]

    @property
    def operands(self) -> list[list[Value]]:
        return [dynamic_part(entries) for entries in self]

    @property
    def attributes(self) -> dict[str, Attribute]:
        arrays = (i64_array(static_part(entries)) for entries in self)
        return dict(zip(BOX_ATTRIBUTES, arrays, strict=True))

    def with_constants(self) -> Box:
        """With numbers for constants, but for negative offsets and sizes, and zero strides."""
        offsets, sizes = with_constants(self.offsets, 0), with_constants(self.sizes, 0)
        return Box(offsets, sizes, [known(stride) or stride for stride in self.strides])

    def same_as(self, other: Box) -> bool:
        return self.with_constants() == other.with_constants()

    def covers(self, shape: Sequence[int]) -> bool:
        """Whether the box is known to be all of `shape`."""
        return self.is_prefix and [known(size) for size in self.sizes] == list(shape)

    @property
    def is_prefix(self) -> bool:
        """Whether it starts at the origin and skips nothing."""
        return all(known(offset) == 0 for offset in self.offsets) and all(
            known(stride) == 1 for stride in self.strides
        )

    def overrun(self, shape: Sequence[int]) -> int | None:
        """The first dimension in which the box is known to leave `shape`."""
        rows = zip(shape, *map(static_part, self), strict=True)
        for dim, (bound, offset, size, stride) in enumerate(rows):
            if DYNAMIC in (bound, offset) or size == 0 == offset:
                continue
            last = offset if DYNAMIC in (size, stride) else offset + (size - 1) * stride
            if max(offset, last) >= bound:
                return dim
        return None


BOX = (
    "`[` mixed($offsets, $static_offsets) `]` `[` mixed($sizes, $static_sizes) `]`"
    " `[` mixed($strides, $static_strides) `]`"
)
"""The part of an assembly format that spells the box."""


class BoxOp(Op):
    """Subclasses declare the operands `offsets`, `sizes` and `strides` after their others."""

    static_offsets = Attr(DenseArrayAttr, where=I64_ARRAY)
    static_sizes = Attr(DenseArrayAttr, where=I64_ARRAY)
    static_strides = Attr(DenseArrayAttr, where=I64_ARRAY)
    if TYPE_CHECKING:
        offsets = Operands()
        sizes = Operands()
        strides = Operands()

    @property
    def box(self) -> Box:
        return Box(
            mix(self.static_offsets.values, self.offsets),
            mix(self.static_sizes.values, self.sizes),
            mix(self.static_strides.values, self.strides),
        )

    def verify_lists(self, offset_count: int, rank: int) -> None:
        verify_mixed(self, "offset", self.static_offsets, self.offsets, offset_count)
        verify_mixed(self, "size", self.static_sizes, self.sizes, rank)
        verify_mixed(self, "stride", self.static_strides, self.strides, rank)
        for noun, numbers in (("offset", self.static_offsets), ("size", self.static_sizes)):
            if any(DYNAMIC < number < 0 for number in numbers.values):
                raise self.error(f"cannot have a negative {noun}")

    def verify_slice(self, whole: Sequence[int], part: Sequence[int]) -> None:
        """Checks that the box lies in the shape `whole`, and has the shape `part`."""
        self.verify_lists(len(whole), len(whole))
        if dropped_dims(self.static_sizes.values, part) is None:
            raise self.error("has sizes that are not the slice's shape, sizes of 1 aside")
        if (dim := self.box.overrun(whole)) is not None:
            raise self.error(f"reaches past the end of dimension {dim}, whose size is {whole[dim]}")


def dropped_dims(sizes: Sequence[int], shape: Sequence[int]) -> list[int] | None:
    """The unit sizes to leave out to get `shape`; None if that cannot be done."""
    dropped, kept = [], 0
    for dim, size in enumerate(sizes):
        if kept < len(shape) and size == shape[kept]:
            kept += 1
        elif size == 1:
            dropped.append(dim)
        else:
            return None
    return dropped if kept == len(shape) else None


def kept_dims(sizes: Sequence[int], shape: Sequence[int]) -> list[int]:
    """For a valid slice: the dimension of the box that each of `shape` stands for."""
    dropped = dropped_dims(sizes, shape) or ()
    return [dim for dim in range(len(sizes)) if dim not in dropped]
