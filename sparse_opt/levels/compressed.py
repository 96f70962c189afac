"""A compressed level lists the coordinates of all parents in a row, and where each list starts.

parent         0     1  2
positions      0     2  2        5
coordinates    1  4     0  2  3
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.formats import FieldKind
from sparse_opt.ir import Builder, Value, i1, index
from sparse_opt.levels.base import Place, Span, SparseLevel, load_index, store_index, successor
from sparse_opt.levels.stored import LevelStorage

POSITIONS, COORDINATES, _ = FieldKind


class CompressedLevel(SparseLevel):
    def _entries(self, b: Builder, parent: Place) -> tuple[Value, Value]:
        return self._load_range(b, parent, parent.position_or_zero(b))

    def offset(self, b: Builder, parent: Value) -> Value:
        return load_index(b, self.buffers[0], [parent])

    def start(self, b: Builder) -> None:
        zero = arith.index_constant(b, 0)
        store_index(b, zero, self.buffers[0], zero)

    def close(self, b: Builder, parents: Span, end: Value) -> None:
        with scf.for_(b, *parents) as parent:
            store_index(b, end, self.buffers[0], successor(b, parent.index))

    def copy_segments(
        self, b: Builder, source: SparseLevel, parents: Span, to: Value, shift: Value
    ) -> None:
        distance = arith.subi(b, to, parents.first)
        with scf.for_(b, *parents) as parent:
            following = successor(b, parent.index)
            end = arith.addi(b, source.offset(b, following), shift)
            store_index(b, end, self.buffers[0], arith.addi(b, following, distance))


class CompressedStorage(LevelStorage):
    """Until `finish`, the positions of a parent without entries are zero:

    inserting (0, 1) (0, 3) (3, 2) into a CSR of 5 rows    positions  0 2 0 2 3 0
    after `finish`                                         positions  0 2 2 2 3 3
    """

    def _slots(self, parents: Value) -> Value:
        """How many positions come before those of the next parent."""
        return parents

    def allocate(self, parents: Value, known_size: int | None) -> Value | None:
        zero = arith.zero(self.b, self.tensor.levels.pos_type)
        self.tensor.push_back(POSITIONS, self.level, zero, self._slots(parents))
        return None

    def insert(self, parent: Value, coordinates: Sequence[Value]) -> Value:
        """The entry is the last one, if that matches, or else a new one."""
        b, tensor, level, levels = self.b, self.tensor, self.level, self.tensor.levels
        # The singletons of a COO region that has levels under it are found or appended as one.
        end = levels.region_end(level)
        together = range(level, end if end < levels.lvl_rank else level + 1)
        lo_slot, one = self._slots(parent), arith.index_constant(b, 1)
        hi_slot, positions = arith.addi(b, lo_slot, one), tensor.array(POSITIONS, level)
        lo, hi = (memref.load(b, positions, [slot]) for slot in (lo_slot, hi_slot))
        count, width = tensor.used(COORDINATES, level), tensor.field(COORDINATES, level).stride
        stride = arith.index_constant(b, width) if width > 1 else None
        if stride:
            count = arith.divui(b, count, stride)
        last = arith.subi(b, tensor.to_index(hi, POSITIONS, level), one)

        started = scf.if_(b, arith.cmpi(b, "ult", lo, hi), [i1])
        with started.then():
            row = arith.muli(b, last, stride) if stride else last
            started.yield_(self._matches(together, row, coordinates))
        with started.otherwise():
            if level > 0:
                tensor.store(count, POSITIONS, level, [lo_slot])
            started.yield_(arith.bool_constant(b, False))
        # A second entry above a dense level would store all coordinates under it twice.
        is_filled = any(below.is_dense for below in levels.lvl_types[end:])
        unique = is_filled or levels.lvl_types[together[-1]].unique
        present = started.results[0] if unique else arith.bool_constant(b, False)
        if unique and together.stop < end:
            is_new = arith.xori(b, present, arith.bool_constant(b, True))
            tensor.require(is_new, f"level {level} needs 'nonunique' for the singletons under it")

        found = scf.if_(b, present, [*tensor.types, index])
        with found.then():
            found.yield_(*tensor.parts, last)
        with found.otherwise():
            grown = arith.addi(b, count, one)
            tensor.check_fits(grown, POSITIONS, level)
            tensor.store(grown, POSITIONS, level, [hi_slot])
            for member in together:
                tensor.append_coordinate(member, coordinates[member])
            if together.stop < levels.lvl_rank:
                tensor.open_entry(together.stop, levels.lvl_shape)
            found.yield_(*tensor.parts, count)
        *tensor.parts, position = found.results
        return position

    def _matches(self, together: range, row: Value, coordinates: Sequence[Value]) -> Value:
        """Whether the entry whose coordinates start at `row` has those of the new one."""
        b, tensor, tests = self.b, self.tensor, []
        for column, level in enumerate(together):
            interleaved = column and tensor.field(COORDINATES, level).stride > 1
            at = arith.addi(b, row, arith.index_constant(b, column)) if interleaved else row
            stored = memref.load(b, tensor.array(COORDINATES, level), [at])
            stored = tensor.to_index(stored, COORDINATES, level)
            tests.append(arith.cmpi(b, "eq", stored, coordinates[level]))
        return reduce(partial(arith.andi, b), tests)

    def finish(self) -> None:
        """Gives each parent without entries an empty range where the one before it ends."""
        if self.level == 0:
            return
        b, tensor, type = self.b, self.tensor, self.tensor.levels.pos_type
        positions, size = tensor.array(POSITIONS, self.level), tensor.used(POSITIONS, self.level)
        zero, one = arith.index_constant(b, 0), arith.index_constant(b, 1)
        with scf.for_(b, one, size, carry=[memref.load(b, positions, [zero])]) as loop:
            (previous,) = loop.carried
            stored = memref.load(b, positions, [loop.index])
            gap = scf.if_(b, arith.cmpi(b, "eq", stored, arith.zero(b, type)), [type])
            with gap.then():
                memref.store(b, previous, positions, [loop.index])
                gap.yield_(previous)
            with gap.otherwise():
                gap.yield_(stored)
            loop.yield_(*gap.results)

    def measure(self, parents: Value, size: Value, batch: Sequence[Value], one: Value) -> Value:
        self.tensor.set_used(POSITIONS, self.level, arith.addi(self.b, parents, one))
        return load_index(self.b, self.tensor.array(POSITIONS, self.level), [*batch, parents])


LEVEL, STORAGE = CompressedLevel, CompressedStorage
