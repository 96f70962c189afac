"""Merges that choose among their cases with selects.

Which operand has the next coordinate is as hard to predict as the patterns are irregular. Selects
then take half the time of branches; on regular patterns, such as a stencil's, they take twice the
time. So the loop with selects records the cases that it meets, and when the latest repeat with a
short period, the next few merges take a loop with branches.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

from sparse_opt.algebra.plan import Case
from sparse_opt.dialects import arith, math, scf
from sparse_opt.ir import Builder, Value, i64, index
from sparse_opt.sparsifier.emit.loops import Choice, Iteration, LoopSequence, first_that_holds
from sparse_opt.sparsifier.emit.state import Alternative, Carried
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.checking import all_of, any_of
from sparse_opt.storage.control import choose

_MOST_RECORDED = 3
_LONGEST_PERIOD = 6
_MOST_SURPRISES = 10
"""Of the bits of a regular record, at most so many differ from those a period earlier."""
_TRUSTED_MERGES = 32

CaseBody: TypeAlias = Callable[[Case, Iteration, Sequence[Alternative], Carried], Carried]


def blank_history(b: Builder) -> tuple[Value, ...]:
    """The record of cases, and how many more merges will take branches."""
    return (arith.zero(b, i64),) * 2


class _Step(NamedTuple):
    """One iteration of a merge, by the keys of its sparse iterators."""

    positions: dict[int, Value]
    coordinates: dict[int, Value]
    is_least: dict[int, Value]
    carried: Carried


class SelectingSequence(LoopSequence):
    """Its sparse iterators have a position as their state, and it visits only what they store."""

    def merge(
        self, keys: Sequence[int], cases: Sequence[Case], carried: Carried, body: CaseBody
    ) -> Carried:
        """The loop that the first of `cases` leads."""
        b, merged = self._b, cases[0].point.tensors
        with_branches = partial(self._with_branches, keys, cases, carried, body)
        with_selects = partial(self._with_selects, keys, cases, carried, body)
        if carried.history:
            trusts = arith.is_nonzero(b, carried.history[1])
            types = [index] * len(merged) + [value.type for value in carried.values]
            results: Sequence[Value] = choose(b, trusts, types, with_branches, with_selects)
        else:
            results = with_selects()
        self._cursors.update(self._cursors_at(merged, results))
        return carried.with_values(results[len(merged) :])

    @contextmanager
    def _steps(
        self, merged: Sequence[int], carried: Carried
    ) -> Iterator[tuple[scf.builders.WhileLoop, _Step]]:
        """The loop carries the positions, and then the rest."""
        b, starts = self._b, [self._cursors[key].state[0] for key in merged]
        loop = scf.while_(b, [*starts, *carried.values], attributes=self._attributes)
        with loop.before() as values:
            cursors = self._cursors_at(merged, values)
            left = [self._sparse[key].has_entry(b, cursors[key]) for key in merged]
            loop.condition(all_of(b, left), values)
        with loop.after() as values:
            at = self._coordinates(self._cursors_at(merged, values))
            # The next step waits for these tests, so they do not wait for the least of all.
            is_least = {
                key: arith.cmpi(b, "ule", at[key], _least(b, [at[k] for k in at if k != key]))
                for key in at
            }
            positions = dict(zip(merged, values, strict=False))
            yield loop, _Step(positions, at, is_least, carried.with_values(values[len(merged) :]))

    def _iteration_at(self, keys: Sequence[int], step: _Step, coordinate: Value) -> Iteration:
        cursors = self._cursors_at([*step.positions], [*step.positions.values()])
        return self._iteration(keys, coordinate, cursors, step.coordinates)

    def _applies(self, step: _Step, case: Case) -> Value:
        return all_of(self._b, (step.is_least[key] for key in case.point.tensors))

    def _advanced_if_least(self, step: _Step, key: int) -> Value:
        stride = arith.index_castui(self._b, step.is_least[key], index)
        return arith.addi(self._b, step.positions[key], stride)

    def _with_selects(
        self, keys: Sequence[int], cases: Sequence[Case], carried: Carried, body: CaseBody
    ) -> list[Value]:
        b, merged = self._b, cases[0].point.tensors
        recorded = merged[:_MOST_RECORDED]
        with self._steps(merged, carried) as (loop, step):
            tests = [self._applies(step, case) for case in cases]
            alternatives = [
                Alternative(test, case.point.expression)
                for test, case in zip(tests, cases, strict=True)
            ]
            iteration = self._iteration_at(keys, step, _least(b, [*step.coordinates.values()]))
            run = Choice(
                None if _one_always_applies(cases) else partial(any_of, b, tests),
                lambda: body(cases[0], iteration, alternatives, step.carried).values,
            )
            following = carried.with_values(first_that_holds(b, [run], step.carried.values))
            if carried.history:
                record, trust = following.history
                for key in recorded:
                    bit = arith.extui(b, step.is_least[key], i64)
                    record = arith.addi(b, arith.addi(b, record, record), bit)
                following = following._replace(history=(record, trust))
            loop.yield_(*(self._advanced_if_least(step, key) for key in merged), *following.values)
        carried = carried.with_values(loop.results[len(merged) :])
        if carried.history:
            record, trust = carried.history
            is_regular = _is_periodic(b, record, len(recorded))
            trust = arith.select(b, is_regular, arith.int_constant(b, _TRUSTED_MERGES, i64), trust)
            carried = carried._replace(history=(record, trust))
        return [*loop.results[: len(merged)], *carried.values]

    def _with_branches(
        self, keys: Sequence[int], cases: Sequence[Case], carried: Carried, body: CaseBody
    ) -> Sequence[Value]:
        """Each case advances its own operands, so that the next step hangs on the predicted branch
        and need not wait for the coordinates."""
        b, merged, (record, trust) = self._b, cases[0].point.tensors, carried.history
        carried = carried._replace(history=(record, plus(b, trust, -1)))

        def run(number: int) -> list[Value]:
            case, earlier = cases[number], [other.point.stored for other in cases[:number]]
            iteration = self._iteration_at(keys, step, step.coordinates[case.point.tensors[0]])
            following = body(case, iteration, (), step.carried)
            positions = dict(step.positions)
            for key in merged:
                if key in case.point.tensors:
                    positions[key] = plus(b, positions[key], 1)
                elif all(stored & ~(case.point.stored | 1 << key) for stored in earlier):
                    positions[key] = self._advanced_if_least(step, key)
            return [*positions.values(), *following.values]

        def skip() -> list[Value]:
            return [*(self._advanced_if_least(step, key) for key in merged), *step.carried.values]

        with self._steps(merged, carried) as (loop, step):
            choices = [
                Choice(partial(self._applies, step, case), partial(run, number))
                for number, case in enumerate(cases)
            ]
            choices.append(Choice(None, choices.pop().body if _one_always_applies(cases) else skip))
            unchanged = [*step.positions.values(), *step.carried.values]
            loop.yield_(*first_that_holds(b, choices, unchanged))
        return loop.results


def _one_always_applies(cases: Sequence[Case]) -> bool:
    alone = [case.point.stored for case in cases]
    return all(1 << key in alone for key in cases[0].point.tensors)


def _least(b: Builder, coordinates: Sequence[Value]) -> Value:
    return reduce(partial(arith.minui, b), coordinates)


def _is_periodic(b: Builder, bits: Value, step: int) -> Value:
    """Whether the record, which has `step` bits for each iteration, nearly repeats itself."""
    surprises = []
    for period in range(_LONGEST_PERIOD // 2 + 1, _LONGEST_PERIOD + 1):  # The others divide these.
        shift = arith.int_constant(b, period * step, i64)
        changes = arith.xori(b, bits, arith.shli(b, bits, shift))
        surprises.append(math.ctpop(b, arith.shrui(b, changes, shift)))
    return arith.cmpi(b, "ule", _least(b, surprises), arith.int_constant(b, _MOST_SURPRISES, i64))
