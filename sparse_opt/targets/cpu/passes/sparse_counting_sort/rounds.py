"""Takes the entries of a tensor through the rounds of a counting sort."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, math, memref, scf
from sparse_opt.formats import Levels, levels_of
from sparse_opt.ir import DYNAMIC, Type, Value, i8, i32, index
from sparse_opt.levels import Place, Span
from sparse_opt.storage.arrays import plus
from sparse_opt.targets.cpu.passes.sparse_counting_sort.assembler import Assembler
from sparse_opt.targets.cpu.passes.sparse_counting_sort.buckets import Buckets
from sparse_opt.targets.cpu.passes.sparse_counting_sort.stored import Carried, Stored

_GROUP_BITS = 7
"""A processor keeps up with about 2 ** 7 groups that are appended to at once."""
_STRETCH = 1024


class Sorter:
    """Sorts at most so many `entries` of a `source` for an assembler."""

    def __init__(self, assembler: Assembler, source: Levels, entries: Value) -> None:
        self.assembler, self.source = assembler, source
        self.b, self.tasks, self.result = assembler.b, assembler.tasks, assembler.result
        self._room = plus(self.b, entries, 1)
        # Narrow counters fit the cache better, and the source's positions prove that they do.
        is_counted = all(type.is_sparse and type.is_packed for type in source.lvl_types[1:])
        is_narrow = is_counted and 0 < source.encoding.pos_width <= i32.width
        self._counter: Type = i32 if is_narrow else index

    def convert(self, entries: Stored, rank: int) -> Value:
        """Sorts by the first `rank` levels."""
        b, assembler = self.b, self.assembler
        adopted = dict.fromkeys(assembler.listed, self.result.crd_type)
        last = self._buckets(0, adopted if assembler.can_adopt else None)
        if rank > 1 and self.source.is_coo(unique=False) and not self.source.is_all_ordered:
            branch = scf.if_(b, self._is_shuffled(entries, rank), with_else=True)
            with branch.then():
                self._run_rounds(entries, rank, last, self._in_groups(entries, rank - 1))
            with branch.otherwise():
                last.fill(entries)
        else:
            self._run_rounds(entries, rank, last)
        tensor = assembler.build(last.stored(), last.arrays)
        memref.dealloc(b, last.counters)
        return tensor

    def _buckets(
        self, level: int, kept: dict[int, Type] | None = None, shift: Value | None = None
    ) -> Buckets:
        b, size = self.b, self.assembler.sizes[level]
        others = (n for n in range(self.result.lvl_rank) if n != level or shift)
        return Buckets(
            self.tasks,
            self.result,
            level,
            plus(b, arith.shrui(b, size, shift), 1) if shift else size,
            kept=kept or {n: self._coordinate_type(n) for n in others},
            counter=self._counter,
            room=self._room,
            shift=shift,
        )

    def _coordinate_type(self, level: int) -> Type:
        size = self.result.lvl_shape[level]
        if size != DYNAMIC and size <= 1 << i8.width:
            return i8
        return levels_of(self.result.coo_type(ordered=True)).crd_type

    def _run_rounds(
        self, entries: Stored, rank: int, last: Buckets, previous: Buckets | None = None
    ) -> None:
        for level in reversed(range(rank)):
            buckets = self._buckets(level) if level else last
            buckets.fill(previous.stored() if previous else entries)
            if previous:
                previous.free()
            previous = buckets

    def _in_groups(self, entries: Stored, level: int) -> Buckets:
        """Entries in no order go to a few groups of buckets first, to stay in the cache."""
        b, limit = self.b, arith.index_constant(self.b, _GROUP_BITS)
        bits = arith.subi(b, arith.index_constant(b, 64), math.ctlz(b, self.assembler.sizes[level]))
        groups = self._buckets(level, shift=arith.subi(b, arith.maxui(b, bits, limit), limit))
        groups.fill(entries)
        return groups

    def _is_shuffled(self, entries: Stored, rank: int) -> Value:
        """A list is often in order after all: by `rank` levels, or by those but for the first.

        Then the last round will do. Each task looks until it has seen that it is in neither order.
        """
        b, zero = self.b, self.tasks.zero

        def compare(at: Sequence[Value], _: Place, carried: Carried) -> Carried:
            whole, inner, *previous = carried
            falls = [arith.bool_constant(b, False)]
            for new, old in zip(at[rank - 1 :: -1], previous[::-1], strict=True):
                ties = arith.andi(b, arith.cmpi(b, "eq", new, old), falls[-1])
                falls.append(arith.ori(b, arith.cmpi(b, "ult", new, old), ties))
            return [arith.ori(b, whole, falls[-1]), arith.ori(b, inner, falls[-2]), *at[:rank]]

        def look(task: Value) -> Sequence[Value]:
            no, stride = arith.bool_constant(b, False), arith.index_constant(b, _STRETCH)
            span = span_of(task)
            with scf.for_(b, span.first, span.end, stride, carry=[no, no]) as loop:
                # A stretch ends with the first entry of the next.
                length = arith.select(b, arith.andi(b, *loop.carried), zero, plus(b, stride, 1))
                end = arith.minui(b, arith.addi(b, loop.index, length), entries.whole().end)
                carry = [*loop.carried, *[zero] * rank]
                loop.yield_(*entries.entries(Span(loop.index, end), carry, compare)[:2])
            return [arith.index_castui(b, has_fallen, index) for has_fallen in loop.results]

        with self.tasks.split(entries) as span_of, self.tasks.sums(look) as falls:
            return arith.andi(b, *(arith.is_nonzero(b, count) for count in falls.totals))
