"""Iterators that can jump ahead in an ordered level whose coordinates are unique."""

from __future__ import annotations

from functools import partial

from sparse_opt.dialects import arith, math, memref, scf
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, Value, i64, index
from sparse_opt.levels import Place, SparseLevel
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.iterators.base import Cursor, Gap
from sparse_opt.sparsifier.iterators.stored import Entries
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.control import bisect, choose, while_true

_MOST_STEPS = 16


class Seeking(Entries):
    """Gallops over the entries that are left, so that a jump costs the logarithm of its length."""

    def advance_towards(self, b: Builder, cursor: Cursor, is_at: Value, gap: Gap) -> Cursor:
        def jump() -> list[Value]:
            coordinate = partial(self.level.coordinate, b, cursor.parent)
            return [bisect(b, self._candidates(b, cursor, gap), coordinate, "ult", gap.target)]

        lags, step = self._should_jump(b, cursor, gap), partial(self.advance_if, b, cursor, is_at)
        return cursor.at(choose(b, lags, [index], jump, lambda: step().state))

    def _should_jump(self, b: Builder, cursor: Cursor, gap: Gap) -> Value:
        """A few steps cost less than a search, and than a branch that is hard to predict."""
        return self._is_before(b, cursor.at([plus(b, cursor.state[0], _MOST_STEPS)]), gap.target)

    def _candidates(self, b: Builder, cursor: Cursor, gap: Gap) -> tuple[Value, Value]:
        """Doubles its stride until an entry is not before the target."""
        (position,), (end,) = cursor.state, cursor.bounds
        gallop = while_true(
            b,
            [position, plus(b, position, 2 * _MOST_STEPS)],
            lambda _, ahead: self._is_before(b, cursor.at([ahead]), gap.target),
        )
        with gallop.after() as (_, ahead):
            gallop.yield_(ahead, arith.addi(b, ahead, arith.subi(b, ahead, position)))
        behind, ahead = gallop.results
        return successor(b, behind), arith.minui(b, ahead, end)

    def _is_before(self, b: Builder, cursor: Cursor, target: Value) -> Value:
        return self.entry_satisfies(b, cursor, lambda own: arith.cmpi(b, "ult", own, target))


class Bucketed(Seeking):
    """For a first level. A table with about a bucket for each entry tells where to look.

    coordinates    1  2  9  14       a bucket holds those with the same `coordinate >> 2`
    starts         0  2  2  3  4
    """

    def __init__(self, b: Builder, level: SparseLevel) -> None:
        super().__init__(level)
        first, end = level.entries(b, Place())
        room = arith.minui(b, successor(b, arith.subi(b, end, first)), level.size)
        spare = arith.subi(b, _leading_zeros(b, room), _leading_zeros(b, level.size))
        self._shift = arith.index_cast(b, spare, index)
        self._last = arith.shrui(b, level.size, self._shift)
        count = successor(b, successor(b, self._last))
        self.starts = memref.alloc(b, MemRefType((DYNAMIC,), index), [count])
        """To be freed after the loops."""
        with scf.for_(b, arith.index_constant(b, 0), count, carry=[first]) as loop:
            start = self._first_from(b, Cursor(tuple(loop.carried), (end,), Place()), loop.index)
            memref.store(b, start, self.starts, [loop.index])
            loop.yield_(start)

    def _first_from(self, b: Builder, cursor: Cursor, bucket: Value) -> Value:
        def is_early(coordinate: Value) -> Value:
            return arith.cmpi(b, "ult", arith.shrui(b, coordinate, self._shift), bucket)

        walk = while_true(
            b, cursor.state, lambda p: self.entry_satisfies(b, cursor.at([p]), is_early)
        )
        with walk.after() as (position,):
            walk.yield_(successor(b, position))
        return walk.results[0]

    def _should_jump(self, b: Builder, cursor: Cursor, gap: Gap) -> Value:
        return arith.cmpi(b, "ult", gap.own, gap.target)

    def _candidates(self, b: Builder, cursor: Cursor, gap: Gap) -> tuple[Value, Value]:
        bucket = arith.minui(b, arith.shrui(b, gap.target, self._shift), self._last)
        first, end = (memref.load(b, self.starts, [n]) for n in (bucket, successor(b, bucket)))
        return arith.maxui(b, first, successor(b, cursor.state[0])), end


def _leading_zeros(b: Builder, number: Value) -> Value:
    return math.ctlz(b, arith.index_cast(b, number, i64))
