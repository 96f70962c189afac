"""The arrays that store a sparse tensor: making them from entries, and walking them.

This is the interpreter's own reading of the storage scheme. All coordinates here are of levels.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sparse_opt.formats import Encoding, FieldKind, Levels, LevelType, field_index, storage_fields
from sparse_opt.interpreter.elements import Array, Shape, array_of, dtype_of
from sparse_opt.interpreter.entries import Entries, lexicographic_order
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.level_kinds import Packed, kind_of
from sparse_opt.interpreter.memory import Memory, View
from sparse_opt.ir import Type, bit_width
from sparse_opt.ir.attributes import wrap_signed

POSITIONS, COORDINATES, VALUES = FieldKind


def unsigned(array: Array, element: Type) -> Array:
    """Positions and coordinates have no sign."""
    width = bit_width(element)
    return array.astype(np.int64) & ((1 << width) - 1 if width < 64 else -1)


def pack(memory: Memory, levels: Levels, entries: Entries) -> list[View]:
    """The arrays, in the order of `storage_fields`. Only nonunique levels take duplicates."""
    batch_rank, batch_shape = levels.batch_rank, entries.shape[: levels.batch_rank]
    rows = []
    for batch in np.ndindex(*batch_shape):
        own = (entries.coordinates[:, :batch_rank] == batch).all(axis=1)
        rows.append(_pack_row(memory, levels, entries.take(own)))
    views = []
    for number, field in enumerate(storage_fields(levels.encoding)):
        element, width = field.element(levels), max((len(row[number]) for row in rows), default=0)
        array = np.zeros((len(rows), width), dtype_of(element))
        for line, row in zip(array, rows, strict=True):
            part = (
                row[number] if field.kind is VALUES else _narrowed(row[number], element, field.kind)
            )
            line[: len(part)] = part
            if field.kind is POSITIONS and len(part):
                line[len(part) :] = part[-1]
        views.append(memory.hold(array.reshape(*batch_shape, width)))
    return views


def _narrowed(numbers: Array, element: Type, kind: FieldKind) -> Array:
    width, largest = bit_width(element), int(numbers.max(initial=0))
    if largest >> width:
        option = "posWidth" if kind is POSITIONS else "crdWidth"
        raise Fault(f"stores {largest} in {kind.value} of {width} bits; raise {option}")
    if width == 64:
        return numbers
    return array_of((wrap_signed(number, width) for number in numbers.tolist()), element)


def _sorted_levels(lvl_types: Sequence[LevelType]) -> int:
    """How many levels decide the order of entries. Under the rest, they stay as they came."""
    for level, lvl_type in enumerate(lvl_types):
        is_last = level == len(lvl_types) - 1
        if not lvl_type.ordered and (is_last or not lvl_type.unique):
            return level
    return len(lvl_types)


def keeps_order(levels: Levels, points: Array, *, strictly: bool = False) -> bool:
    """Whether the entries are in an order that the levels can store; `strictly`, each once."""
    sparse = [level for level, lvl_type in enumerate(levels.lvl_types) if lvl_type.is_sparse]
    keys = points[:, : min(_sorted_levels(levels.lvl_types), max(sparse, default=-1) + 1)]
    is_unique = strictly and all(lvl_type.unique for lvl_type in levels.lvl_types)
    if is_unique and len(np.unique(points, axis=0)) < len(points):
        return False
    return bool((keys[lexicographic_order(keys)] == keys).all())


def _pack_row(memory: Memory, levels: Levels, entries: Entries) -> list[Array]:
    lvl_types = levels.lvl_types
    entries = entries.take(lexicographic_order(entries.coordinates[:, : _sorted_levels(lvl_types)]))
    packed: dict[int, Packed] = {}
    places, count = np.zeros(len(entries.values), np.int64), 1
    for level in range(levels.batch_rank, levels.lvl_rank):
        memory.reserve([count])
        account = kind_of(levels.encoding, level, entries.shape)
        packed[level] = account.pack(entries.coordinates, places, count)
        places, count = packed[level].places, packed[level].length
    values = np.zeros(memory.reserve([count]), entries.values.dtype)
    values[places] = entries.values
    arrays = []
    for kind, first, stride in storage_fields(levels.encoding):
        if first is None or kind is POSITIONS:
            arrays.append(values if first is None else packed[first].positions)
        else:
            columns = [packed[first + n].coordinates for n in range(stride)]
            arrays.append(np.stack(columns, 1).ravel())
    return arrays


class Cursors(NamedTuple):
    """Some entries of one level."""

    batches: Array
    places: Array
    coordinates: Array
    """Of that level and those before it, a row for each entry."""

    def take(self, chosen: Array | slice) -> Cursors:
        return Cursors(*(part[chosen] for part in self))


ROOT = Cursors(np.zeros(1, np.int64), np.zeros(1, np.int64), np.zeros((1, 0), np.int64))


class Storage(NamedTuple):
    memory: Memory
    encoding: Encoding
    """Only its levels and widths count, not its map."""
    shape: Shape
    arrays: Sequence[View]

    def field(self, kind: FieldKind, level: int | None = None) -> View:
        return self.arrays[field_index(self.encoding, kind, level)]

    def array(self, kind: FieldKind, level: int | None = None) -> View:
        """The coordinates of a level come without those interleaved with them."""
        view = self.field(kind, level)
        region = self.encoding.aos_region(level) if level is not None else None
        if kind is not COORDINATES or level is None or region is None:
            return view
        stride, step = region.end - region.start, view.strides[-1]
        shape, strides = (*view.shape[:-1], view.shape[-1] // stride), view.strides[:-1]
        offset = view.offset + (level - region.start) * step
        return View(view.buffer, shape, (*strides, stride * step), offset)

    def fetch(self, kind: FieldKind, level: int | None, batches: Array, places: Array) -> Array:
        array = self.array(kind, level).read()
        length = array.shape[-1]
        if len(places) and not 0 <= places.min() <= places.max() < length:
            raise Fault(
                f"meets a malformed sparse tensor: it needs {places.max() + 1} {kind.value}, "
                f"which is out of bounds for the {length} that it has"
            )
        found: Array = array.reshape(math.prod(array.shape[:-1]), length)[batches, places]
        if kind is VALUES:
            return found
        return unsigned(
            found, self.encoding.pos_type if kind is POSITIONS else self.encoding.crd_type
        )

    def _ranges(self, level: int, parents: Cursors) -> tuple[Array, Array]:
        """Where the entries under each parent start, and how many they are."""
        kind = kind_of(self.encoding, level, self.shape)
        starts, ends = kind.ranges(
            parents.places, partial(self.fetch, POSITIONS, level, parents.batches)
        )
        if self.encoding.lvl_types[level].has_positions and (
            (ends < starts).any() or (ends > self.array(COORDINATES, level).shape[-1]).any()
        ):
            raise Fault(
                f"meets a malformed sparse tensor: the positions of level {level} "
                "descend, or are out of bounds"
            )
        return starts, ends - starts

    def descend(self, level: int, parents: Cursors) -> Cursors:
        """The entries of `level` under some entries of the level before it."""
        lvl_type, size = self.encoding.lvl_types[level], self.shape[level]
        starts, lengths = self._ranges(level, parents)
        total = self.memory.reserve([int(lengths.sum())])
        owners = np.repeat(np.arange(len(starts)), lengths)
        own = np.arange(total) - (np.cumsum(lengths) - lengths)[owners]
        batches, places = parents.batches[owners], starts[owners] + own
        if lvl_type.is_batch:
            batches, places = batches * size + own, np.zeros_like(places)
        elif lvl_type.is_sparse:
            own = self.fetch(COORDINATES, level, batches, places)
            if total and not 0 <= own.min() <= own.max() < size:
                raise Fault(
                    f"meets a malformed sparse tensor: a coordinate of level {level} "
                    f"is out of bounds for the size {size}"
                )
        return Cursors(batches, places, np.column_stack([parents.coordinates[owners], own]))

    def leaves(self) -> Cursors:
        cursors = ROOT
        for level in range(len(self.shape)):
            cursors = self.descend(level, cursors)
        return cursors

    def entries(self) -> Entries:
        batches, places, coordinates = self.leaves()
        return Entries(self.shape, coordinates, self.fetch(VALUES, None, batches, places))

    def trimmed(self) -> Storage:
        """Without the ends of the arrays that the positions do not reach."""
        arrays, cursors, count = list(self.arrays), ROOT, 1
        for level in range(len(self.shape)):
            ends = np.add(*self._ranges(level, cursors))
            slots, count = kind_of(self.encoding, level, self.shape).lengths(count, ends)
            cursors = self.descend(level, cursors)
            for number, (kind, owner, stride) in enumerate(storage_fields(self.encoding)):
                if owner == level:
                    arrays[number] = arrays[number].prefix(
                        slots if kind is POSITIONS else count * stride
                    )
        return self._replace(arrays=[*arrays[:-1], arrays[-1].prefix(count)])
