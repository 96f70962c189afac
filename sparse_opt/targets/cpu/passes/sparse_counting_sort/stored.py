"""Loops over the entries of a tensor, or of a list that is on its way to become one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels import FullLevel, Level, Place, Span, SparseLevel, level_buffers, make_level
from sparse_opt.storage import filling
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.control import either

AHEAD = 512

Carried = Sequence[Value]
Visit = Callable[[Sequence[Value], Place, Carried], Carried]
"""From the coordinates so far, their place and what is carried, builds what to carry on."""


class Stored(NamedTuple):
    """A task takes a span of positions in the first level, with all that is under them."""

    b: Builder
    levels: Sequence[Level]
    values: Value
    result: Levels
    translate: Callable[[Sequence[Value]], Sequence[Value]]
    """From coordinates in `levels` to those in the levels of the `result`."""
    holders: Sequence[int]
    """For each level of the result, the first of `levels` that its coordinate depends on."""

    @staticmethod
    def of(b: Builder, tensor: Value, result: Levels) -> Stored:
        source, stored = levels_of(tensor), st.demap(b, tensor)
        levels = [
            make_level(type, st.lvl(b, stored, n), level_buffers(b, stored, n, type))
            for n, type in enumerate(source.lvl_types)
        ]

        def translate(at: Sequence[Value]) -> Sequence[Value]:
            if source.dim_to_lvl is result.dim_to_lvl:
                return at
            dims = st.crd_translate(b, at, st.LVL_TO_DIM, source.encoding)
            return st.crd_translate(b, dims, st.DIM_TO_LVL, result.encoding)

        holders = [source.lvl_of(result.dim_of(n)) for n in range(result.lvl_rank)]
        return Stored(b, levels, st.values(b, stored), result, translate, holders)

    @property
    def packed_rank(self) -> int:
        return 1 + len(list(takewhile(lambda level: level.type.is_packed, self.levels[1:])))

    def whole(self) -> Span:
        first = self.levels[0]
        if isinstance(first, SparseLevel):
            return Span(*first.entries(self.b, Place()))
        return Span(arith.zero(self.b, index), first.size)

    def below(self, position: Value, rank: int, start: int = 1) -> Value:
        """Where a position of level `start - 1` begins in level `rank - 1`."""
        for level in self.levels[start:rank]:
            position = level.offset(self.b, position)
        return position

    def first_coordinate(self, position: Value) -> Value:
        """At a position of the first level. At its end, that is its size."""
        b, first = self.b, self.levels[0]
        if not isinstance(first, SparseLevel):
            return position
        inside = arith.cmpi(b, "ult", position, self.whole().end)
        return either(b, inside, index, lambda: first.coordinate(b, Place(), position), first.size)

    def value(self, place: Place) -> Value:
        loaded = memref.load(self.b, self.values, [place.position_or_zero(self.b)])
        return filling.cast_element(self.b, loaded, self.result.element)

    @property
    def listed(self) -> dict[int, SparseLevel]:
        """The last levels, which store a coordinate for each value."""
        first = max(n for n, level in enumerate(self.levels) if not level.type.is_branchless)
        last = enumerate(self.levels[first:], first)
        return {n: level for n, level in last if isinstance(level, SparseLevel)}

    def listed_at(self, position: Value) -> Sequence[Value]:
        """The result's coordinates of a value, as far as they depend only on those levels."""
        at = [arith.zero(self.b, index)] * len(self.levels)
        for number, level in self.listed.items():
            at[number] = level.coordinate(self.b, Place(), position)
        return self.translate(at)

    def prefetch(self, position: Value) -> None:
        """Asks for the entries well after one, which the processor would fetch too late."""
        for array in (*(level.buffers[-1] for level in self.listed.values()), self.values):
            memref.prefetch(self.b, array, [plus(self.b, position, AHEAD)])

    def leaves(self, span: Span) -> Span | None:
        """Where its entries lie in the last level, if they lie together."""
        if self.packed_rank < len(self.levels):
            return None
        return Span(*(self.below(bound, len(self.levels)) for bound in span))

    def walk(
        self, outer: Sequence[Value], where: Span | Place, rank: int, carry: Carried, visit: Visit
    ) -> Carried:
        """Loops down to `rank` levels, over a span of the one after `outer` or under its parent."""
        b, parent = self.b, where if isinstance(where, Place) else Place()
        if len(outer) == rank:
            return visit(outer, parent, carry)
        level = self.levels[len(outer)]
        if isinstance(level, SparseLevel):
            span = where if isinstance(where, Span) else level.entries(b, parent)
            with scf.for_(b, *span, carry=carry) as loop:
                at, place = level.coordinate(b, parent, loop.index), Place(loop.index)
                loop.yield_(*self.walk([*outer, at], place, rank, loop.carried, visit))
            return loop.results
        assert isinstance(level, FullLevel)
        span = where if isinstance(where, Span) else (arith.zero(b, index), level.size)
        start = level.row_start(b, parent)
        with scf.for_(b, *span, carry=carry) as loop:
            place = level.locate(b, parent, start, loop.index)
            loop.yield_(*self.walk([*outer, loop.index], place, rank, loop.carried, visit))
        return loop.results

    def entries(
        self, where: Span | Place, carry: Carried, visit: Visit, outer: Sequence[Value] = ()
    ) -> Carried:
        """With the coordinates of the result."""

        def translated(at: Sequence[Value], place: Place, carried: Carried) -> Carried:
            return visit(self.translate(at), place, carried)

        return self.walk(outer, where, len(self.levels), carry, translated)
