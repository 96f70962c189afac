"""An n:m level has exactly n of m coordinates for each parent, so it needs no positions.

parent         0      1      2          (2:4)
coordinates    0  2   1  3   0  1
"""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import Place, SparseLevel


class StructuredLevel(SparseLevel):
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        first = arith.muli(b, parent.position_or_zero(b), arith.index_constant(b, self.type.n))
        return first, arith.addi(b, first, arith.index_constant(b, self.type.n))
