"""How each kind of level is read and written."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import sparse_tensor
from sparse_opt.formats import LevelFormat, LevelType
from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import FullLevel, Level, Place, Span, SparseLevel
from sparse_opt.levels.batch import BatchLevel
from sparse_opt.levels.compressed import CompressedLevel
from sparse_opt.levels.dense import DenseLevel
from sparse_opt.levels.loose_compressed import LooseCompressedLevel
from sparse_opt.levels.singleton import SingletonLevel
from sparse_opt.levels.structured import StructuredLevel

__all__ = ["FullLevel", "Level", "Place", "Span", "SparseLevel", "level_buffers", "make_level"]

_KINDS: dict[LevelFormat, type[Level]] = {
    LevelFormat.DENSE: DenseLevel,
    LevelFormat.BATCH: BatchLevel,
    LevelFormat.COMPRESSED: CompressedLevel,
    LevelFormat.LOOSE_COMPRESSED: LooseCompressedLevel,
    LevelFormat.SINGLETON: SingletonLevel,
    LevelFormat.STRUCTURED: StructuredLevel,
}


def level_buffers(b: Builder, tensor: Value, level: int, type: LevelType) -> list[Value]:
    """The positions and the coordinates of a level, as far as it has them."""
    positions = [sparse_tensor.positions(b, tensor, level)] if type.has_positions else []
    return [*positions, sparse_tensor.coordinates(b, tensor, level)] if type.is_sparse else []


def make_level(
    type: LevelType, size: Value, buffers: Sequence[Value] = (), label: str = ""
) -> Level:
    return _KINDS[type.format](type, size, buffers, label)
