"""A compressed level lists the coordinates of all parents in a row, and where each list starts.

parent         0     1  2
positions      0     2  2        5
coordinates    1  4     0  2  3
"""

from __future__ import annotations

from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import Place, SparseLevel


class CompressedLevel(SparseLevel):
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        return self._load_range(b, parent, parent.position_or_zero(b))
