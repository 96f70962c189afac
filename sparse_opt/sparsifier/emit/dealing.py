"""Loops of which a thread runs only its portion, for a result that many put together."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from sparse_opt.algebra import grid_assembly
from sparse_opt.algebra.lattice import is_total
from sparse_opt.algebra.plan import Case, Stage
from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels import Place, Span, SparseLevel
from sparse_opt.sparsifier.emit.grid_nest import GridNest
from sparse_opt.sparsifier.emit.loops import LoopSequence
from sparse_opt.sparsifier.emit.state import Carried, Scope
from sparse_opt.sparsifier.emit.writers import Writer
from sparse_opt.sparsifier.iterators.base import Cursor, DenseIterator, Iterator
from sparse_opt.sparsifier.iterators.stored import Positions
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.bits import bits_for
from sparse_opt.storage.control import bisect, either

Takeover = Callable[[Stage, Scope], None]
"""Builds something in the place of a stage's loops. It may change the state of the writer."""


class Portion(NamedTuple):
    """One of `total`: every so many iterations, or if they cannot be counted, a range."""

    number: Value
    total: Value
    """For ranges, a power of two."""


class Dealing(NamedTuple):
    """What is done to some of the loops in one run."""

    portions: Mapping[int, Portion] = {}
    takeovers: Mapping[int, Takeover] = {}
    rows: Span | None = None
    """The coordinates of the outermost loop."""


class Segment(NamedTuple):
    """The entries of an operand that a loop goes through."""

    level: SparseLevel
    parent: Place
    positions: Span

    def length(self, b: Builder) -> Value:
        return arith.subi(b, self.positions.end, self.positions.first)

    def coordinate(self, b: Builder, position: Value) -> Value:
        return self.level.coordinate(b, self.parent, position)

    def cut(self, b: Builder, number: Value, skipped: Value, size: Value) -> Value:
        """The coordinate at which the range of that number starts, after so many entries."""
        position = arith.addi(b, self.positions.first, skipped)
        is_entry = arith.cmpi(b, "ult", position, self.positions.end)
        start = either(b, is_entry, index, partial(self.coordinate, b, position), size)
        return arith.select(b, arith.is_nonzero(b, number), start, number)


class DealingNest(GridNest):
    _dealing = Dealing()
    _ranges_of: Mapping[int, Span] = {}

    def deal(self, writer: Writer, dealing: Dealing) -> None:
        """Runs all loops."""
        self._dealing = dealing
        self.run(writer, dealing.rows)

    def resume(self, stage: Stage, scope: Scope, writer: Writer, dealing: Dealing) -> None:
        """Runs the loops of a stage that was taken over, with another writer."""
        outer = self.writer, self._dealing
        self.writer, self._dealing = writer, dealing
        writer.state = self.loops(stage, scope, self.with_writer(Carried())).written
        self.writer, self._dealing = outer

    def loops(self, stage: Stage, scope: Scope, carried: Carried) -> Carried:
        if takeover := self._dealing.takeovers.get(stage.loop):
            takeover(stage, scope)
            return self.with_writer(carried)
        portion, outer = self._dealing.portions.get(stage.loop), self._ranges_of
        if portion and grid_assembly.dependence(self.plan, stage.loop):
            self._ranges_of = {**outer, stage.loop: self._range_of(portion, stage, scope)}
        # The assembler has made the launch.
        carried = super(GridNest, self).loops(stage, scope, carried)
        self._ranges_of = outer
        return carried

    def _within(self, loop: int) -> Span | None:
        return self._ranges_of.get(loop) or super()._within(loop)

    def segments(self, stage: Stage, scope: Scope) -> list[Segment]:
        """None at all unless the loops visit only what these store."""
        iterators = self._iterators_of(stage.loop, stage.lattice[0].expression)
        listed = {n: it for n, it in iterators.items() if isinstance(it, Positions)}
        is_plain = all(isinstance(it, Positions | DenseIterator) for it in iterators.values())
        if is_total(stage.lattice) or not is_plain:
            return []
        return [self._segment(iterator, scope.places[n]) for n, iterator in listed.items()]

    def _segment(self, iterator: Positions, parent: Place) -> Segment:
        positions = Span(*iterator.level.entries(self.b, parent))
        return Segment(iterator.level, parent._replace(in_padding=None), positions)

    def extent(self, stage: Stage, scope: Scope) -> Value:
        """The body runs at most so often, and exactly so where the iterations can be counted."""
        lengths = [segment.length(self.b) for segment in self.segments(stage, scope)]
        join = arith.addi if len(stage.cases) > 1 else arith.minui
        return reduce(partial(join, self.b), lengths or [self.sizes[stage.loop]])

    def _range_of(self, portion: Portion, stage: Stage, scope: Scope) -> Span:
        """The longest operand of a union decides, and the shortest of an intersection."""
        b, size, segments = self.b, self.sizes[stage.loop], self.segments(stage, scope)
        numbers = portion.number, plus(b, portion.number, 1)
        bits = bits_for(b, portion.total)

        def before(number: Value, length: Value) -> Value:
            each = arith.shrui(b, arith.addi(b, length, plus(b, portion.total, -1)), bits)
            return arith.minui(b, arith.muli(b, number, each), length)

        def option(segment: Segment) -> list[Value]:
            length = segment.length(b)
            return [length, *(segment.cut(b, n, before(n, length), size) for n in numbers)]

        def better(first: list[Value], second: list[Value]) -> list[Value]:
            wins = arith.cmpi(b, "uge" if len(stage.cases) > 1 else "ule", first[0], second[0])
            return [arith.select(b, wins, *pair) for pair in zip(first, second, strict=True)]

        if not segments:
            return Span(*(before(number, size) for number in numbers))
        return Span(*reduce(better, map(option, segments))[1:])

    def _begin(self, iterator: Iterator, parent: Place, rows: Span | None) -> Cursor:
        if not (rows and isinstance(iterator, Positions)):
            return iterator.begin(self.b, parent)
        b, segment = self.b, self._segment(iterator, parent)
        key = partial(segment.coordinate, b)
        ends = [bisect(b, segment.positions, key, "ult", row) for row in rows]
        return iterator.between(b, segment.parent, *ends)

    def _parallel_loop(
        self,
        sequence: LoopSequence,
        keys: Sequence[int],
        stage: Stage,
        leader: Case,
        scope: Scope,
        carried: Carried,
    ) -> Sequence[Value]:
        b, portion = self.b, self._dealing.portions.get(stage.loop)
        if portion is None:
            return super()._parallel_loop(sequence, keys, stage, leader, scope, carried)
        first, end = sequence.range_of(keys)
        first = arith.addi(b, first, portion.number)
        with scf.for_(b, first, end, portion.total, carry=carried.values) as loop:
            inside = self._enter(stage, leader, scope, sequence.iteration_at(keys, loop.index))
            loop.yield_(*self.case(leader, inside, carried.with_values(loop.carried)).values)
        return loop.results
