"""A compressed level lists the coordinates of all parents in a row, and where each list starts.

parent         0     1  2
positions      0     2  2        5
coordinates    1  4     0  2  3
"""

from __future__ import annotations

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import Place, Span, SparseLevel, load_index, store_index, successor


class CompressedLevel(SparseLevel):
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        return self._load_range(b, parent, parent.position_or_zero(b))

    def offset(self, b: Builder, parent: Value) -> Value:
        return load_index(b, self.buffers[0], [parent])

    def start(self, b: Builder) -> None:
        zero = arith.index_constant(b, 0)
        store_index(b, zero, self.buffers[0], zero)

    def close(self, b: Builder, parents: Span, end: Value) -> None:
        with scf.for_(b, *parents) as parent:
            store_index(b, end, self.buffers[0], successor(b, parent.index))

    def copy_segments(
        self, b: Builder, source: SparseLevel, parents: Span, to: Value, shift: Value
    ) -> None:
        distance = arith.subi(b, to, parents.first)
        with scf.for_(b, *parents) as parent:
            following = successor(b, parent.index)
            end = arith.addi(b, source.offset(b, following), shift)
            store_index(b, end, self.buffers[0], arith.addi(b, following, distance))
