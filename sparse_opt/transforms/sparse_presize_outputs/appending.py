"""Appends entries, which come in the order of the levels, to arrays that have room for them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import takewhile

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, StorageField, field_index, storage_fields
from sparse_opt.ir import Builder, Type, Value, element_type, index
from sparse_opt.storage import arrays, widths
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS

_PREFETCH_DISTANCE = 192
_MOST_WASTE = 4
"""Finished arrays move to smaller ones if they have room for this many times their entries."""


def dense_rank(levels: Levels) -> int:
    return len(list(takewhile(lambda lvl_type: lvl_type.is_dense, levels.lvl_types)))


def _list_start(levels: Levels) -> int:
    """The first of the levels that get a coordinate from every entry."""
    return max(n for n, lvl_type in enumerate(levels.lvl_types) if not lvl_type.is_singleton)


def supports(levels: Levels) -> bool:
    """Dense levels, then compressed ones, the last of which may start a list of coordinates."""
    *upper, last = levels.lvl_types[dense_rank(levels) : _list_start(levels) + 1] or [None]
    is_tree = all(lvl_type and lvl_type.is_compressed and lvl_type.unique for lvl_type in upper)
    return is_tree and last is not None and last.is_compressed


class Appender:
    """The arrays of a tensor that is being filled. Its methods build with `b`, and change `state`.

    All arrays but the first positions have room for `capacity` entries. Until `finish`, those
    positions are zero after a parent without entries.
    """

    def __init__(self, b: Builder, levels: Levels, sizes: Sequence[Value], capacity: Value) -> None:
        self.b = b
        self.levels = levels
        self.sizes = sizes
        self._dense_rank, self.parent_rank = dense_rank(levels), _list_start(levels)
        self._fields = storage_fields(levels.encoding)[1:]
        one = arith.index_constant(b, 1)
        self._parents = reduce(partial(arith.muli, b), sizes[: self._dense_rank], one)
        self._first_positions = arrays.zeros(b, levels.pos_type, plus(b, self._parents, 1))
        self._capacity = arith.maxui(b, capacity, one)
        self._arrays = self._allocate(self._capacity)
        zero = arith.index_constant(b, 0)
        for field, array in zip(self._fields, self._arrays, strict=True):
            if field.kind is POSITIONS:
                arrays.store_index(b, zero, array, zero)
        upper = self.parent_rank - self._dense_rank
        self._counts = [zero] * (upper + 1)
        # The dense parent and the upper coordinates of the latest entry.
        self._latest = [arith.index_constant(b, -1)] * (upper + 1 if upper else 0)

    @property
    def state(self) -> list[Value]:
        """What loops and branches must carry."""
        return [self._capacity, *self._arrays, *self._counts, *self._latest]

    @state.setter
    def state(self, values: Sequence[Value]) -> None:
        rest = iter(values)
        self._capacity = next(rest)
        for group in (self._arrays, self._counts, self._latest):
            group[:] = [next(rest) for _ in group]

    @property
    def count(self) -> Value:
        """Where the next entry goes."""
        return self._counts[-1]

    @count.setter
    def count(self, value: Value) -> None:
        self._counts[-1] = value

    def _length(self, field: StorageField, entries: Value) -> Value:
        if field.kind is POSITIONS:
            return plus(self.b, entries, 1)
        return times(self.b, entries, field.stride)

    def _allocate(self, entries: Value) -> list[Value]:
        return [
            arrays.new_array(self.b, field.element(self.levels), self._length(field, entries))
            for field in self._fields
        ]

    def reserve(self, more: Value) -> None:
        """Makes room for `more` entries, at least doubling the arrays if they are too small."""
        b, kept = self.b, [self._capacity, *self._arrays]
        needed = arith.addi(b, self.count, more)
        full = scf.if_(b, arith.cmpi(b, "ugt", needed, self._capacity), [v.type for v in kept])
        with full.then():
            grown = arith.maxui(b, needed, times(b, self._capacity, 2))
            pairs = zip(self._fields, self._arrays, strict=True)
            full.yield_(grown, *(memref.realloc(b, a, self._length(f, grown)) for f, a in pairs))
        with full.otherwise():
            full.yield_(*kept)
        self._capacity, *self._arrays = full.results

    def append(self, coordinates: Sequence[Value], value: Value) -> None:
        """Stores an entry, which `record_parents` must follow before one with another parent."""
        b = self.b
        for level in range(self.parent_rank, self.levels.lvl_rank):
            self._store_coordinate(level, self.count, coordinates[level])
        memref.store(b, value, self._arrays[-1], [self.count])
        self.count = plus(b, self.count, 1)

    def prefetch(self) -> None:
        """Asks for the memory that later entries go to, which a store would have to wait for."""
        ahead = plus(self.b, self.count, _PREFETCH_DISTANCE)
        for field, array in zip(self._fields[-2:], self._arrays[-2:], strict=True):
            memref.prefetch(self.b, array, [self._length(field, ahead)], write=True)

    def record_parents(self, coordinates: Sequence[Value]) -> None:
        """Hangs the latest entries under the `parent_rank` first of `coordinates`."""
        self._end_range(self.parent_rank, self._open_parents(coordinates), self.count)

    def record_parents_since(self, start: Value, coordinates: Sequence[Value]) -> None:
        """Likewise, if there are entries after the first `start`."""
        b, unchanged = self.b, self.state
        branch = scf.if_(b, arith.cmpi(b, "ne", self.count, start), [v.type for v in unchanged])
        with branch.then():
            self.record_parents(coordinates)
            branch.yield_(*self.state)
        with branch.otherwise():
            branch.yield_(*unchanged)
        self.state = branch.results

    def _open_parents(self, coordinates: Sequence[Value]) -> Value:
        """The position of the entry's parent. Storing an upper entry again spares a branch."""
        b, dense = self.b, self._dense_rank
        parent = coordinates[0] if dense else arith.index_constant(b, 0)
        for level in range(1, dense):
            parent = arith.addi(b, arith.muli(b, parent, self.sizes[level]), coordinates[level])
        if not self._latest:
            return parent
        keys = [parent, *coordinates[dense : self.parent_rank]]
        is_new, *differ = (arith.cmpi(b, "ne", *p) for p in zip(keys, self._latest, strict=True))
        self._latest = keys
        for n, level in enumerate(range(dense, self.parent_rank)):
            is_new = arith.ori(b, is_new, differ[n])
            self._counts[n] = arith.addi(b, self._counts[n], arith.index_castui(b, is_new, index))
            self._end_range(level, parent, self._counts[n])
            parent = plus(b, self._counts[n], -1)
            self._store_coordinate(level, parent, coordinates[level])
        return parent

    def _store_coordinate(self, level: int, position: Value, coordinate: Value) -> None:
        b, slot = self.b, field_index(self.levels.encoding, COORDINATES, level) - 1
        _, first, stride = self._fields[slot]
        assert first is not None
        widths.check_fits(b, coordinate, self.levels, COORDINATES, level)
        at = plus(b, times(b, position, stride), level - first)
        arrays.store_index(b, coordinate, self._arrays[slot], at)

    def _end_range(self, level: int, parent: Value, end: Value) -> None:
        slot = field_index(self.levels.encoding, POSITIONS, level)
        positions = [self._first_positions, *self._arrays][slot]
        arrays.store_index(self.b, end, positions, plus(self.b, parent, 1))

    def finish(self, type: Type, *, may_be_roomy: bool) -> Value:
        """The tensor, of a `type` with these levels."""
        b = self.b
        for level, count in enumerate(self._counts, self._dense_rank):
            widths.check_fits(b, count, self.levels, POSITIONS, level)
        if self._dense_rank:
            self._close_gaps()
        if may_be_roomy:
            self._trim()
        return st.adopt(b, [self._first_positions, *self._arrays], self.sizes, type)

    def _close_gaps(self) -> None:
        b, positions = self.b, self._first_positions
        start = arith.zero(b, element_type(positions.type))
        with scf.for_(b, arith.index_constant(b, 0), self._parents, carry=[start]) as loop:
            slot = [plus(b, loop.index, 1)]
            end = arith.maxui(b, loop.carried[0], memref.load(b, positions, slot))
            memref.store(b, end, positions, slot)
            loop.yield_(end)

    def _trim(self) -> None:
        b, room = self.b, plus(self.b, self.count, 1)
        is_roomy = arith.cmpi(b, "ult", times(b, room, _MOST_WASTE), self._capacity)
        branch = scf.if_(b, is_roomy, [array.type for array in self._arrays])
        with branch.then():
            smaller = self._allocate(room)
            for field, old, new in zip(self._fields, self._arrays, smaller, strict=True):
                used = self._length(field, self._entries_in(field))
                memref.copy(b, arrays.prefix(b, old, used), arrays.prefix(b, new, used))
            branch.yield_(*smaller)
        with branch.otherwise():
            branch.yield_(*self._arrays)
        self._arrays = list(branch.results)

    def _entries_in(self, field: StorageField) -> Value:
        """For positions, the entries of the level above."""
        if field.level is None:
            return self.count
        level = field.level - 1 if field.kind is POSITIONS else field.level
        return self._counts[min(level, self.parent_rank) - self._dense_rank]
