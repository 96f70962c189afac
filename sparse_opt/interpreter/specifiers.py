"""Storage specifiers, held as the structs that they are lowered to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sparse_opt.formats import Encoding, FieldKind, field_index, storage_fields

Struct = tuple[Any, ...]
"""The sizes of the levels and of the arrays; for a slice, then its offsets and strides."""

_MEMBERS = {"lvl_sz": 0, "dim_offset": 2, "dim_stride": 3}
_ARRAYS = {
    "pos_mem_sz": FieldKind.POSITIONS,
    "crd_mem_sz": FieldKind.COORDINATES,
    "val_mem_sz": FieldKind.VALUES,
}


def initial(encoding: Encoding, source: Struct | None = None) -> Struct:
    zeros = (0,) * encoding.lvl_rank
    array_sizes = source[1] if source else (0,) * len(storage_fields(encoding))
    return (zeros, array_sizes, zeros, zeros) if encoding.is_slice else (zeros, array_sizes)


def position_of(encoding: Encoding, kind: str, level: int | None) -> tuple[int, int]:
    if kind in _ARRAYS:
        return 1, field_index(encoding, _ARRAYS[kind], level)
    return _MEMBERS[kind], level or 0


def member(struct: Any, position: Sequence[int]) -> Any:
    for number in position:
        struct = struct[number]
    return struct


def with_member(struct: Struct, position: Sequence[int], value: Any) -> Struct:
    first, *rest = position
    changed = with_member(struct[first], rest, value) if rest else value
    return (*struct[:first], changed, *struct[first + 1 :])
