"""Gives each part of a kernel a group of threads and a workspace that suit its size.

| Part | Threads | Workspace |
|---|---|---|
| Small | The schedule's group | In shared memory |
| Medium | A block | In shared memory |
| Large | A larger block, which takes one part after another | Its stretch of an arena |
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sparse_opt.algebra.schedule import BLOCK
from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, MemRefType, Value, i64, index
from sparse_opt.sparsifier.emit.workspaces.concurrent import ConcurrentSet, Scanner, Sizer
from sparse_opt.storage import arrays
from sparse_opt.storage.checking import all_of, negated
from sparse_opt.storage.control import while_true
from sparse_opt.storage.grid import on_grid
from sparse_opt.storage.scan import GroupScan

_LARGE_BLOCK = 512
_BYTES_PER_LANE = 128
"""With this much shared memory, a card still keeps most of its threads busy."""
_STEPS_PER_LANE = 256
"""A part with more would keep the others waiting."""
_RESIDENT_BLOCKS = 512
_ARENA_WORDS = 1 << 26
"""Fewer blocks run if they would need more."""
_ARENA_THRIFT = 8
"""Outside of shared memory, a sort costs more than a walk over that many words for each slot."""


class Demand(NamedTuple):
    most: Value
    """No row of a part has more coordinates."""
    steps: Value


class Crew(NamedTuple):
    """The threads that work on a part."""

    lanes: Value
    coordinates: ConcurrentSet
    scanner: Scanner


Work = Callable[[Value, Crew], None]
"""Builds what is done for the part of that number."""


def in_arena(sizer: Sizer) -> Sizer:
    return sizer._replace(word=i64, thrift=_ARENA_THRIFT)


class Bins:
    """For `count` parts, whose `demand` can be read."""

    def __init__(
        self, sizer: Sizer, group: int, count: Value, demand: Callable[[Value], Demand]
    ) -> None:
        self.b, self._sizer, self._count, self._demand = sizer.b, sizer, count, demand
        self._groups = [group, BLOCK] if group < BLOCK else [group]
        """Of the bins in shared memory."""

    def run(self, work: Work) -> None:
        """Most parts are small, so only the others are listed."""
        b = self.b
        lists = [arrays.new_array(b, index, self._count) for _ in self._groups]
        tallies = arrays.zeros(b, i64, arith.index_constant(b, len(lists) + 2))
        *lengths, longest, taken = (_Tally(b, tallies, n) for n in range(len(lists) + 2))
        with on_grid(b, self._count) as part:
            self._enlist(part.index, self._groups, [*zip(lists, lengths, strict=True)], longest)
        *medium, large, stretch = (tally.read() for tally in (*lengths, longest))
        with on_grid(b, self._count, group=self._groups[0]) as part:
            self._in_shared_memory(self._groups[0], part.index, work)
        for group, listed, length in zip(self._groups[1:], lists, medium, strict=False):
            with on_grid(b, length, group=group) as item:
                self._in_shared_memory(group, memref.load(b, listed, [item.index]), work)
        with scf.if_(b, arith.is_nonzero(b, large)):
            self._in_arena(lists[-1], (large, stretch), taken, work)
        for array in (*lists, tallies):
            memref.dealloc(b, array)

    def _capacity(self, group: int) -> int:
        return min(group, BLOCK) * _BYTES_PER_LANE * 8 // self._sizer.word.width

    def _fits(self, group: int, demand: Demand) -> Value:
        b, sizer = self.b, self._sizer
        limits = [(sizer.layout(demand.most).length, self._capacity(group))]
        if group < BLOCK:
            limits.append((demand.steps, group * _STEPS_PER_LANE))
        if sizer.word is not i64:
            limits.append((sizer.row_size, (1 << sizer.word.width) - 1))
        return all_of(b, (arith.cmpi(b, "ule", n, arith.index_constant(b, to)) for n, to in limits))

    def _enlist(
        self,
        part: Value,
        groups: Sequence[int],
        lists: Sequence[tuple[Value, _Tally]],
        longest: _Tally,
    ) -> None:
        """Adds a part to the list of the first bin that has room, unless that is the first."""
        b, demand = self.b, self._demand(part)
        fits = [*(self._fits(group, demand) for group in groups), arith.bool_constant(b, True)]
        for n, (listed, length) in enumerate(lists, 1):
            with scf.if_(b, all_of(b, [fits[n], *(negated(b, fit) for fit in fits[:n])])):
                memref.store(b, part, listed, [length.update("addi", arith.one(b, index))])
                if n == len(groups):
                    longest.update("maxu", in_arena(self._sizer).layout(demand.most).length)

    def _scanner(self, group: int) -> Scanner:
        return GroupScan(self.b, min(group, BLOCK)).run

    def _in_shared_memory(self, group: int, part: Value, work: Work) -> None:
        b, demand = self.b, self._demand(part)
        words = memref.alloca(b, MemRefType((self._capacity(group),), self._sizer.word))
        scanner = self._scanner(group)
        with scf.if_(b, self._fits(group, demand)):
            space = ConcurrentSet(b, words, arith.zero(b, index), self._sizer.layout(demand.most))
            work(part, Crew(arith.index_constant(b, group), space, scanner))

    def _in_arena(self, listed: Value, sizes: Sequence[Value], taken: _Tally, work: Work) -> None:
        """`sizes` are how many parts are listed, and the words that the largest needs."""
        b, (count, stretch), group = self.b, sizes, max(self._groups[0], _LARGE_BLOCK)
        zero, one, most, room = arith.index_constants(b, (0, 1, _RESIDENT_BLOCKS, _ARENA_WORDS))
        affordable = arith.maxui(b, arith.divui(b, room, arith.maxui(b, stretch, one)), one)
        blocks = arith.minui(b, arith.minui(b, count, most), affordable)
        arena = arrays.new_array(b, i64, arith.muli(b, blocks, stretch))
        with on_grid(b, blocks, group=group) as block:
            ticket, scanner = memref.alloca(b, MemRefType((1,), index)), self._scanner(group)
            first = arith.muli(b, block.index, stretch)
            loop = while_true(b, [block.index], lambda item: arith.cmpi(b, "ult", item, count))
            with loop.after() as (item,):
                part = memref.load(b, listed, [item])
                layout = in_arena(self._sizer).layout(self._demand(part).most)
                space = ConcurrentSet(b, arena, first, layout)
                work(part, Crew(arith.index_constant(b, group), space, scanner))
                with scf.parallel(b, zero, one):
                    memref.store(b, taken.update("addi", one), ticket, [zero])
                loop.yield_(arith.addi(b, blocks, memref.load(b, ticket, [zero])))
        memref.dealloc(b, arena)


class _Tally(NamedTuple):
    """A number in an array, which threads change at once."""

    b: Builder
    array: Value
    place: int

    def update(self, kind: str, number: Value) -> Value:
        """Gives what it was."""
        b, at = self.b, [arith.index_constant(self.b, self.place)]
        old = memref.atomic_rmw(b, kind, arith.index_cast(b, number, i64), self.array, at)
        return arith.index_cast(b, old, index)

    def read(self) -> Value:
        number = memref.load(self.b, self.array, [arith.index_constant(self.b, self.place)])
        return arith.index_cast(self.b, number, index)
