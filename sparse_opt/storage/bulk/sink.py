"""A sink for the threads of a grid, each of which may give any number of entries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate

from sparse_opt.dialects import arith, memref
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import levels_of
from sparse_opt.ir import Builder, TensorType, Value, index
from sparse_opt.levels import Span
from sparse_opt.storage import allocation, arrays, filling
from sparse_opt.storage.bulk import arraywise
from sparse_opt.storage.bulk.listing import Listing, Numbered
from sparse_opt.storage.bulk.packing import Packer
from sparse_opt.storage.filling import Entries
from sparse_opt.storage.grid import on_grid
from sparse_opt.storage.scan import exclusive_scan
from sparse_opt.storage.sinks import Placer, Sink


class GridSink(Sink):
    """It takes entries in any order, but only within `take`, `take_from` and `fill`.

    Each of these builds its code twice: to count the entries, and to store them in a list of its
    own. The lists are joined, sorted unless they are `in_order`, and packed.
    """

    def __init__(
        self, b: Builder, type: TensorType, sizes: Sequence[Value], *, in_order: bool
    ) -> None:
        super().__init__(b, type)
        self._sizes, self._in_order = sizes, in_order
        levels = levels_of(type)
        self._listed = levels_of(levels.with_encoding(None)) if self._is_padded else levels
        self._lists: list[Listing] = []
        self._open: Listing | None = None
        """None while entries are counted."""
        self._slot = [arith.zero(b, index)]

    @property
    def _is_padded(self) -> bool:
        return levels_of(self.type).lvl_types[-1].is_padded

    def changing(self) -> Sequence[list[Value]]:
        return [self._slot]

    def insert(self, at: Sequence[Value], value: Value) -> None:
        if self._open:
            at = st.crd_translate(self.b, at, st.DIM_TO_LVL, self._listed.encoding)
            self._open.store(self._slot[0], at, value)
        self.state = [arrays.plus(self.b, self._slot[0], 1)]

    def take(self, entries: Entries, place: Placer | None = None) -> None:
        """With one thread."""
        take = super().take
        self._list(arith.one(self.b, index), lambda _: take(entries, place))

    def take_from(self, source: Value, place: Placer) -> None:
        """With a thread for each entry, if they can be numbered."""
        if not Numbered.suits(source):
            self.take(filling.entries_of(self.b, source), place)
            return
        entries = Numbered(self.b, source)
        self._list(entries.count, lambda at: place(entries.coordinates(at), entries.value(at)))

    def fill(self, box: Sequence[Span], place: Callable[[Sequence[Value]], None]) -> None:
        b, lengths = self.b, [arith.subi(self.b, end, first) for first, end in box]

        def give(number: Value) -> None:
            at: list[Value] = []
            for (first, _), length in zip(box[::-1], lengths[::-1], strict=True):
                at.insert(0, arith.addi(b, first, arith.remui(b, number, length)))
                number = arith.divui(b, number, length)
            place(at)

        self._list(reduce(partial(arrays.product, b), lengths, arith.one(b, index)), give)

    def _list(self, threads: Value, give: Callable[[Value], None]) -> None:
        b, zero = self.b, arith.zero(self.b, index)
        starts = arrays.new_array(b, index, threads)
        with on_grid(b, threads) as thread:
            self._open, self.state = None, [zero]
            give(thread.index)
            memref.store(b, self._slot[0], starts, [thread.index])
        self._lists.append(self._new_list(exclusive_scan(b, starts, threads)))
        with on_grid(b, threads) as thread:
            self._open, self.state = self._lists[-1], [memref.load(b, starts, [thread.index])]
            give(thread.index)
        memref.dealloc(b, starts)

    def _new_list(self, count: Value) -> Listing:
        return Listing(self.b, self._listed.lvl_rank, self.type.element, count)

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

    def finish(self, *, sums: bool = False) -> Value:
        """If it `sums`, coordinates may have come twice."""
        b, levels, listing = self.b, self._listed, self._joined()
        sizes = allocation.level_sizes(b, levels, self._sizes)
        if sums or not (self._in_order or levels.is_all_dense):
            listing.sort(sizes)
        result = Packer(listing, levels, sizes, sums=sums, widens=True).tensor()
        listing.free()
        if not self._is_padded:
            return result
        new = levels_of(self.type)
        return arraywise.in_groups(b, result, new, allocation.level_sizes(b, new, self._sizes))
