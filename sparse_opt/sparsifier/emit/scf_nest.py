"""A kernel as scf loops over the buffers of its operands."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce

from sparse_opt.algebra import merging
from sparse_opt.algebra.access import BEFORE_LOOPS, Move, Step
from sparse_opt.algebra.expression import Expr
from sparse_opt.algebra.lattice import is_total
from sparse_opt.algebra.parallel import as_accumulation
from sparse_opt.algebra.plan import Case, Plan, Stage
from sparse_opt.algebra.schedule import Merge
from sparse_opt.dialects import arith, linalg, tensor
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.formats import BATCH
from sparse_opt.ir import Builder, Value
from sparse_opt.levels import Level, Place, Span, SparseLevel, make_level
from sparse_opt.sparsifier.emit.chunks import positions_in
from sparse_opt.sparsifier.emit.lookup import Lookup
from sparse_opt.sparsifier.emit.loops import (
    Choice,
    Iteration,
    LoopSequence,
    emitted_from,
    first_that_holds,
)
from sparse_opt.sparsifier.emit.nest import Nest
from sparse_opt.sparsifier.emit.scalars import subscript_value
from sparse_opt.sparsifier.emit.selecting import SelectingSequence
from sparse_opt.sparsifier.emit.state import Alternative, Carried, Scope
from sparse_opt.sparsifier.emit.steps import LoopSizes, step_iterators
from sparse_opt.sparsifier.iterators.base import Cursor, DenseIterator, Iterator
from sparse_opt.sparsifier.iterators.scattered import (
    Scattered,
    ScatteredInTurn,
    ScatteredOnce,
    entries_left,
)
from sparse_opt.sparsifier.iterators.seeking import Bucketed, Seeking
from sparse_opt.sparsifier.iterators.sieve import Sieve
from sparse_opt.sparsifier.iterators.stored import Coordinates, Entries, Positions, over_level
from sparse_opt.sparsifier.reader import KernelReader
from sparse_opt.storage.grid import combining


class ScfNest(Nest):
    def __init__(
        self,
        b: Builder,
        reader: KernelReader,
        plan: Plan,
        wrap: Callable[[Iterator], Iterator] = lambda it: it,
    ) -> None:
        """`wrap` may put something around each iterator."""
        mixed_sizes = [tensor.mixed_size(b, *source) for source in reader.op.loop_sources()]
        super().__init__(b, reader, plan)
        self.sizes = [as_value(b, size) for size in mixed_sizes]
        """Of the loops."""
        sizes = LoopSizes(plan.sizes, self.sizes)
        # Stands for the loop's own range, where no operand gives it one.
        self._range = len(plan.accesses)
        self._ranges = [
            wrap(over_level(make_level(BATCH, size, label=f"[{self._range},{loop}]")))
            for loop, size in enumerate(sizes.values)
        ]
        levels = {
            number: operand.level_iterators(b, plan.schedule.merges)
            for number, operand in self.operands.items()
            if operand.access.steps
        }
        self.levels: dict[int, list[Level]] = {
            number: [it.level for it in iterators if isinstance(it, Coordinates | Positions)]
            for number, iterators in levels.items()
        }
        """Those of an operand that are visited just as they are stored."""
        self._scattered = {
            (number, step.loop): self._scatter(levels[number][step.level], number, step)
            for number, step in self._steps(plan.looked_up)
        }
        self._sieves = {
            step.loop: self._sieve(number, step)
            for number, step in self._steps(partial(merging.sieved, plan))
        }
        for number, step in self._steps(plan.seekers):
            levels[number][step.level] = self._seeking(levels[number][step.level], step)
        self._iterators: dict[tuple[int, Step], Iterator] = {
            (number, step): wrap(iterator)
            for number, plain in levels.items()
            for step, iterator in step_iterators(b, plan.accesses[number], plain, sizes).items()
        }

    def _steps(self, chosen: Callable[[Stage], Sequence[int]]) -> Iterable[tuple[int, Step]]:
        """Those that the operands `chosen` for any stage take in its loop."""
        plan = self.plan
        found = ((n, plan.accesses[n].step_of(s.loop)) for s in plan.stages() for n in chosen(s))
        return dict.fromkeys((number, step) for number, step in found if step)

    def _scatter(self, iterator: Iterator, number: int, step: Step) -> Scattered:
        assert isinstance(iterator, Entries)
        width = self.plan.accesses[number].levels.encoding.pos_width
        table = (ScatteredInTurn if step.level else ScatteredOnce)(self.b, iterator.level, width)
        self.tables += table.arrays
        return table

    def _sieve(self, number: int, step: Step) -> Sieve:
        levels = self.levels[number][: step.level + 1]
        (table,) = (table for (_, loop), table in self._scattered.items() if loop == step.loop)
        assert isinstance(table, ScatteredOnce) and isinstance(levels[-1], SparseLevel)
        sieve = Sieve(self.b, levels[-1], positions_in(self.b, levels, None).end, table)
        self.tables.append(sieve.counts)
        return sieve

    def _seeking(self, iterator: Iterator, step: Step) -> Iterator:
        if not isinstance(iterator, Entries):
            return iterator
        if step.level or self.plan.schedule.merges[step.loop] is Merge.LOOKUP:
            return Seeking(iterator.level)
        bucketed = Bucketed(self.b, iterator.level)
        self.tables.append(bucketed.starts)
        return bucketed

    def outermost_scope(self) -> Scope:
        return self._locate(BEFORE_LOOPS, self.operands, super().outermost_scope())

    def _followed(self, expression: Expr) -> list[int]:
        """The operands whose levels have to be entered."""
        has_place = self.plan.accesses[self.output].has_encoding
        return [n for n in self.operands if expression.reads(n) or (n == self.output and has_place)]

    def _iterators_of(self, loop: int, expression: Expr) -> dict[int, Iterator]:
        steps = ((n, self.plan.accesses[n].step_of(loop)) for n in self._followed(expression))
        found = {number: self._iterators[number, step] for number, step in steps if step}
        return found or {self._range: self._ranges[loop]}

    def _locate(self, loop: int, operands: Iterable[int], scope: Scope) -> Scope:
        """Enters the levels whose subscripts have just become known."""
        b, places = self.b, dict(scope.places)
        for number in operands:
            access = self.plan.accesses[number]
            for step in access.steps:
                if step.loop == loop and step.move is Move.LOCATE:
                    iterator = self._iterators[number, step]
                    assert isinstance(iterator, DenseIterator)
                    cursor = iterator.begin(b, places[number])
                    at = subscript_value(b, access.subscripts[step.level], scope.indices)
                    places[number] = iterator.locate(b, cursor, at)
        return scope._replace(places=places)

    def loops(self, stage: Stage, scope: Scope, carried: Carried) -> Carried:
        led = [self._iterators_of(stage.loop, case.point.expression) for case in stage.cases]
        iterators = {key: iterator for found in led for key, iterator in found.items()}
        rows = self._within(stage.loop)
        cursors = {
            key: self._begin(iterator, scope.places.get(key, Place()), rows)
            for key, iterator in iterators.items()
        }
        self.writer.expect(stage.loop, partial(self._most_iterations, stage, iterators, cursors))
        carried = self.with_writer(carried)
        new_sequence = partial(
            SelectingSequence,
            self.b,
            iterators,
            cursors,
            emitted_from(linalg.GenericOp.name),
            visits_all=is_total(stage.lattice),
            seekers=self.plan.seekers(stage),
            within=rows,
        )
        if looked_up := self.plan.looked_up(stage):
            tables = {key: self._scattered[key, stage.loop] for key in looked_up}
            lookup = Lookup(self.b, new_sequence, tables, cursors, self._sieves.get(stage.loop))
            return self._look_up(lookup, stage, scope, carried)
        sequence = new_sequence()
        if stage.shares_loops:
            body = partial(self._body, stage, stage.cases[0], scope, carried)
            cases = [point.tensors for point in stage.lattice]
            return carried.with_values(sequence.only_loop(carried.values, body, cases))
        selects = self.plan.selects(stage)
        for leader, keys in zip(stage.cases, led, strict=True):
            covered = stage.covered_by(leader)
            if selects and len(covered) > 1:
                selected = partial(self._selected_body, stage, scope)
                carried = sequence.merge([*keys], covered, carried, selected)
                continue
            if rows or not self.plan.is_parallel(stage, leader):
                body = partial(self._body, stage, leader, scope, carried)
                cases = [case.point.tensors for case in covered]
                values = sequence.loop([*keys], carried.values, body, cases)
            else:
                values = self._parallel_loop(sequence, [*keys], stage, leader, scope, carried)
            carried = carried.with_values(values)
        return carried

    def _within(self, loop: int) -> Span | None:
        """The coordinates to which a loop is confined."""
        return None if loop else self.rows

    def _begin(self, iterator: Iterator, parent: Place, rows: Span | None) -> Cursor:
        if rows and isinstance(iterator, Positions):
            return iterator.between(self.b, parent, *positions_in(self.b, [iterator.level], rows))
        return iterator.begin(self.b, parent)

    def _most_iterations(
        self, stage: Stage, iterators: Mapping[int, Iterator], cursors: Mapping[int, Cursor]
    ) -> Value | None:
        if is_total(stage.lattice):
            return self.sizes[stage.loop]
        merged = stage.lattice[0].tensors
        if not all(isinstance(iterators[key], Positions) for key in merged):
            return None
        left = (entries_left(self.b, cursors[key]) for key in merged)
        return reduce(partial(arith.addi, self.b), left)

    def _selected_body(
        self,
        stage: Stage,
        scope: Scope,
        case: Case,
        iteration: Iteration,
        alternatives: Sequence[Alternative],
        carried: Carried,
    ) -> Carried:
        scope = self._enter(stage, case, scope, iteration)
        return self.case(case, scope._replace(alternatives=alternatives), carried)

    def _enter(self, stage: Stage, leader: Case, scope: Scope, iteration: Iteration) -> Scope:
        scope = scope.enter(iteration.counter, iteration.places)
        return self._locate(stage.loop, self._followed(leader.point.expression), scope)

    def _body(
        self,
        stage: Stage,
        leader: Case,
        scope: Scope,
        outside: Carried,
        iteration: Iteration,
        values: Sequence[Value],
    ) -> Sequence[Value]:
        scope, carried = self._enter(stage, leader, scope, iteration), outside.with_values(values)
        cases = stage.covered_by(leader)

        def run(case: Case) -> Sequence[Value]:
            return self.case(case, scope, carried).values

        if stage.shares_loops or (len(cases) == 1 and self._always_applies(stage.loop, leader)):
            return run(leader)
        choices = (
            Choice(partial(iteration.is_at, self.b, case.point.tensors), partial(run, case))
            for case in cases
        )
        return first_that_holds(self.b, choices, values)

    def _look_up(self, lookup: Lookup, stage: Stage, scope: Scope, carried: Carried) -> Carried:
        (case,) = stage.cases

        def found(iteration: Iteration, values: Sequence[Value]) -> Sequence[Value]:
            inside = self._enter(stage, case, scope, iteration)
            return self.case(case, inside, carried.with_values(values)).values

        merged = partial(self._body, stage, case, scope, carried)
        seeking = merged if self.plan.seekers(stage) else None
        return carried.with_values(lookup.loop(case.point.tensors, carried.values, found, seeking))

    def _always_applies(self, loop: int, case: Case) -> bool:
        """A lone nonunique level could do without its test too, but mlir-opt has one."""
        steps = [self.plan.accesses[number].step_of(loop) for number in case.point.tensors]
        return len(steps) <= 1 and all(
            step.type.unique or step.move is not Move.VISIT for step in steps if step
        )

    def _parallel_loop(
        self,
        sequence: LoopSequence,
        keys: Sequence[int],
        stage: Stage,
        leader: Case,
        scope: Scope,
        carried: Carried,
    ) -> Sequence[Value]:
        def run(iteration: Iteration) -> Sequence[Value]:
            return self.case(leader, self._enter(stage, leader, scope, iteration), carried).values

        if carried.partial is None:
            return sequence.parallel_loop(keys, (), run)
        accumulation = as_accumulation(leader.point.expression, self.output)
        assert accumulation is not None

        def term(iteration: Iteration) -> Sequence[Value]:
            scalars = self.scalars(self._enter(stage, leader, scope, iteration), carried)
            value = scalars.compute(accumulation.term)
            assert value is not None
            return [value]

        combine = combining(self.b, accumulation.combiner)
        return sequence.parallel_loop(keys, [carried.partial], term, [combine])
