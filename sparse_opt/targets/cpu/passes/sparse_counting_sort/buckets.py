"""Entries in buckets, by their coordinate in one level: what a round of a counting sort makes.

positions     0 2 2 5      bucket 0 has two entries, bucket 1 none, bucket 2 three
coordinates   an array for each level that is kept
values

Each task has a counter for each bucket. Those of the last task come first, after a zero, so that
they are the positions once all entries have been moved.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.formats import COMPRESSED, DENSE, SINGLETON, Levels
from sparse_opt.ir import Type, Value
from sparse_opt.levels import Span, make_level
from sparse_opt.levels.base import load_index, store_index
from sparse_opt.storage import arrays
from sparse_opt.storage.arrays import plus
from sparse_opt.targets.cpu.passes.sparse_counting_sort.moves import Key, Mover
from sparse_opt.targets.cpu.passes.sparse_counting_sort.stored import Stored
from sparse_opt.targets.cpu.passes.sparse_counting_sort.tasks import Tasks


class Buckets:
    """`size` of them, by the coordinates of a `level` of the `result`, less `shift` low bits.

    They have `room` for so many entries, and keep the coordinates of some levels in these types.
    """

    def __init__(
        self,
        tasks: Tasks,
        result: Levels,
        level: int,
        size: Value,
        *,
        kept: dict[int, Type],
        counter: Type,
        room: Value,
        shift: Value | None = None,
    ) -> None:
        b = self.b = tasks.b
        self.tasks, self.result, self.level, self.size = tasks, result, level, size
        self.shift, self.room = shift, room
        self.counters = arrays.new_array(b, counter, plus(b, arith.muli(b, tasks.count, size), 1))
        self.lists = {n: arrays.new_array(b, type, room) for n, type in kept.items()}
        self.values = arrays.new_array(b, result.element, room)

    @property
    def arrays(self) -> list[Value]:
        return [*self.lists.values(), self.values]

    def free(self) -> None:
        for array in (self.counters, *self.arrays):
            memref.dealloc(self.b, array)

    def stored(self) -> Stored:
        first, *others = self.lists.values()
        levels = [
            make_level(DENSE, self.size),
            make_level(COMPRESSED.replace(unique=False), self.size, [self.counters, first]),
            *(make_level(SINGLETON.replace(unique=False), self.size, [a]) for a in others),
        ]
        numbers = {level: number for number, level in enumerate(self.lists, 1)}
        holders = [numbers.get(level, 0) for level in range(self.result.lvl_rank)]
        return Stored(
            self.b, levels, self.values, self.result, lambda at: [at[n] for n in holders], holders
        )

    def fill(self, source: Stored) -> None:
        b, tasks = self.b, self.tasks
        store_index(b, tasks.zero, self.counters, tasks.zero)
        with tasks.split(source) as span_of:
            with tasks.each() as task:
                self._mover(source, span_of(task), task).tally()
            self._counts_to_starts()
            with tasks.each() as task:
                self._mover(source, span_of(task), task).move()

    def _mover(self, source: Stored, span: Span, task: Value) -> Mover:
        own = memref.subview(self.b, self.counters, [self._first_counter(task)], [self.size], [1])
        key = Key(self.level, self.shift)
        return Mover(source, span, self.room, key, own, self.lists, self.values, self.tasks.target)

    def _first_counter(self, task: Value) -> Value:
        b = self.b
        later_tasks = arith.subi(b, self.tasks.count, plus(b, task, 1))
        return plus(b, arith.muli(b, later_tasks, self.size), 1)

    def _counts_to_starts(self) -> None:
        """Each task does so for a share of the buckets, once it knows how many entries precede."""
        b, tasks = self.b, self.tasks

        def total(task: Value) -> Sequence[Value]:
            share = tasks.share(task, self.size)
            with scf.for_(b, tasks.zero, tasks.count, carry=[tasks.zero]) as owner:
                first = self._first_counter(owner.index)
                with scf.for_(b, *share, carry=owner.carried) as bucket:
                    count = load_index(b, self.counters, [arith.addi(b, first, bucket.index)])
                    bucket.yield_(arith.addi(b, bucket.carried[0], count))
                owner.yield_(*bucket.results)
            return owner.results

        if tasks.is_single:
            self._scan(Span(tasks.zero, self.size), tasks.zero)
            return
        with tasks.sums(total) as sums, tasks.each() as task:
            self._scan(tasks.share(task, self.size), *sums.before(task))

    def _scan(self, buckets: Span, start: Value) -> None:
        b, tasks = self.b, self.tasks
        with scf.for_(b, *buckets, carry=[start]) as bucket:
            with scf.for_(b, tasks.zero, tasks.count, carry=bucket.carried) as owner:
                place = arith.addi(b, self._first_counter(owner.index), bucket.index)
                count = load_index(b, self.counters, [place])
                store_index(b, owner.carried[0], self.counters, place)
                owner.yield_(arith.addi(b, owner.carried[0], count))
            bucket.yield_(*owner.results)
