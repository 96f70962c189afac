"""An iterator that jumps to any coordinate of an ordered sparse level, by searching for it."""

from __future__ import annotations

from functools import partial

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels import Place, SparseLevel
from sparse_opt.sparsifier.iterators.base import Cursor, DenseIterator
from sparse_opt.storage.control import bisect


class Searched(DenseIterator):
    """A coordinate that is not stored reads like padding: as zero, with nothing below it."""

    state_types = (index,)

    def __init__(self, level: SparseLevel) -> None:
        self.level = level
        self.name = f"search<{level.name}>"

    def begin(self, b: Builder, parent: Place) -> Cursor:
        return Cursor((), self.level.entries(b, parent), parent)

    def extent(self, b: Builder) -> Value:
        return self.level.size

    def locate(self, b: Builder, cursor: Cursor, at: Value) -> Place:
        coordinate = partial(self.level.coordinate, b, cursor.parent)
        first = bisect(b, cursor.bounds, coordinate, "ult", at)
        end = bisect(b, (first, cursor.bounds[1]), coordinate, "ule", at)
        return cursor.parent._replace(
            position=first,
            segment_end=None if self.level.type.unique else end,
            in_padding=arith.cmpi(b, "eq", first, end),
        )
