"""The loop emitter: runs any number of iterators together, in one loop after another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple, TypeAlias

from sparse_opt.dialects import arith, scf
from sparse_opt.dialects.scf.builders import Combiner
from sparse_opt.ir import Attribute, Attributes, Builder, Op, StringAttr, Value, end_of
from sparse_opt.levels import Place, Span
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.iterators.base import (
    Cursor,
    DenseIterator,
    Gap,
    Iterator,
    SparseIterator,
)
from sparse_opt.storage.checking import all_of, any_of

LOOP_TAG = "Emitted from"
"""The attribute by which later passes know these loops."""


def emitted_from(op_name: str) -> dict[str, Attribute]:
    return {LOOP_TAG: StringAttr(op_name)}


def is_kernel_loop(op: Op | None) -> bool:
    return op is not None and LOOP_TAG in op.attributes


class Iteration(NamedTuple):
    counter: Value
    """The value of the loop index."""
    places: dict[int, Place]
    """Where each iterator is. That of a sparse one counts only if its coordinate is the index."""
    coordinates: dict[int, Value]
    """Of the sparse iterators."""

    def is_at(self, b: Builder, keys: Sequence[int]) -> Value:
        """Whether all these sparse iterators are at the index."""
        tests = (arith.cmpi(b, "eq", self.coordinates[key], self.counter) for key in keys)
        return all_of(b, tests)


Body: TypeAlias = Callable[[Iteration, Sequence[Value]], Sequence[Value]]
"""Builds one iteration: takes the carried values, and gives those for the next."""


Cases: TypeAlias = Sequence[Sequence[int]]
"""For each thing that a body does, the sparse iterators that have to be at the index."""

_PAST_THE_END = -1
"""Without a sign, it is greater than any coordinate."""


class LoopSequence:
    """Loops over one index, each of which goes on where the one before it stopped."""

    def __init__(
        self,
        b: Builder,
        iterators: Mapping[int, Iterator],
        cursors: Mapping[int, Cursor],
        attributes: Attributes | None = None,
        *,
        visits_all: bool = False,
        seekers: Sequence[int] = (),
        within: Span | None = None,
    ) -> None:
        """With `visits_all`, the index takes every value, not only those that are stored.

        The `seekers` skip the coordinates at which no case that needs them can apply. The
        cursors have to be cut to the coordinates that it stays `within`.
        """
        self._end = within.end if within else None
        self._seekers = seekers
        self._b = b
        self._sparse = {k: it for k, it in iterators.items() if isinstance(it, SparseIterator)}
        self._dense = {k: it for k, it in iterators.items() if isinstance(it, DenseIterator)}
        self._cursors = dict(cursors)
        self._attributes = attributes
        self._next_index = None
        if visits_all or not self._sparse:
            self._next_index = within.first if within else arith.index_constant(b, 0)

    def loop(
        self, keys: Sequence[int], carried: Sequence[Value], body: Body, cases: Cases = ()
    ) -> Sequence[Value]:
        """A loop that ends when one of these iterators does. Gives what it carried."""
        if not self._is_counted(keys):
            return self._merge(keys, carried, body, cases)
        b, step = self._b, arith.index_constant(self._b, 1)
        first, end = self.range_of(keys)
        with scf.for_(b, first, end, step, carry=carried, attributes=self._attributes) as loop:
            loop.yield_(*body(self.iteration_at(keys, loop.index), loop.carried))
        return loop.results

    def parallel_loop(
        self,
        keys: Sequence[int],
        initial: Sequence[Value],
        body: Callable[[Iteration], Sequence[Value]],
        combiners: Sequence[Combiner] = (),
    ) -> Sequence[Value]:
        """`body` gives a term for each combiner."""
        assert self._is_counted(keys)
        b, step = self._b, arith.index_constant(self._b, 1)
        first, end = self.range_of(keys)
        with scf.parallel(
            b, first, end, step, initial=initial, attributes=self._attributes
        ) as loop:
            loop.reduce(body(self.iteration_at(keys, loop.index)), combiners)
        return loop.results

    def _is_counted(self, keys: Sequence[int]) -> bool:
        sparse = [self._sparse[key] for key in keys if key in self._sparse]
        return not sparse or (len(sparse) == 1 and sparse[0].is_counted and not self._next_index)

    def range_of(self, keys: Sequence[int]) -> tuple[Value, Value]:
        for key in keys:
            if key in self._sparse:
                return self._cursors[key].state[0], self._cursors[key].bounds[0]
        assert self._next_index is not None
        return self._next_index, self._end or self._dense[keys[0]].extent(self._b)

    def iteration_at(self, keys: Sequence[int], step: Value) -> Iteration:
        cursors = {key: self._cursors[key].at([step]) for key in keys if key in self._sparse}
        coordinates = self._coordinates(cursors)
        return self._iteration(keys, next(iter(coordinates.values()), step), cursors, coordinates)

    def _coordinates(self, cursors: Mapping[int, Cursor]) -> dict[int, Value]:
        return {key: self._sparse[key].coordinate(self._b, at) for key, at in cursors.items()}

    def _iteration(
        self,
        keys: Sequence[int],
        index: Value,
        cursors: Mapping[int, Cursor],
        coordinates: dict[int, Value],
    ) -> Iteration:
        places = {
            key: self._sparse[key].place(cursors[key])
            if key in cursors
            else self._dense[key].locate(self._b, self._cursors[key], index)
            for key in keys
        }
        return Iteration(index, places, coordinates)

    def _merge(
        self, keys: Sequence[int], carried: Sequence[Value], body: Body, cases: Cases
    ) -> Sequence[Value]:
        """Emits

        while all iterators have an entry:
            index = the least of their coordinates, or else the next of all
            body
            advance those that are at the index
        """
        b, sparse = self._b, self._sparse
        order = sorted((key for key in keys if key in sparse), key=lambda k: -sparse[k].precedence)
        states = [value for key in order for value in self._cursors[key].state]
        every_index = [self._next_index] if self._next_index else []
        users = slice(len(states), len(states) + len(carried))
        loop = scf.while_(b, [*states, *carried, *every_index], attributes=self._attributes)
        with loop.before() as values:
            cursors = self._cursors_at(order, values)
            loop.condition(all_of(b, (sparse[k].has_entry(b, cursors[k]) for k in order)), values)
        with loop.after() as values:
            cursors = self._cursors_at(order, values)
            coordinates = self._coordinates(cursors)
            index = values[-1] if every_index else least(b, coordinates.values())
            iteration = self._iteration(keys, index, cursors, coordinates)
            results = body(iteration, values[users])
            one = arith.index_constant(b, 1)
            states = self._advanced(cursors, iteration, cases)
            loop.yield_(*states, *results, *(arith.addi(b, index, one) for _ in every_index))
        self._cursors.update(self._cursors_at(order, loop.results))
        if every_index:
            self._next_index = loop.results[-1]
        return loop.results[users]

    def only_loop(self, carried: Sequence[Value], body: Body, cases: Cases) -> Sequence[Value]:
        """One loop in place of the sequence, for a body that serves all cases. It emits

        while the iterators of some case all have an entry:
            index = the least of the coordinates, or else the next of all
            if a case applies: body, with nothing under the iterators that are not at the index
            advance those that are
        """
        b, sparse, keys = self._b, self._sparse, [*self._sparse]
        states = [value for key in keys for value in self._cursors[key].state]
        every_index = [self._next_index] if self._next_index else []
        users = slice(len(states), len(states) + len(carried))
        least_cases = [case for case in cases if not any({*other} < {*case} for other in cases)]
        loop = scf.while_(b, [*states, *carried, *every_index], attributes=self._attributes)
        with loop.before() as values:
            cursors = self._cursors_at(keys, values)
            if every_index:
                goes_on = arith.cmpi(b, "ult", values[-1], self._end or sparse[keys[0]].extent(b))
            else:
                left = {key: sparse[key].has_entry(b, cursors[key]) for key in keys}
                goes_on = any_of(b, (all_of(b, map(left.__getitem__, c)) for c in least_cases))
            loop.condition(goes_on, values)
        with loop.after() as values:
            cursors, none = self._cursors_at(keys, values), arith.index_constant(b, _PAST_THE_END)
            coordinates = {
                key: sparse[key].with_entry(b, cursors[key], lambda found: [found], [none])[0]
                for key in keys
            }
            index = values[-1] if every_index else least(b, coordinates.values())
            iteration = self._iteration([*self._cursors], index, cursors, coordinates)
            for key in keys:
                is_absent = arith.cmpi(b, "ne", coordinates[key], index)
                iteration.places[key] = iteration.places[key]._replace(in_padding=is_absent)
            applies = Choice(
                lambda: any_of(b, (iteration.is_at(b, case) for case in least_cases)),
                lambda: body(iteration, values[users]),
            )
            results = first_that_holds(b, [applies], values[users])
            states = self._advanced(cursors, iteration, cases)
            loop.yield_(*states, *results, *(successor(b, index) for _ in every_index))
        return loop.results[users]

    def _advanced(
        self, cursors: Mapping[int, Cursor], iteration: Iteration, cases: Cases
    ) -> list[Value]:
        """The states for the next iteration."""
        b, states = self._b, list[Value]()
        for key, cursor in cursors.items():
            iterator, is_at = self._sparse[key], iteration.is_at(b, [key])
            if key not in self._seekers:
                states += iterator.advance_if(b, cursor, is_at).state
                continue
            partners = (
                [iteration.coordinates[k] for k in c if k != key] for c in cases if key in c
            )
            target = least(b, [reduce(partial(arith.maxui, b), others) for others in partners])
            gap = Gap(iteration.coordinates[key], target)
            states += iterator.advance_towards(b, cursor, is_at, gap).state
        return states

    def _cursors_at(self, keys: Sequence[int], values: Sequence[Value]) -> dict[int, Cursor]:
        remaining = iter(values)
        return {
            key: self._cursors[key].at([*islice(remaining, len(self._sparse[key].state_types))])
            for key in keys
        }


def least(b: Builder, coordinates: Iterable[Value]) -> Value:
    def lesser(first: Value, second: Value) -> Value:
        return arith.select(b, arith.cmpi(b, "ult", second, first), second, first)

    return reduce(lesser, coordinates)


class Choice(NamedTuple):
    test: Callable[[], Value] | None
    """None if it holds whenever none before it does."""
    body: Callable[[], Sequence[Value]]


def first_that_holds(
    b: Builder, choices: Iterable[Choice], carried: Sequence[Value]
) -> Sequence[Value]:
    """A chain of `if`s. If no test holds, the carried values stay as they are."""
    types = [value.type for value in carried]
    branches = []
    for choice in choices:
        if choice.test is None:
            carried = choice.body()
            break
        branch = scf.if_(b, choice.test(), types, with_else=True)
        with branch.then():
            branch.yield_(*choice.body())
        branches.append((branch, b.point))
        b.point = end_of(branch.op.else_region.entry)
    for branch, following in reversed(branches):
        branch.yield_(*carried)
        carried, b.point = branch.results, following
    return carried
