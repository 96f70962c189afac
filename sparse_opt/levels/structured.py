"""An n:m level has exactly n of m coordinates for each parent, so it needs no positions.

Zeros fill up a group that has fewer:

2:4 with the entries (0, 3) and (2, 1)    parent         0     1     2
                                          coordinates    0 3   0 1   0 1
                                          values         0 a   0 0   0 b
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.formats import FieldKind
from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import Place, SparseLevel, load_index
from sparse_opt.levels.stored import LevelStorage

_, COORDINATES, VALUES = FieldKind


class StructuredLevel(SparseLevel):
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        first = arith.muli(b, parent.position_or_zero(b), arith.index_constant(b, self.type.width))
        return first, arith.addi(b, first, arith.index_constant(b, self.type.width))


class StructuredStorage(LevelStorage):
    """It is the last level, so its positions are those of the values."""

    def insert(self, parent: Value, coordinates: Sequence[Value]) -> Value:
        b, n = self.b, arith.index_constant(self.b, self.type.width)
        start = arith.muli(b, parent, n)
        self._pad_to(start)
        has_room = arith.cmpi(b, "ult", self.tensor.used(VALUES), arith.addi(b, start, n))
        problem = f"a group of {self.type} has more than {self.type.width} entries"
        self.tensor.require(has_room, problem)
        self.tensor.append_coordinate(self.level, coordinates[self.level])
        return parent

    def finish(self) -> None:
        b, tensor = self.b, self.tensor
        total = n = arith.index_constant(b, self.type.width)
        for level in range(self.level):
            total = arith.muli(b, total, tensor.lvl_size(level))
        if tensor.levels.lvl_shape[self.level] < self.type.width:  # A dynamic size is negative.
            fits = arith.cmpi(b, "ule", arith.minui(b, n, total), tensor.lvl_size(self.level))
            tensor.require(fits, f"level {self.level} is too short for {self.type}")
        self._pad_to(total)

    def measure(self, parents: Value, size: Value, batch: Sequence[Value], one: Value) -> Value:
        return arith.muli(self.b, parents, arith.index_constant(self.b, self.type.width))

    def _pad_to(self, size: Value) -> None:
        tensor = self.tensor
        with scf.for_(self.b, tensor.used(VALUES), size, carry=tensor.parts) as loop:
            tensor.parts = loop.carried
            self._pad(loop.index)
            loop.yield_(*tensor.parts)
        tensor.parts = [*loop.results]

    def _pad(self, end: Value) -> None:
        """Adds a zero to the group that slot `end` is in, at the first coordinate that it lacks."""
        b, tensor, level = self.b, self.tensor, self.level
        zero, nothing = arith.index_constant(b, 0), arith.zero(b, tensor.levels.element)
        one, n = arith.index_constant(b, 1), arith.index_constant(b, self.type.width)
        count = arith.remui(b, end, n)
        start = arith.subi(b, end, count)
        tensor.push_back(COORDINATES, level, zero)
        tensor.push_back(VALUES, None, nothing)
        with scf.for_(b, start, end, carry=[zero]) as search:
            (missing,) = search.carried
            stored = load_index(b, tensor.array(COORDINATES, level), [search.index])
            taken = arith.cmpi(b, "eq", stored, missing)
            search.yield_(arith.select(b, taken, arith.addi(b, missing, one), missing))
        (missing,) = search.results
        with scf.for_(b, zero, arith.subi(b, count, missing)) as shift:
            hole = arith.subi(b, end, shift.index)
            source = arith.subi(b, hole, one)
            for array in tensor.arrays:
                memref.store(b, memref.load(b, array, [source]), array, [hole])
        place = [arith.addi(b, start, missing)]
        tensor.store(missing, COORDINATES, level, place)
        tensor.store(nothing, VALUES, None, place)


LEVEL, STORAGE = StructuredLevel, StructuredStorage
