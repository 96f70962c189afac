"""Finds the end of a run of equal coordinates by a search, for threads that cannot wait."""

from __future__ import annotations

from functools import partial

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Value, i1, index
from sparse_opt.levels import Place
from sparse_opt.sparsifier.iterators.base import Cursor, Iterator
from sparse_opt.sparsifier.iterators.stored import Segments
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.control import bisect, either, while_true


class SearchedSegments(Segments):
    """For an ordered level. It doubles its stride, so a run costs the logarithm of its length."""

    def between(self, b: Builder, parent: Place, first: Value, end: Value) -> Cursor:
        coordinate = partial(self.level.coordinate, b, parent)

        def search() -> Value:
            head, second = coordinate(first), plus(b, first, 1)

            def is_in_run(_: Value, ahead: Value) -> Value:
                exists, no = arith.cmpi(b, "ult", ahead, end), arith.bool_constant(b, False)
                return either(
                    b, exists, i1, lambda: arith.cmpi(b, "eq", coordinate(ahead), head), no
                )

            gallop = while_true(b, [second, second], is_in_run)
            with gallop.after() as (_, ahead):
                gallop.yield_(plus(b, ahead, 1), arith.addi(b, ahead, arith.subi(b, ahead, first)))
            least, ahead = gallop.results
            return bisect(b, (least, arith.minui(b, ahead, end)), coordinate, "ule", head)

        last = either(b, arith.cmpi(b, "ult", first, end), index, search, first)
        return Cursor((first, last), (end,), parent)


def searching_runs(iterator: Iterator) -> Iterator:
    """One that does so, in the place of one that steps through the runs."""
    if type(iterator) is Segments and iterator.level.type.ordered:
        return SearchedSegments(iterator.level)
    return iterator
