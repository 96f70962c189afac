"""A loose compressed level has a start and an end for each parent, so there may be gaps.

parent         0            1
positions      0, 2         4, 7
coordinates    1  4  .  .   0  2  3
"""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import Place, SparseLevel


class LooseCompressedLevel(SparseLevel):
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        slot = arith.muli(b, parent.position_or_zero(b), arith.index_constant(b, 2))
        return self._load_range(b, parent, slot)
