"""Prefix sums with the threads of a grid."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sparse_opt.algebra.schedule import BLOCK
from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, MemRefType, Value, element_type, index
from sparse_opt.levels import Span
from sparse_opt.levels.base import zero_extend
from sparse_opt.storage.arrays import new_array, plus, times
from sparse_opt.storage.grid import on_grid

_RUN = 7
"""The neighbours that one lane adds up. It is odd, so that lanes read different banks."""
_MOST_GROUPS = 1024
"""Enough to fill a card, and so few that each can add up the sums of those before it."""

Term = Callable[[Value], Value]
"""Builds the index that is to be added for a position."""
Receiver = Callable[[Value, Value], object]
"""Builds what is done with a position and the sum of the terms before it."""


def exclusive_scan(b: Builder, array: Value, size: Value, *, closed: bool = False) -> Value:
    """Replaces each of `size` unsigned numbers with the sum of those before it.

    Gives the sum of all as an index, which is right even if the elements are too narrow for it.
    If `closed`, that is also stored after them.
    """

    def store(at: Value, sum: Value) -> None:
        memref.store(b, arith.cast(b, sum, element_type(array.type)), array, [at])

    def load(at: Value) -> Value:
        return zero_extend(b, memref.load(b, array, [at]), index)

    return scan(b, size, load, store, closed=closed)


def scan(b: Builder, size: Value, term: Term, receive: Receiver, *, closed: bool = False) -> Value:
    """Gives the sum of `size` terms, in two launches, of which each asks for every term once.

    `receive` may overwrite what the term of its own position reads. If `closed`, it also gets the
    position `size`.
    """
    zero, one, tile, most = arith.index_constants(b, (0, 1, BLOCK * _RUN, _MOST_GROUPS))
    tiles = arith.maxui(b, arith.ceildivui(b, size, tile), one)
    length = arith.muli(b, arith.ceildivui(b, tiles, most), tile)
    groups = arith.maxui(b, arith.ceildivui(b, size, length), one)
    sums = new_array(b, index, plus(b, groups, 1))

    def share(group: Value) -> Span:
        first = arith.muli(b, group, length)
        return Span(first, arith.minui(b, arith.addi(b, first, length), size))

    with on_grid(b, groups, group=BLOCK) as group:
        memref.store(b, sum_in_group(b, share(group.index), term), sums, [group.index])
    with on_grid(b, groups, group=BLOCK) as group:
        scanner = GroupScan(b, BLOCK, _RUN)
        start = sum_in_group(b, Span(zero, group.index), lambda at: memref.load(b, sums, [at]))
        end = scanner.run(share(group.index), start, term, receive)
        with scf.if_(b, arith.cmpi(b, "eq", plus(b, group.index, 1), groups)):
            memref.store(b, end, sums, [groups])
            if closed:
                receive(size, end)
    total = memref.load(b, sums, [groups])
    memref.dealloc(b, sums)
    return total


def sum_in_group(b: Builder, span: Span, term: Term) -> Value:
    """By the lanes of one group."""
    with scf.parallel(b, *span, initial=[arith.zero(b, index)]) as lane:
        lane.reduce([term(lane.index)], [partial(arith.addi, b)])
    return lane.results[0]


class GroupScan:
    """Prefix sums by the lanes of one group, in its shared memory. Each takes a `run` of terms."""

    def __init__(self, b: Builder, lanes: int, run: int = 1) -> None:
        self.b, self._lanes, self._run = b, lanes, run
        self._terms = memref.alloca(b, MemRefType((lanes * run,), index))
        self._sums = memref.alloca(b, MemRefType((2, lanes), index))

    def run(self, span: Span, start: Value, term: Term, receive: Receiver) -> Value:
        """Gives `start` plus all terms. Neighbouring lanes get neighbouring positions."""
        b, zero = self.b, arith.zero(self.b, index)
        tile = arith.index_constant(b, self._lanes * self._run)
        with scf.for_(b, *span, tile, carry=[start]) as loop:
            size = arith.minui(b, arith.subi(b, span.end, loop.index), tile)
            with scf.parallel(b, zero, size) as lane:
                value = term(arith.addi(b, loop.index, lane.index))
                memref.store(b, value, self._terms, [lane.index])
            runs = arith.ceildivui(b, size, arith.index_constant(b, self._run))
            self._scan_runs(runs, size)
            row = self._accumulate(runs)
            with scf.parallel(b, zero, size) as lane:
                run = arith.divui(b, lane.index, arith.index_constant(b, self._run))
                within = memref.load(b, self._terms, [lane.index])
                sum = arith.addi(b, self._earlier(row, run, arith.one(b, index)), within)
                receive(arith.addi(b, loop.index, lane.index), arith.addi(b, loop.carried[0], sum))
            whole = memref.load(b, self._sums, [row, plus(b, runs, -1)])
            loop.yield_(arith.addi(b, loop.carried[0], whole))
        return loop.results[0]

    def _scan_runs(self, runs: Value, size: Value) -> None:
        b, zero = self.b, arith.zero(self.b, index)
        with scf.parallel(b, zero, runs) as lane:
            first = times(b, lane.index, self._run)
            end = arith.minui(b, plus(b, first, self._run), size)
            with scf.for_(b, first, end, carry=[zero]) as loop:
                value = memref.load(b, self._terms, [loop.index])
                memref.store(b, loop.carried[0], self._terms, [loop.index])
                loop.yield_(arith.addi(b, loop.carried[0], value))
            memref.store(b, loop.results[0], self._sums, [zero, lane.index])

    def _accumulate(self, runs: Value) -> Value:
        """Hillis and Steele's scan, from one row of sums to the other. Gives the last row."""
        b, (zero, one) = self.b, arith.index_constants(self.b, (0, 1))
        loop = scf.while_(b, [one, zero])
        with loop.before() as carried:
            loop.condition(arith.cmpi(b, "ult", carried[0], runs), carried)
        with loop.after() as (distance, row):
            other = arith.subi(b, one, row)
            with scf.parallel(b, zero, runs) as lane:
                own = memref.load(b, self._sums, [row, lane.index])
                sum = arith.addi(b, own, self._earlier(row, lane.index, distance))
                memref.store(b, sum, self._sums, [other, lane.index])
            loop.yield_(times(b, distance, 2), other)
        return loop.results[1]

    def _earlier(self, row: Value, run: Value, distance: Value) -> Value:
        b = self.b
        at = arith.subi(b, arith.maxui(b, run, distance), distance)
        exists = arith.cmpi(b, "uge", run, distance)
        return arith.select(b, exists, memref.load(b, self._sums, [row, at]), arith.zero(b, index))
