"""Threads build only packed levels. Any other tensor is made from a stand-in that has those.

| Level | In the stand-in |
|---|---|
| n:m | It is a plain tensor |
| Batch | Dense, so the batches follow each other in the arrays |
| Loose | Compressed |
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.dialects import arith, bufferization, memref
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.shaped.sizes import dynamic_dims
from sparse_opt.formats import (
    COMPRESSED,
    DENSE,
    Levels,
    LevelType,
    StorageField,
    levels_of,
    storage_fields,
)
from sparse_opt.ir import Builder, Value, element_type, index
from sparse_opt.levels import Span
from sparse_opt.storage import allocation, arrays, widths
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.bulk import arraywise
from sparse_opt.storage.bulk.supplies import stored_levels
from sparse_opt.storage.control import either
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS
from sparse_opt.storage.grid import on_grid


def for_levels(new: Levels) -> Levels:
    return levels_of(new.with_encoding(None)) if _has_groups(new) else _packed(new)


def replace(b: Builder, stand_in: Value, new: Levels, dim_sizes: Sequence[Value]) -> Value:
    """The tensor that it stands in for."""
    if stand_in.type is new.type:
        return stand_in
    sizes = allocation.level_sizes(b, new, dim_sizes)
    if _has_groups(new):
        return arraywise.in_groups(b, stand_in, new, sizes)
    result = _Unpacker(b, stand_in, new, sizes).tensor()
    bufferization.dealloc_tensor(b, stand_in)
    return result


def _has_groups(levels: Levels) -> bool:
    return any(type.is_padded for type in levels.lvl_types)


def _packed(levels: Levels) -> Levels:
    def stand_in(type: LevelType) -> LevelType:
        if type.has_positions:
            return COMPRESSED.replace(unique=type.unique, ordered=type.ordered)
        return DENSE if type.is_batch else type

    if not levels.has_encoding:
        return levels
    # All batches together may have more entries than narrow positions can count.
    width = 0 if levels.batch_rank else levels.encoding.pos_width
    types = tuple(map(stand_in, levels.lvl_types))
    return levels_of(
        levels.with_encoding(levels.encoding.replace(lvl_types=types, pos_width=width))
    )


class _Unpacker:
    """Copies each batch of a packed tensor to a row of the new arrays, as insertion leaves it."""

    def __init__(self, b: Builder, packed: Value, new: Levels, sizes: Sequence[Value]) -> None:
        self.b, self._packed, self._new, self._sizes = b, st.demap(b, packed), new, sizes
        self._batches = sizes[: new.batch_rank]
        self._levels = stored_levels(b, self._packed)

    def tensor(self) -> Value:
        b, new, most = self.b, self._new, self._most()
        fields = storage_fields(new.encoding)
        for kind, level, _ in fields:
            if kind is POSITIONS and level is not None:
                widths.check_fits(b, most[level + 1], new, kind, level)
        used = [self._length(field, most) for field in fields]
        return st.adopt(b, [*map(self._array, fields, used)], self._sizes, new.type, used)

    def _positions(self, batch: Sequence[Value], depth: int) -> Span:
        """Those that a batch has in the last of so many levels."""
        b, number = self.b, arrays.row_major(self.b, batch, self._batches)
        ends = [number, plus(b, number, 1)]
        for level in self._levels[len(batch) : depth]:
            ends = [level.offset(b, end) for end in ends]
        return Span(*ends)

    def _most(self) -> dict[int, Value]:
        """The most positions that a batch has, by depth."""
        b, rank = self.b, self._new.batch_rank
        depths, zero = range(rank, len(self._levels) + 1), arith.zero(b, index)

        def counts(batch: Sequence[Value]) -> list[Value]:
            spans = (self._positions(batch, depth) for depth in depths)
            return [arith.subi(b, end, first) for first, end in spans]

        if not rank:
            return dict(zip(depths, counts(()), strict=True))
        with on_grid(b, *self._batches, initial=[zero] * len(depths)) as batch:
            batch.reduce(counts(batch.op.induction_vars), [partial(arith.maxui, b)] * len(depths))
        return dict(zip(depths, batch.results, strict=True))

    def _length(self, field: StorageField, most: dict[int, Value]) -> Value:
        b, (kind, level, stride) = self.b, field
        if level is None:
            return most[len(self._levels)]
        if kind is COORDINATES:
            return times(b, most[level + 1], stride)
        type = self._new.lvl_types[level]
        # Without batches, loose ranges too are followed by one more slot.
        spare = type.has_offsets or not self._batches
        return plus(b, times(b, most[level], type.slots_per_parent), int(spare))

    def _array(self, field: StorageField, length: Value) -> Value:
        b, type = self.b, self._new.buffer_type(field.element(self._new))
        room = length if self._batches else arith.maxui(b, length, arith.one(b, index))
        new = memref.alloc(b, type, [[*self._batches, room][dim] for dim in dynamic_dims(type)])
        old = st.field_array(b, self._packed, field)
        with on_grid(b, *self._batches, length) as point:
            *batch, slot = point.op.induction_vars
            if field.kind is POSITIONS and field.level is not None:
                element = arith.cast(b, self._position(field.level, batch, slot), type.element)
            else:
                element = self._element(old, field, batch, slot)
            memref.store(b, element, new, [*batch, slot])
        return new

    def _element(
        self, old: Value, field: StorageField, batch: Sequence[Value], slot: Value
    ) -> Value:
        """Zeros fill up a row."""
        b, type = self.b, element_type(old.type)
        depth = len(self._levels) if field.level is None else field.level + 1
        first, end = (times(b, n, field.stride) for n in self._positions(batch, depth))
        at = arith.addi(b, first, slot)
        load = partial(memref.load, b, old, [at])
        return either(b, arith.cmpi(b, "ult", at, end), type, load, arith.zero(b, type))

    def _position(self, level: int, batch: Sequence[Value], slot: Value) -> Value:
        b, (first, end) = self.b, self._positions(batch, level)
        offset = partial(self._levels[level].offset, b)
        zero, one = arith.index_constants(b, (0, 1))

        def start_of(parent: Value) -> Value:
            own = offset(arith.minui(b, arith.addi(b, first, parent), end))
            return arith.subi(b, own, offset(first))

        if self._new.lvl_types[level].has_offsets:
            return start_of(slot)
        parent = arith.shrui(b, slot, one)
        low, high = start_of(parent), start_of(plus(b, parent, 1))
        bound = arith.select(b, arith.is_nonzero(b, arith.andi(b, slot, one)), high, low)
        return arith.select(b, arith.cmpi(b, "eq", low, high), zero, bound)
