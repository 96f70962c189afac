"""A loose compressed level has a start and an end for each parent, so there may be gaps.

parent         0            1
positions      0, 2         4, 7
coordinates    1  4  .  .   0  2  3
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, scf
from sparse_opt.formats import FieldKind
from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import Place, SparseLevel, load_index
from sparse_opt.levels.compressed import CompressedStorage


class LooseCompressedLevel(SparseLevel):
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        slot = arith.muli(b, parent.position_or_zero(b), arith.index_constant(b, 2))
        return self._load_range(b, parent, slot)


class LooseCompressedStorage(CompressedStorage):
    def _slots(self, parents: Value) -> Value:
        return arith.muli(self.b, parents, arith.index_constant(self.b, 2))

    def finish(self) -> None:
        """An empty range may lie anywhere."""

    def measure(self, parents: Value, size: Value, batch: Sequence[Value], one: Value) -> Value:
        """The ranges lie in any order, so it takes the furthest end."""
        b, slots = self.b, arith.addi(self.b, parents, parents)
        self.tensor.set_used(FieldKind.POSITIONS, self.level, slots)
        positions = self.tensor.array(FieldKind.POSITIONS, self.level)
        zero, first_end, two = arith.index_constants(b, range(3))
        with scf.for_(b, first_end, slots, two, carry=[zero]) as loop:
            end = load_index(b, positions, [*batch, loop.index])
            loop.yield_(arith.maxui(b, loop.carried[0], end))
        return loop.results[0]


LEVEL, STORAGE = LooseCompressedLevel, LooseCompressedStorage
