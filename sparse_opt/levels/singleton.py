"""A singleton level has one coordinate for each position of its parent.

parent coordinates    0  0  0  2  3  3      a run of equal ones is a segment
coordinates           1  2  4  0  0  3
"""

from __future__ import annotations

from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import Place, SparseLevel, successor


class SingletonLevel(SparseLevel):
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        first = parent.position_or_zero(b)
        return first, parent.segment_end or successor(b, first)

    def offset(self, b: Builder, parent: Value) -> Value:
        return parent
