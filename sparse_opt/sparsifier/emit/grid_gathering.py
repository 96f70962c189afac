"""Counts and fills on a grid where the entries of a row come in no order, as in a product.

    measure   how many terms each part has, which bounds its workspace
    count     add the coordinates to the workspace, and count them
    fill      add them again, and store them in order; then add each term at its coordinate's rank

So a workspace holds only coordinates, whatever the type of the values and the size of a block.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from sparse_opt.algebra import conflicts, grid_assembly
from sparse_opt.algebra.plan import Plan, Stage
from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Value, i32, i64, index
from sparse_opt.levels import Span
from sparse_opt.sparsifier.emit.appending import TierWriter
from sparse_opt.sparsifier.emit.dealing import Dealing, DealingNest, Portion
from sparse_opt.sparsifier.emit.parts import Parts, parts_of
from sparse_opt.sparsifier.emit.state import Scope
from sparse_opt.sparsifier.emit.workspaces.bins import Bins, Crew, Demand, Work, in_arena
from sparse_opt.sparsifier.emit.workspaces.concurrent import ConcurrentSet, Sizer
from sparse_opt.sparsifier.emit.writers import Writer
from sparse_opt.storage import arrays
from sparse_opt.storage.appending import Appender, Counter
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.bits import bits_for, power_of_two_from
from sparse_opt.storage.grid import neutral_element, on_grid
from sparse_opt.storage.scan import Receiver, Term, scan

_STEPS_PER_RANGE = 16
_STEP_BITS, _SECTOR_BITS = 2, 3
"""A member takes four steps in a usual run, but eight members read a whole sector of memory."""
_MOST_LANES = 1 << 18
"""For a result of one row, which the whole card shares."""


class _Effort(NamedTuple):
    """Of the loop over a row, in all the times that a part runs it."""

    terms: Value
    runs: Value
    longest: Value


class _Bystander(Writer):
    """For loops whose body is never reached. They only carry some `numbers`."""

    def __init__(self, nest: DealingNest, count: int) -> None:
        super().__init__(nest.b, nest.plan)
        self.numbers = [arith.zero(nest.b, index)] * count

    def changing(self) -> Sequence[list[Value]]:
        return [self.numbers]

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        raise NotImplementedError


class _Hanging(TierWriter):
    """For the loops around the workspace. It also carries the entries of the longest row."""

    def __init__(self, plan: Plan, output: Counter) -> None:
        super().__init__(plan, output)
        self.longest = [arith.zero(self.b, index)]

    def changing(self) -> Sequence[list[Value]]:
        return *super().changing(), self.longest

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        raise NotImplementedError


class _RowWriter(TierWriter):
    """For the loops inside, which lanes share. So it has no state."""

    def changing(self) -> Sequence[list[Value]]:
        return ()


class _Marking(_RowWriter):
    def __init__(self, plan: Plan, output: Counter, coordinates: ConcurrentSet) -> None:
        super().__init__(plan, output)
        self._coordinates = coordinates

    def arrive(self, scope: Scope) -> Scope:
        if self.has_whole_blocks and self.is_at_entry(scope):
            self._coordinates.add(scope.indices[-1])
        return scope

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        if not self.has_whole_blocks:
            self._coordinates.add(self.coordinates(scope)[self.key])


class _Row(NamedTuple):
    entries: Span
    coordinates: ConcurrentSet


class _Summing(_RowWriter):
    """Into the entries of a row. With a `combiner`, threads may meet in them."""

    output: Appender

    def __init__(self, plan: Plan, output: Appender, row: _Row, combiner: str | None) -> None:
        super().__init__(plan, output)
        self._row, self._combiner = row, combiner

    def arrive(self, scope: Scope) -> Scope:
        if not self.is_at_entry(scope):
            return scope
        b, ((first, end), coordinates) = self.b, self._row
        slot = arith.addi(b, first, coordinates.rank(scope.indices[-1]))
        # A coordinate that gets no entry must not lead out of the row.
        return scope._replace(slot=arith.minui(b, slot, plus(b, end, -1)))

    def _place(self, scope: Scope) -> list[Value]:
        assert scope.slot is not None
        return [self.output.locate(scope.slot, self.output.block, self.coordinates(scope))]

    def read(self, scope: Scope, identity: Value | None) -> Value:
        if self._combiner:
            return neutral_element(self.b, self._combiner, self.element)
        return memref.load(self.b, self.output.values, self._place(scope))

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        if self._combiner:
            memref.atomic_rmw(self.b, self._combiner, value, self.output.values, self._place(scope))
        else:
            memref.store(self.b, value, self.output.values, self._place(scope))


class Gatherer:
    """`sizes` are those of the result's levels, and `entries` what the inputs store."""

    def __init__(self, nest: DealingNest, sizes: Sequence[Value], entries: Value) -> None:
        b, plan = nest.b, nest.plan
        self.b, self.nest, self.plan = b, nest, plan
        self._levels, self._sizes = plan.accesses[nest.output].levels, sizes
        teams, self._row = grid_assembly.team_loop(plan), grid_assembly.row_loop(plan)
        assert teams is not None
        self._teams, self._has_teams = teams, teams in plan.schedule.parallel
        self._group = plan.schedule.group or 1
        self._card: Value | None = None
        """If all threads share the only row: how many. Each parallel loop is a launch then."""
        if self._has_teams and not teams:
            most = arith.index_constant(b, _MOST_LANES)
            work = arith.minui(b, arith.addi(b, plus(b, entries, 1), nest.sizes[0]), most)
            self._card = power_of_two_from(b, work)
        self._parts = Parts(nest) if self._card else parts_of(nest, _STEPS_PER_RANGE)
        self._efforts = self._parts.table(len(_Effort._fields))
        self._most = self._parts.table(1)
        """The entries of each part's longest row: at first a bound, and then their number."""

    def count(self) -> list[Value]:
        b = self.b
        if self._card:
            self._measure(arith.zero(b, index), self._card)
        else:
            group = self._group if self._has_teams else 1
            with on_grid(b, self._parts.count, group=group) as part:
                self._measure(part.index, arith.index_constant(b, group))
        # A part must not change its bin while others are still being counted.
        counted = self._parts.table(1)

        def work(part: Value, crew: Crew) -> None:
            writer = _Hanging(self.plan, Counter(b, self._levels, self._sizes))
            self._parts.run(
                part, writer, {self._teams: partial(self._count_row, part, crew, writer)}
            )
            self._parts.record(part, writer.output.counts)
            counted.store(part, writer.longest)

        self._run(work, sorts=False)
        self._most = counted
        return self._parts.scan()

    def fill(self, output: Appender) -> None:
        def work(part: Value, crew: Crew) -> None:
            with self._parts.filling(part, output) as own:
                takeovers = {self._teams: partial(self._fill_row, part, crew, own)}
                self._parts.run(part, _Hanging(self.plan, own), takeovers)

        self._run(work, sorts=True)
        self._parts.free()

    def _measure(self, part: Value, lanes: Value) -> None:
        b, nest = self.b, self.nest
        joins = [partial(join, b) for join in (arith.addi, arith.addi, arith.maxui, arith.maxui)]

        def add(writer: _Bystander, *more: Value) -> None:
            triples = zip(joins, writer.numbers, more, strict=False)
            writer.numbers[:] = [join(old, new) for join, old, new in triples]

        def effort(stage: Stage, scope: Scope, portions: dict[int, Portion]) -> Sequence[Value]:
            writer = _Bystander(nest, len(_Effort._fields))

            def run(stage: Stage, scope: Scope) -> None:
                terms = nest.extent(stage, scope)
                add(writer, terms, arith.one(b, index), terms)

            nest.resume(stage, scope, writer, Dealing(portions, {self._row: run}))
            return writer.numbers

        def row(stage: Stage, scope: Scope) -> None:
            if self._has_teams:
                zeros = [arith.zero(b, index)] * len(_Effort._fields)
                with scf.parallel(b, zeros[0], lanes, initial=zeros) as lane:
                    own = effort(stage, scope, {stage.loop: Portion(lane.index, lanes)})
                    lane.reduce(own, joins[: len(own)])
                found = _Effort(*lane.results)
            else:
                found = _Effort(*effort(stage, scope, {}))
            add(whole, *found, arith.minui(b, found.terms, nest.sizes[self._row]))

        whole = _Bystander(nest, len(joins))
        self._parts.run(part, whole, {self._teams: row})
        self._efforts.store(part, whole.numbers[:-1])
        self._most.store(part, whole.numbers[-1:])

    def _demand(self, part: Value) -> Demand:
        effort = _Effort(*self._efforts.load(part))
        return Demand(self._most.load(part)[0], arith.addi(self.b, effort.terms, effort.runs))

    def _run(self, work: Work, *, sorts: bool) -> None:
        b, kind, levels = self.b, self.plan.schedule.workspace, self._levels
        assert kind is not None
        is_narrow = 0 < levels.encoding.crd_width <= i32.width
        word = i32 if is_narrow or 0 <= self.plan.sizes[self._row] < 1 << i32.width else i64
        sizer = Sizer(b, kind, self.nest.sizes[self._row], word, sorts)
        if self._card is None:
            Bins(sizer, self._group, self._parts.count, self._demand).run(work)
            return
        zero = arith.zero(b, index)
        layout = in_arena(sizer).layout(*self._most.load(zero))
        words = arrays.new_array(b, i64, layout.length)
        work(zero, Crew(self._card, ConcurrentSet(b, words, zero, layout), self._scan))
        memref.dealloc(b, words)

    def _scan(self, span: Span, start: Value, term: Term, receive: Receiver) -> Value:
        """The only row starts at zero."""
        return scan(self.b, span.end, term, receive)

    def _team_bits(self, part: Value, lanes: Value) -> Value:
        """A team has two to this power members: enough for a usual run, and for the longest.

        Several steps in each run hide the wait for its bounds.
        """
        b, one = self.b, arith.one(self.b, index)
        if self._row not in self.plan.schedule.parallel:
            return arith.zero(b, index)
        counts = (arith.maxui(b, n, one) for n in (*self._efforts.load(part), lanes))
        terms, runs, longest, most = (bits_for(b, count) for count in counts)
        usual = arith.subi(b, terms, runs)
        wishes = [
            arith.minsi(b, usual, arith.index_constant(b, _SECTOR_BITS)),
            plus(b, usual, -_STEP_BITS),
            arith.subi(b, arith.addi(b, most, longest), plus(b, terms, 1)),
        ]
        return arith.minsi(b, reduce(partial(arith.maxsi, b), wishes, arith.zero(b, index)), most)

    def _traversal(
        self, part: Value, crew: Crew, stage: Stage, scope: Scope
    ) -> Callable[[Writer], None]:
        """What runs the loops inside the workspace."""
        b, resume = self.b, partial(self.nest.resume, stage, scope)
        zero, one = arith.index_constants(b, (0, 1))

        def in_teams(bits: Value, writer: Writer) -> None:
            members, teams = arith.shli(b, one, bits), arith.shrui(b, crew.lanes, bits)
            with scf.parallel(b, zero, crew.lanes) as lane:
                portions = {self._teams: Portion(arith.shrui(b, lane.index, bits), teams)}
                if self._row in self.plan.schedule.parallel:
                    member = arith.andi(b, lane.index, plus(b, members, -1))
                    portions[self._row] = Portion(member, members)
                resume(writer, Dealing(portions))

        def alone(writer: Writer) -> None:
            with scf.parallel(b, zero, one):
                resume(writer, Dealing())

        if self._has_teams:
            return partial(in_teams, self._team_bits(part, crew.lanes))
        is_shared = self._row in self.plan.schedule.parallel
        return partial(resume, dealing=Dealing()) if is_shared else alone

    def _count_row(
        self, part: Value, crew: Crew, writer: _Hanging, stage: Stage, scope: Scope
    ) -> None:
        b, counter = self.b, writer.output
        crew.coordinates.clear()
        self._traversal(part, crew, stage, scope)(_Marking(self.plan, counter, crew.coordinates))
        entries = crew.coordinates.size()
        counter.count = arith.addi(b, counter.count, entries)
        writer.longest[0] = arith.maxui(b, writer.longest[0], entries)

    def _fill_row(
        self, part: Value, crew: Crew, output: Appender, stage: Stage, scope: Scope
    ) -> None:
        b, plan, traverse = self.b, self.plan, self._traversal(part, crew, stage, scope)

        def store(position: Value, coordinate: Value) -> None:
            output.store_coordinates(-1, position, [*scope.indices, coordinate])

        crew.coordinates.clear()
        traverse(_Marking(plan, output, crew.coordinates))
        entries = Span(output.count, crew.coordinates.drain(output.count, crew.scanner, store))
        start = self.nest.identity(stage.expression, scope) or arith.zero(b, self._levels.element)
        with scf.if_(b, arith.cmpi(b, "ne", *entries)):
            with scf.parallel(b, *(output.spread(n, output.block) for n in entries)) as place:
                memref.store(b, start, output.values, [place.index])
            combiner = conflicts.combiner(plan) if self._has_teams else None
            traverse(_Summing(plan, output, _Row(entries, crew.coordinates), combiner))
        output.count = entries.end
