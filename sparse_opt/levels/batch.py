"""A batch level gives every array below it one more dimension, so positions start over.

coordinate    positions[batch]    coordinates[batch]    values[batch]
0             0  2  3             0  3  1               a  b  c
1             0  1  3             2  0  1               d  e  f
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.ir import Builder, Value
from sparse_opt.levels.base import FullLevel, Place


class BatchLevel(FullLevel):
    def row_start(self, b: Builder, parent: Place) -> tuple[Value, ...]:
        return ()

    def locate(self, b: Builder, parent: Place, start: Sequence[Value], at: Value) -> Place:
        return parent._replace(batch=(*parent.batch, at))
