"""The code that reads and writes each level type, in the module of its keyword.

Such a module names two classes. Its `LEVEL` serves loops, which see a level's buffers, and its
`STORAGE` serves codegen, which sees all arrays of a tensor and their used sizes.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from sparse_opt.dialects import sparse_tensor
from sparse_opt.formats import LevelType
from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import FullLevel, Level, Place, Span, SparseLevel
from sparse_opt.levels.stored import LevelStorage

if TYPE_CHECKING:
    from sparse_opt.storage.descriptor import Descriptor


@cache
def _classes(keyword: str) -> tuple[type[Level], type[LevelStorage]]:
    module = import_module(f"{__name__}.{keyword}")
    return module.LEVEL, module.STORAGE


def level_buffers(b: Builder, tensor: Value, level: int, type: LevelType) -> list[Value]:
    """The positions and the coordinates of a level, as far as it has them."""
    positions = [sparse_tensor.positions(b, tensor, level)] if type.has_positions else []
    return [*positions, sparse_tensor.coordinates(b, tensor, level)] if type.is_sparse else []


def make_level(
    type: LevelType, size: Value, buffers: Sequence[Value] = (), label: str = ""
) -> Level:
    return _classes(type.keyword)[0](type, size, buffers, label)


def level_storage(tensor: Descriptor, level: int) -> LevelStorage:
    return _classes(tensor.levels.lvl_types[level].keyword)[1](tensor, level)
