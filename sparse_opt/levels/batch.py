"""A batch level gives every array below it one more dimension, so positions start over.

coordinate    positions[batch]    coordinates[batch]    values[batch]
0             0  2  3             0  3  1               a  b  c
1             0  1  3             2  0  1               d  e  f
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import FullLevel, Place
from sparse_opt.levels.stored import LevelStorage


class BatchLevel(FullLevel):
    def row_start(self, b: Builder, parent: Place) -> tuple[Value, ...]:
        return ()

    def locate(self, b: Builder, parent: Place, start: Sequence[Value], at: Value) -> Place:
        return parent._replace(batch=(*parent.batch, at))


class BatchStorage(LevelStorage):
    def insert(self, parent: Value, coordinates: Sequence[Value]) -> Value:
        return parent

    def measure(self, parents: Value, size: Value, batch: Sequence[Value], one: Value) -> Value:
        return parents


LEVEL, STORAGE = BatchLevel, BatchStorage
