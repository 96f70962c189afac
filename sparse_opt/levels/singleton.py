"""A singleton level has one coordinate for each position of its parent.

parent coordinates    0  0  0  2  3  3      a run of equal ones is a segment
coordinates           1  2  4  0  0  3
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import Place, SparseLevel, successor
from sparse_opt.levels.stored import LevelStorage


class SingletonLevel(SparseLevel):
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        first = parent.position_or_zero(b)
        return first, parent.segment_end or successor(b, first)

    def offset(self, b: Builder, parent: Value) -> Value:
        return parent


class SingletonStorage(LevelStorage):
    def insert(self, parent: Value, coordinates: Sequence[Value]) -> Value:
        levels = self.tensor.levels
        if levels.region_end(self.level) == levels.lvl_rank:  # Or its region's first level has.
            self.tensor.append_coordinate(self.level, coordinates[self.level])
        return parent

    def measure(self, parents: Value, size: Value, batch: Sequence[Value], one: Value) -> Value:
        return parents


LEVEL, STORAGE = SingletonLevel, SingletonStorage
