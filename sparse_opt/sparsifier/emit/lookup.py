"""An intersection that follows one operand, and finds its coordinates in tables of the others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Value
from sparse_opt.sparsifier.emit.loops import Body, Choice, Iteration, LoopSequence, first_that_holds
from sparse_opt.sparsifier.iterators.base import Cursor
from sparse_opt.sparsifier.iterators.scattered import Scattered, entries_left
from sparse_opt.sparsifier.iterators.sieve import Sieve
from sparse_opt.storage.arrays import times
from sparse_opt.storage.checking import all_of

_LOOKUPS_PER_SEEK = 32
"""So many take about as long as one jump with its mispredicted branches."""


class Lookup(NamedTuple):
    b: Builder
    sequence: Callable[[], LoopSequence]
    """Each branch needs its own, since a loop moves the cursors of its sequence."""
    tables: Mapping[int, Scattered]
    cursors: Mapping[int, Cursor]
    """Of all iterators of the loop, at their start."""
    sieve: Sieve | None

    def loop(
        self, merged: Sequence[int], carried: Sequence[Value], found: Body, seeking: Body | None
    ) -> Sequence[Value]:
        """Emits

        if the leader is not far longer than the others:
            scatter those that the tables do not hold yet
            for each entry of the leader: if all tables have its coordinate: found
        else:
            a merge with the body `seeking`

        Without `seeking`, the test is only that the others have entries, or that of the sieve.
        """
        b, (leader,) = self.b, [key for key in merged if key not in self.tables]
        lengths = (entries_left(b, self.cursors[key]) for key in self.tables)
        shortest = reduce(partial(arith.minui, b), lengths)
        follow = partial(self._follow, carried, found)
        if self.sieve:
            passes = partial(self.sieve.passes, b, self.cursors[leader])
            return first_that_holds(b, [Choice(passes, follow)], carried)
        if seeking is None:
            has_entries = partial(arith.is_nonzero, b, shortest)
            return first_that_holds(b, [Choice(has_entries, follow)], carried)
        longest = times(b, shortest, _LOOKUPS_PER_SEEK)
        is_short = partial(arith.cmpi, b, "ult", entries_left(b, self.cursors[leader]), longest)
        merge = partial(self.sequence().loop, [*self.cursors], carried, seeking, [merged])
        choices = [Choice(is_short, follow), Choice(None, merge)]
        return first_that_holds(b, choices, carried)

    def _follow(self, carried: Sequence[Value], found: Body) -> Sequence[Value]:
        for key, table in self.tables.items():
            table.hold(self.b, self.cursors[key])
        followed = [key for key in self.cursors if key not in self.tables]
        return self.sequence().loop(followed, carried, partial(self._look_up, found))

    def _look_up(
        self, found: Body, iteration: Iteration, values: Sequence[Value]
    ) -> Sequence[Value]:
        b, coordinate = self.b, iteration.counter

        def enter() -> Sequence[Value]:
            for key, table in self.tables.items():
                position, parent = table.position(b, coordinate), self.cursors[key].parent
                iteration.places[key] = parent._replace(position=position, segment_end=None)
            return found(iteration, values)

        tests = [table.has(b, self.cursors[key], coordinate) for key, table in self.tables.items()]
        return first_that_holds(b, [Choice(partial(all_of, b, tests), enter)], values)
