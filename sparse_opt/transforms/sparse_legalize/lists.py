"""Builds a sparse tensor from entries that come in any order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from sparse_opt.dialects import arith, tensor
from sparse_opt.dialects.shaped.sizes import Mixed, as_value
from sparse_opt.formats import Levels, is_sparse, levels_of
from sparse_opt.ir import Type, Value
from sparse_opt.levels import Span
from sparse_opt.rewrite import Rewriter
from sparse_opt.storage import staging
from sparse_opt.storage.sinks import Placer, Sink, sink_for
from sparse_opt.transforms.sparse_legalize.legalizer import Legalizer
from sparse_opt.transforms.sparse_legalize.search import for_each_entry_in, is_inside

if TYPE_CHECKING:
    from sparse_opt.storage.bulk.sink import GridSink


def fills_on_grid(b: Rewriter, target: Levels) -> bool:
    if not (isinstance(b, Legalizer) and b.goals.avoid_insertion and target.lvl_rank):
        return False
    from sparse_opt.storage import bulk  # noqa: PLC0415 - start-up

    return bulk.can_fill(target)


class EntryList:
    def __init__(
        self,
        b: Rewriter,
        type: Type,
        sizes: Sequence[Mixed],
        sources: Sequence[Value] = (),
        *,
        in_order: bool = False,
    ) -> None:
        """With `in_order` the entries will come as the result stores them, and need no sort.

        If there are `sources`, no entries come but theirs, each at most once.
        """
        self.b = b
        self.target = target = levels_of(type)
        self.repeats = False
        """Whether coordinates may come twice, and have to be summed."""
        self._in_order = in_order
        self._on_grid: GridSink | None = None
        self.sink: Sink
        if fills_on_grid(b, target):
            from sparse_opt.storage.bulk import sink  # noqa: PLC0415 - start-up

            lengths, unsorted = [as_value(b, n) for n in sizes], 0 if in_order else target.lvl_rank
            self.sink = self._on_grid = sink.GridSink(b, target.type, lengths, unsorted=unsorted)
            return
        self.is_direct = in_order and not target.lvl_types[-1].is_padded
        held_as = target.type if self.is_direct else staging.list_type(target)
        appends = isinstance(b, Legalizer) and b.goals.follow_entries
        self.sink = sink_for(b, held_as, [as_value(b, n) for n in sizes], sources, appends=appends)

    def add(
        self, source: Value, place: Placer, within: Sequence[Span | None] | None = None
    ) -> None:
        """Runs `place` on each stored entry of `source`; of a dense one, on each nonzero."""

        def visit(at: Sequence[Value], value: Value) -> None:
            wanted = None if is_sparse(source.type) else arith.is_nonzero(self.b, value)
            self.sink.when(wanted, partial(place, at, value))

        def visit_inside(at: Sequence[Value], value: Value) -> None:
            wanted = is_inside(self.b, at, within) if within and any(within) else None
            self.sink.when(wanted, partial(visit, at, value))

        self.repeats |= staging.may_repeat(source)
        if self._on_grid:
            self._on_grid.take_from(source, visit_inside)
        else:
            self.sink.take(partial(for_each_entry_in, self.b, source, within), visit)

    def add_moved(self, source: Value, move: Callable[[Sequence[Value]], Sequence[Value]]) -> None:
        self.add(source, lambda at, value: self.sink.insert(move(at), value))

    def finish(self) -> Value:
        widens = isinstance(self.b, Legalizer) and self.b.goals.widen_sums
        if self._on_grid:
            return self._on_grid.finish(sums=self.repeats and not self._in_order, widens=widens)
        filled = self.sink.finish()
        if self.is_direct:
            return filled
        return staging.sort_into(self.b, filled, self.target, repeats=self.repeats, widens=widens)


def copy_by_entries(b: Rewriter, source: Value) -> Value:
    entries = EntryList(b, source.type, tensor.mixed_sizes(b, source), in_order=True)
    entries.add_moved(source, lambda at: at)
    return entries.finish()
