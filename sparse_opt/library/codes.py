"""The numbers by which programs describe a tensor to the runtime library."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

from sparse_opt.formats.level_type import LEVEL_TYPES, LevelType

_FIELD = (1 << 20) - 1
WIDTH_CODES = (0, 64, 32, 16, 8)
_KEYWORDS = {
    1: "dense",
    2: "dense",  # The library stores a batch level so.
    4: "compressed",
    8: "singleton",
    16: "loose_compressed",
    32: "structured",
}


class Action(IntEnum):
    EMPTY = 0
    READ = 1
    ASSEMBLE = 2
    SORT = 3


def decode_level_type(code: int) -> LevelType:
    """The library keeps an array of coordinates for each level, whatever the type says."""
    kind = LEVEL_TYPES[_KEYWORDS[code >> 16 & 0xFFFF]]
    sizes = (code >> 32 & 0xFF, code >> 40 & 0xFF)[: len(kind.size_names)]
    return kind(not code & 1, not code & 2, kind.is_branchless, sizes)


def to_levels(codes: Sequence[int], dims: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
    """Each level's code has its dimension, its block size at bit 20, and its kind at bit 60."""
    columns = []
    for code in codes:
        dim, block, kind = dims[code & _FIELD].astype("i8"), code >> 20 & _FIELD, code >> 60
        columns.append(dim if not kind else dim // block if kind == 1 else dim % block)
    return columns
