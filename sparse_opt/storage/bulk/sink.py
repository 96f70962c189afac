"""A sink for the threads of a grid, each of which may give any number of entries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

from sparse_opt.dialects import arith
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import levels_of
from sparse_opt.ir import Builder, TensorType, Type, Value, index
from sparse_opt.levels import Span
from sparse_opt.storage import allocation, arrays
from sparse_opt.storage.bulk import stand_ins, supplies
from sparse_opt.storage.bulk.listing import Listing
from sparse_opt.storage.bulk.packing import Packer
from sparse_opt.storage.bulk.supplies import Supply
from sparse_opt.storage.filling import Entries
from sparse_opt.storage.grid import on_grid
from sparse_opt.storage.scan import scan
from sparse_opt.storage.sinks import Placer, Sink


class GridSink(Sink):
    """It takes entries in any order, but only from a `Supply`, as `take` and `fill` make one.

    That code is built several times: to count the entries, and to store them in a list, as
    `element`s. The lists are joined, sorted by the first `unsorted` levels, and packed.
    """

    def __init__(
        self,
        b: Builder,
        type: TensorType,
        sizes: Sequence[Value],
        *,
        unsorted: int,
        element: Type | None = None,
    ) -> None:
        super().__init__(b, type)
        self._sizes, self._unsorted, self._element = sizes, unsorted, element or type.element
        self._listed = stand_ins.for_levels(levels_of(type))
        self._lists: list[Listing] = []
        self._open: Listing | None = None
        """None while entries are counted."""
        self._slot = [arith.zero(b, index)]

    def changing(self) -> Sequence[list[Value]]:
        return [self._slot]

    def insert(self, at: Sequence[Value], value: Value) -> None:
        if self._open:
            at = st.crd_translate(self.b, at, st.DIM_TO_LVL, self._listed.encoding)
            self._open.store(self._slot[0], at, value)
        self.state = [self.b.folded(arrays.plus(self.b, self._slot[0], 1))]

    def take(self, entries: Entries, place: Placer | None = None) -> None:
        self.take_all([supplies.alone(self, entries, place or self.insert)])

    def take_from(self, source: Value, place: Placer) -> None:
        self.take_all([supplies.of_tensor(self, source, place)])

    def fill(self, box: Sequence[Span], place: Callable[[Sequence[Value]], None]) -> None:
        b, firsts = self.b, [side.first for side in box]

        def give(offsets: Sequence[Value]) -> None:
            place([*map(partial(arith.addi, b), firsts, offsets)])

        lengths = [arith.subi(b, end, first) for first, end in box]
        self.take_all([supplies.of_box(b, lengths, give)])

    def take_all(self, parts: Sequence[Supply]) -> None:
        """Into one list."""
        b = self.b
        counts, shares = zip(*map(self._count, parts), strict=True)
        *starts, total = accumulate(counts, partial(arith.addi, b), initial=arith.zero(b, index))
        self._lists.append(self._new_list(total))
        for supply, start, each in zip(parts, starts, shares, strict=True):
            self._store(supply, start, each)

    def _run(self, supply: Supply, thread: Value, slot: Value | None = None) -> Value:
        """Gives how many entries the thread has, unless they go to the list from a `slot` on."""
        self._open = self._lists[-1] if slot else None
        self.state = [slot or arith.zero(self.b, index)]
        supply.give(thread)
        return self._slot[0]

    def _count(self, supply: Supply) -> tuple[Value, int | None]:
        """All entries, and those of each thread if that is a constant."""
        b, zero = self.b, arith.zero(self.b, index)
        if supply.threads is None:
            return self._run(supply, zero), None
        with on_grid(b, supply.threads, initial=[zero]) as thread:
            own = self._run(supply, thread.index)
            thread.reduce([own], [partial(arith.addi, b)])
        if (each := own.constant_int) is None:
            return thread.results[0], None
        thread.op.erase()
        return arrays.times(b, supply.threads, each), each

    def _store(self, supply: Supply, start: Value, each: int | None) -> None:
        b = self.b

        def store(thread: Value, before: Value) -> None:
            self._run(supply, thread, arith.addi(b, start, before))

        if supply.threads is None:
            self._run(supply, arith.zero(b, index), start)
        elif each is None:
            scan(b, supply.threads, partial(self._run, supply), store)
        else:
            with on_grid(b, supply.threads) as thread:
                store(thread.index, arrays.times(b, thread.index, each))

    def _new_list(self, count: Value) -> Listing:
        return Listing(self.b, self._listed.lvl_rank, self._element, count)

    def _joined(self) -> Listing:
        b, counts = self.b, [part.count for part in self._lists]
        if len(counts) == 1:
            return self._lists[0]
        *starts, total = accumulate(counts, partial(arith.addi, b), initial=arith.zero(b, index))
        whole = self._new_list(total)
        for part, start in zip(self._lists, starts, strict=True):
            with on_grid(b, part.count) as entry:
                slot = arith.addi(b, start, entry.index)
                whole.store(slot, part.coordinates(entry.index), part.value(entry.index))
            part.free()
        return whole

    def finish(self, *, sums: bool = False, widens: bool = False) -> Value:
        """If it `sums`, coordinates may have come twice. They add up in f64 if it `widens`."""
        b, levels, listing = self.b, self._listed, self._joined()
        sizes = allocation.level_sizes(b, levels, self._sizes)
        if sums or not levels.is_all_dense:
            listing.sort(sizes[: self._unsorted])
        result = Packer(listing, levels, sizes, sums=sums, widens=widens).tensor()
        listing.free()
        return stand_ins.replace(b, result, levels_of(self.type), self._sizes)
