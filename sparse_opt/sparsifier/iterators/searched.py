"""An iterator that jumps to any coordinate of an ordered sparse level, by searching for it."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels import Place, SparseLevel
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.iterators.base import Cursor, DenseIterator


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
        first = bisect(b, self.level, cursor.parent, cursor.bounds, "ult", at)
        end = bisect(b, self.level, cursor.parent, (first, cursor.bounds[1]), "ule", at)
        return cursor.parent._replace(
            position=first,
            segment_end=None if self.level.type.unique else end,
            in_padding=arith.cmpi(b, "eq", first, end),
        )


def bisect(
    b: Builder, level: SparseLevel, parent: Place, among: Sequence[Value], predicate: str, at: Value
) -> Value:
    """The first of a range of positions whose coordinate does not compare to `at` like that."""
    search = scf.while_(b, among)
    with search.before() as (low, high):
        search.condition(arith.cmpi(b, "ult", low, high), [low, high])
    with search.after() as (low, high):
        middle = arith.shrui(b, arith.addi(b, low, high), arith.index_constant(b, 1))
        is_early = arith.cmpi(b, predicate, level.coordinate(b, parent, middle), at)
        search.yield_(
            arith.select(b, is_early, successor(b, middle), low),
            arith.select(b, is_early, high, middle),
        )
    return search.results[0]
