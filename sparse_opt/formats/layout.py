"""The arrays that store a sparse tensor, in the order that assemble and codegen list them.

Each level has its positions and then its coordinates, as far as it has them. The values come last.
The levels of a COO region share the coordinates of its first, interleaved, unless they are soa.
"""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from sparse_opt.formats.encoding import Encoding
from sparse_opt.formats.levels import Levels
from sparse_opt.ir import Type
from sparse_opt.ir.memos import remembered


class FieldKind(Enum):
    POSITIONS = "positions"
    COORDINATES = "coordinates"
    VALUES = "values"


class StorageField(NamedTuple):
    kind: FieldKind
    level: int | None = None
    """None for the values."""
    stride: int = 1
    """How many levels interleave their coordinates in it."""

    def element(self, tensor: Levels) -> Type:
        if self.kind is FieldKind.VALUES:
            return tensor.element
        return tensor.pos_type if self.kind is FieldKind.POSITIONS else tensor.crd_type


@remembered
def storage_fields(encoding: Encoding) -> tuple[StorageField, ...]:
    """The arrays, without the storage specifier that codegen puts after them."""
    fields: list[StorageField] = []
    for level, lvl_type in enumerate(encoding.lvl_types):
        region = encoding.aos_region(level)
        if lvl_type.has_positions:
            fields.append(StorageField(FieldKind.POSITIONS, level))
        if lvl_type.is_sparse and (region is None or region.start == level):
            stride = region.end - region.start if region else 1
            fields.append(StorageField(FieldKind.COORDINATES, level, stride))
    return (*fields, StorageField(FieldKind.VALUES))


def has_field(encoding: Encoding, kind: FieldKind, level: int | None = None) -> bool:
    if level is None:
        return kind is FieldKind.VALUES
    lvl_type = encoding.lvl_types[level]
    return lvl_type.has_positions if kind is FieldKind.POSITIONS else lvl_type.is_sparse


def field_index(encoding: Encoding, kind: FieldKind, level: int | None = None) -> int:
    """Which of `storage_fields` holds that array, alone or interleaved."""
    if kind is FieldKind.COORDINATES and level is not None:
        region = encoding.aos_region(level)
        level = region.start if region else level
    return [field[:2] for field in storage_fields(encoding)].index((kind, level))
