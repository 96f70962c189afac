"""How one level of a tensor is stored."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class LevelFormat(Enum):
    """The values are the keywords of an encoding."""

    DENSE = "dense"
    BATCH = "batch"
    COMPRESSED = "compressed"
    SINGLETON = "singleton"
    LOOSE_COMPRESSED = "loose_compressed"
    STRUCTURED = "structured"


class LevelType(NamedTuple):
    format: LevelFormat
    unique: bool = True
    """No coordinate occurs twice under one parent."""
    ordered: bool = True
    """Coordinates ascend under each parent."""
    soa: bool = False
    """A singleton level has a coordinate array of its own, not a share of its COO region's."""
    n: int = 0
    m: int = 0
    """A structured level stores `n` entries of each `m`."""

    @property
    def is_dense(self) -> bool:
        return self.format is LevelFormat.DENSE

    @property
    def is_batch(self) -> bool:
        return self.format is LevelFormat.BATCH

    @property
    def is_compressed(self) -> bool:
        return self.format is LevelFormat.COMPRESSED

    @property
    def is_loose_compressed(self) -> bool:
        return self.format is LevelFormat.LOOSE_COMPRESSED

    @property
    def is_singleton(self) -> bool:
        return self.format is LevelFormat.SINGLETON

    @property
    def is_structured(self) -> bool:
        return self.format is LevelFormat.STRUCTURED

    @property
    def is_sparse(self) -> bool:
        """Whether the level stores coordinates, as all but dense and batch levels do."""
        return not (self.is_dense or self.is_batch)

    @property
    def has_positions(self) -> bool:
        return self.is_compressed or self.is_loose_compressed

    @property
    def is_packed(self) -> bool:
        """Whether each parent's entries, however many, start where those of the one before end."""
        return self.is_dense or self.is_compressed or self.is_singleton

    def __str__(self) -> str:
        sizes = f"[{self.n}, {self.m}]" if self.is_structured else ""
        holds = {"nonunique": not self.unique, "nonordered": not self.ordered, "soa": self.soa}
        properties = ", ".join(name for name, held in holds.items() if held)
        return f"{self.format.value}{sizes}" + (f"({properties})" if properties else "")


DENSE = LevelType(LevelFormat.DENSE)
BATCH = LevelType(LevelFormat.BATCH)
COMPRESSED = LevelType(LevelFormat.COMPRESSED)
SINGLETON = LevelType(LevelFormat.SINGLETON)
LOOSE_COMPRESSED = LevelType(LevelFormat.LOOSE_COMPRESSED)


def coo_levels(rank: int, *, ordered: bool = True) -> tuple[LevelType, ...]:
    """The levels of a list of coordinates: a compressed one, then singletons."""
    formats = [LevelFormat.COMPRESSED] + [LevelFormat.SINGLETON] * (rank - 1)
    return tuple(LevelType(f, n == rank - 1, ordered) for n, f in enumerate(formats))
