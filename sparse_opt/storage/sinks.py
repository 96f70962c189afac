"""A new tensor that takes its entries one by one, in an order that suits its levels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial, reduce
from typing import NamedTuple

from sparse_opt.dialects import arith, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.formats.tiers import tiers_of
from sparse_opt.ir import Builder, TensorType, Value, index
from sparse_opt.levels import Span
from sparse_opt.storage import allocation, filling
from sparse_opt.storage.appending import Appender, Stream
from sparse_opt.storage.filling import Entries
from sparse_opt.storage.stateful import Stateful

Placer = Callable[[Sequence[Value], Value], None]
"""Builds what becomes of an entry, from its coordinates and its value."""


class Manner(NamedTuple):
    """How a pass fills tensors; by default as mlir-opt does."""

    appends: bool = False
    widens: bool = False
    """Whether repeated entries of narrow floats add up in f64."""
    on_grid: bool = False
    """Whether the threads of a GPU copy all entries at once, where the levels allow it."""


def visit_entries(taker: Stateful, entries: Entries, place: Placer) -> None:
    def body(at: Sequence[Value], value: Value, state: Sequence[Value]) -> Sequence[Value]:
        taker.state = state
        place(at, value)
        return taker.state

    taker.state = entries(taker.state, body)


class Sink(Stateful, ABC):
    def __init__(self, b: Builder, type: TensorType) -> None:
        self.b, self.type = b, type

    @abstractmethod
    def insert(self, at: Sequence[Value], value: Value) -> None:
        """Casts the value to the element type."""

    @abstractmethod
    def finish(self) -> Value: ...

    def insert_if(self, condition: Value | None, at: Sequence[Value], value: Value) -> None:
        self.when(condition, partial(self.insert, at, value))

    def insert_nonzero(self, at: Sequence[Value], value: Value) -> None:
        self.insert_if(arith.is_nonzero(self.b, value), at, value)

    def take(self, entries: Entries, place: Placer | None = None) -> None:
        """By default it inserts each."""
        visit_entries(self, entries, place or self.insert)

    def fill(self, box: Sequence[Span], place: Callable[[Sequence[Value]], None]) -> None:
        """Runs `place` on each point of a box."""
        with ExitStack() as loops:
            place([loops.enter_context(self.loop(*side)) for side in box])

    def take_summed(self, entries: Entries, type: TensorType, *, widens: bool) -> None:
        """Each of the sorted entries of a `type` is held back until its run is known to be over.

        They may have further dimensions of size one.
        """
        b, rank, own = self.b, self.type.rank, len(self.state)
        summed_as = filling.sum_type(type.element) if widens else type.element
        nothing = [arith.bool_constant(b, False), arith.zero(b, summed_as)]
        origin = [arith.index_constant(b, 0)] * type.rank

        def step(at: Sequence[Value], value: Value, carried: Sequence[Value]) -> list[Value]:
            self.state, (holding, total, *held_at) = carried[:own], carried[own:]
            same = holding
            for new, old in zip(at, held_at, strict=True):
                same = arith.andi(b, same, arith.cmpi(b, "eq", new, old))
            self.insert_if(arith.xori(b, holding, same), held_at[:rank], total)
            value = arith.cast(b, value, summed_as)
            total = arith.select(b, same, filling.add(b, total, value), value)
            return [*self.state, arith.bool_constant(b, True), total, *at]

        results = entries([*self.state, *nothing, *origin], step)
        self.state, (holding, total, *held_at) = results[:own], results[own:]
        self.insert_if(holding, held_at[:rank], total)


class InsertingSink(Sink):
    """With tensor.insert, as mlir-opt does. It takes any type, plain tensors too."""

    def __init__(
        self, b: Builder, type: TensorType, sizes: Sequence[Value], hint: Value | None = None
    ) -> None:
        super().__init__(b, type)
        self._sizes = sizes
        self._tensor = [filling.allocate_zeros(b, type, sizes, hint)]

    def changing(self) -> Sequence[list[Value]]:
        return [self._tensor]

    def insert(self, at: Sequence[Value], value: Value) -> None:
        element = filling.cast_element(self.b, value, self.type.element)
        self.state = [tensor.insert(self.b, element, self.state[0], at)]

    def add(self, at: Sequence[Value], value: Value) -> None:
        """To an element of a plain tensor."""
        old = tensor.extract(self.b, self.state[0], at)
        self.insert(at, filling.add(self.b, old, filling.cast_element(self.b, value, old.type)))

    def take_added(self, entries: Entries, *, widens: bool) -> None:
        """Into a plain tensor. If it `widens`, and entries did meet, they are summed again."""
        b = self.b
        if not (widens and self.type.element in filling.WIDER):
            self.take(entries, self.add)
            return

        def step(at: Sequence[Value], value: Value, carried: Sequence[Value]) -> list[Value]:
            have_met, *self.state = carried
            is_taken = arith.is_nonzero(b, tensor.extract(b, self.state[0], at))
            self.insert(at, value)
            return [arith.ori(b, have_met, is_taken), *self.state]

        have_met, *self.state = entries([arith.bool_constant(b, False), *self.state], step)
        self.when(have_met, partial(self._take_wide_sums, entries))

    def _take_wide_sums(self, entries: Entries) -> None:
        b, type = self.b, self.type.replace(element=filling.WIDER[self.type.element])
        wide = InsertingSink(b, type, self._sizes)
        wide.take(entries, wide.add)
        sums = wide.finish()
        self.take(entries, lambda at, _: self.insert(at, tensor.extract(b, sums, at)))

    def finish(self) -> Value:
        return filling.finish_insertions(self.b, self.state[0])


class AppendingSink(Sink):
    """With plain stores, into arrays that start with `room` for so many values."""

    def __init__(
        self, b: Builder, type: TensorType, sizes: Sequence[Value], room: Value, *, suffices: bool
    ) -> None:
        super().__init__(b, type)
        levels = levels_of(type)
        lvl_sizes = allocation.level_sizes(b, levels, sizes)
        tiers = tiers_of(levels.lvl_types)
        if suffices and all(t.is_sparse for t in levels.lvl_types[tiers[0].listed.start :]):
            self._stream = Stream(Appender(b, levels, lvl_sizes, [room] * len(tiers)))
        else:
            self._stream = Stream(Appender.guessing(b, levels, lvl_sizes, room))

    def changing(self) -> Sequence[list[Value]]:
        return self._stream.changing()

    def insert(self, at: Sequence[Value], value: Value) -> None:
        at = st.crd_translate(self.b, at, st.DIM_TO_LVL, levels_of(self.type).encoding)
        self._stream.insert(at, filling.cast_element(self.b, value, self.type.element))

    def finish(self) -> Value:
        return self._stream.output.finish()


def sink_for(
    b: Builder,
    type: TensorType,
    sizes: Sequence[Value],
    sources: Sequence[Value],
    *,
    appends: bool,
    hint: Value | None = None,
) -> Sink:
    """One that `appends` where the levels allow it. If there are `sources`, it gets no entries
    but theirs, each at most once."""
    levels = levels_of(type)
    is_plain = not (levels.encoding.is_slice or levels.dim_to_lvl.symbol_count)
    if not (appends and is_plain and tiers_of(levels.lvl_types)):
        return InsertingSink(b, type, sizes, hint)
    counts = [st.number_of_entries(b, source) for source in sources if is_sparse(source.type)]
    room = reduce(partial(arith.addi, b), counts, arith.zero(b, index))
    suffices = bool(sources) and all(map(_stores_each_entry, sources))
    return AppendingSink(b, type, sizes, room, suffices=suffices)


def _stores_each_entry(source: Value) -> bool:
    """Whether it has no more entries than values, as it may if its ranges overlap."""
    levels = levels_of(source)
    is_whole = levels.has_encoding and not levels.encoding.is_slice
    return is_whole and all(type.is_packed for type in levels.lvl_types)
