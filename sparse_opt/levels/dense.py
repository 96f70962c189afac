"""A dense level stores nothing: each parent has a row of `size` positions.

parent        0         1         2
coordinate    0  1  2   0  1  2   0  1  2
position      0  1  2   3  4  5   6  7  8
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import FullLevel, Place
from sparse_opt.levels.stored import LevelStorage


class DenseLevel(FullLevel):
    def row_start(self, b: Builder, parent: Place) -> tuple[Value, ...]:
        return (arith.muli(b, parent.position, self.size),) if parent.position else ()

    def locate(self, b: Builder, parent: Place, start: Sequence[Value], at: Value) -> Place:
        position = arith.addi(b, at, start[0]) if start else at
        return parent._replace(position=position, segment_end=None)

    def offset(self, b: Builder, parent: Value) -> Value:
        return arith.muli(b, parent, self.size)


class DenseStorage(LevelStorage):
    def allocate(self, parents: Value, known_size: int | None) -> Value | None:
        if known_size == 0:
            return None
        return arith.muli(self.b, parents, self.tensor.lvl_size(self.level))

    def insert(self, parent: Value, coordinates: Sequence[Value]) -> Value:
        start = arith.muli(self.b, self.tensor.lvl_size(self.level), parent)
        return arith.addi(self.b, start, coordinates[self.level])

    def measure(self, parents: Value, size: Value, batch: Sequence[Value], one: Value) -> Value:
        return arith.muli(self.b, size, parents)


LEVEL, STORAGE = DenseLevel, DenseStorage
