"""The values of tensor types: a `SparseTensor` if the type has an encoding, else a `View`.

No op changes a tensor, but a program can, through the buffers that alias it.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sparse_opt.formats import Levels, is_sparse, levels_of
from sparse_opt.interpreter.elements import Array, Shape, array_of, cast_array, dtype_of
from sparse_opt.interpreter.entries import Entries, apply_map, points_of
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.levels import Cursors, Storage, keeps_order, pack
from sparse_opt.interpreter.memory import Memory, View, check_subscripts, spell_shape
from sparse_opt.ir import DYNAMIC, ShapedType, Type, element_type


class Window(NamedTuple):
    """What a slice shows of its storage, for each level."""

    offsets: Shape
    strides: Shape


class _Insertions(NamedTuple):
    """The first `length` of a log that later versions of the tensor go on appending to."""

    before: Entries
    log: list[tuple[Shape, Any]]
    length: int


class SparseTensor:
    def __init__(
        self,
        memory: Memory,
        levels: Levels,
        lvl_shape: Shape,
        contents: Storage | _Insertions,
        window: Window | None = None,
    ) -> None:
        self.memory = memory
        self.levels = levels
        self.lvl_shape = lvl_shape
        self.window = window
        self._contents = contents

    @staticmethod
    def of_storage(levels: Levels, storage: Storage) -> SparseTensor:
        return SparseTensor(storage.memory, levels, storage.shape, storage)

    @staticmethod
    def of_lvl_entries(memory: Memory, levels: Levels, entries: Entries) -> SparseTensor:
        storage = Storage(memory, levels.encoding, entries.shape, pack(memory, levels, entries))
        return SparseTensor.of_storage(levels, storage)

    @staticmethod
    def empty(memory: Memory, levels: Levels, lvl_shape: Shape) -> SparseTensor:
        nothing = Entries.of_dict(lvl_shape, {}, levels.element)
        return SparseTensor(memory, levels, lvl_shape, _Insertions(nothing, [], 0))

    @cached_property
    def shape(self) -> Shape:
        return self.levels.encoding.dim_shape(self.lvl_shape)

    @property
    def storage(self) -> Storage:
        if isinstance(self._contents, Storage):
            return self._contents
        if self._contents.length and not self.levels.is_all_dense:
            self.memory.leave_open("it uses a tensor between its insertions and their load")
        return self.finished().storage

    def _inserted_entries(self, insertions: _Insertions) -> Entries:
        log, element = insertions.log[: insertions.length], self.levels.element
        points = points_of([point for point, _ in log], len(self.lvl_shape))
        values = array_of((value for _, value in log), element)
        entries = insertions.before.joined(Entries(self.lvl_shape, points, values))
        appends = not len(insertions.before.values) and keeps_order(self.levels, points)
        if log and not (appends or self.levels.is_all_dense):
            self.memory.leave_open("it inserts out of order, or into a tensor that is not empty")
        if all(lvl_type.unique for lvl_type in self.levels.lvl_types):
            return Entries.of_dict(self.lvl_shape, entries.to_dict(lambda _, new: new), element)
        return entries

    def inserted(self, items: Iterable[tuple[Shape, Any]]) -> SparseTensor:
        """With more entries, given by the coordinates of levels."""
        old = self._contents
        if not isinstance(old, _Insertions):
            old = _Insertions(self.lvl_entries(), [], 0)
        log = old.log if len(old.log) == old.length else old.log[: old.length]
        for point, value in items:
            check_subscripts(point, self.lvl_shape)
            log.append((point, value))
        contents = _Insertions(old.before, log, len(log))
        return SparseTensor(self.memory, self.levels, self.lvl_shape, contents)

    def loaded(self) -> SparseTensor:
        """At the end of insertions that were made in place, and so had to come in order."""
        if isinstance(self._contents, _Insertions) and not self.levels.is_all_dense:
            log = self._contents.log[: self._contents.length]
            points = points_of([point for point, _ in log], len(self.lvl_shape))
            if not keeps_order(self.levels, points, strictly=self.levels.lvl_types[-1].is_sparse):
                raise Fault(
                    "has entries that were inserted twice, or not in the order of the levels"
                )
        return self.finished()

    def finished(self) -> SparseTensor:
        """With its insertions packed, so that all its aliases share one storage."""
        if isinstance(self._contents, _Insertions):
            entries = self._inserted_entries(self._contents)
            self._contents = SparseTensor.of_lvl_entries(self.memory, self.levels, entries).storage
        return self

    def retyped(self, levels: Levels) -> SparseTensor:
        """The same storage under another map."""
        # Packing at each insertion would take quadratic time, and no alias exists before it.
        return SparseTensor(self.memory, levels, self.lvl_shape, self._contents, self.window)

    def sliced(self, levels: Levels, offsets: Shape, sizes: Shape, strides: Shape) -> SparseTensor:
        """A slice that shares the storage. The numbers are for dimensions."""
        offsets, sizes, strides = map(levels.dim_to_lvl.evaluate, (offsets, sizes, strides))
        if self.window:
            offsets = tuple((np.multiply(offsets, self.window[1]) + self.window[0]).tolist())
            strides = tuple(np.multiply(strides, self.window.strides).tolist())
        return SparseTensor(self.memory, levels, sizes, self.storage, Window(offsets, strides))

    def descend(self, level: int, parents: Cursors) -> Cursors:
        """As for `Storage`, but a slice hides some entries and renumbers the others."""
        cursors = self.storage.descend(level, parents)
        if self.window is None:
            return cursors
        own = cursors.coordinates[:, -1]
        own[:], rest = np.divmod(own - self.window.offsets[level], self.window.strides[level])
        return cursors.take((rest == 0) & (own >= 0) & (own < self.lvl_shape[level]))

    def count(self) -> int:
        """The length of the values, which is the number of entries unless some are skipped."""
        values = self.storage.arrays[-1]
        values.buffer.check_alive()
        return values.shape[-1]

    def lvl_entries(self) -> Entries:
        entries = self.storage.entries()
        if self.window is None:
            return entries
        return entries_in_box(entries, self.window.offsets, self.lvl_shape, self.window.strides)

    def entries(self) -> Entries:
        """In the order of storage."""
        _, points, values = self.lvl_entries()
        return Entries(self.shape, apply_map(self.levels.lvl_to_dim, points), values)


Tensor: TypeAlias = View | SparseTensor


def entries_in_box(entries: Entries, offsets: Shape, sizes: Shape, strides: Shape) -> Entries:
    points, rest = np.divmod(entries.coordinates - np.array(offsets), np.array(strides))
    inside = ((rest == 0) & (points >= 0) & (points < np.array(sizes))).all(axis=1)
    return Entries(sizes, points[inside], entries.values[inside])


def check_shape(shape: Shape, type: Type) -> None:
    """Holds a value to the sizes that its type promises."""
    if isinstance(type, ShapedType) and (
        type.rank != len(shape)
        or any(
            wanted not in (size, DYNAMIC) for size, wanted in zip(shape, type.shape, strict=True)
        )
    ):
        raise Fault(f"has the shape {spell_shape(shape)} where it needs {type}")


def lvl_shape_of(levels: Levels, shape: Shape) -> Shape:
    encoding = levels.encoding
    if encoding.lvl_to_dim is None:
        raise Unsupported("has an encoding with symbols, to which nothing gives values")
    if any(size < 0 for size in shape):
        raise Fault(f"allocates the negative size {spell_shape(shape)}")
    lvl_shape = encoding.lvl_shape(shape)
    if encoding.dim_shape(lvl_shape) != shape:
        raise Fault(f"needs whole blocks, but has the shape {spell_shape(shape)}")
    return lvl_shape


def uninitialized(memory: Memory, type: Type, shape: Shape) -> Tensor:
    """A sparse tensor starts empty."""
    if is_sparse(type):
        return SparseTensor.empty(memory, levels_of(type), lvl_shape_of(levels_of(type), shape))
    return memory.allocate(shape, element_type(type))


def from_entries(memory: Memory, type: Type, entries: Entries) -> Tensor:
    """Duplicates are summed."""
    element, shape = element_type(type), entries.shape
    check_shape(shape, type)
    entries = entries._replace(values=cast_array(entries.values, element))
    entries = Entries.of_dict(shape, entries.sums(element), element)
    if not is_sparse(type):
        array = np.zeros(memory.reserve(shape), dtype_of(element)).reshape(shape)
        if len(entries.values):
            array[tuple(entries.coordinates.T)] = entries.values if shape else entries.values[0]
        return memory.hold(array)
    levels = levels_of(type)
    lvl_shape = lvl_shape_of(levels, shape)
    if levels.lvl_types[-1].is_padded:
        entries = entries.nonzeros()
    points = apply_map(levels.dim_to_lvl, entries.coordinates)
    return SparseTensor.of_lvl_entries(memory, levels, Entries(lvl_shape, points, entries.values))


def from_array(memory: Memory, type: Type, array: Array) -> Tensor:
    """A sparse tensor stores the nonzeros."""
    if is_sparse(type):
        return from_entries(memory, type, Entries.of_nonzeros(array))
    check_shape(array.shape, type)
    return memory.hold(array)


def entries_of(tensor: Tensor) -> Entries:
    """Of a plain tensor, the nonzeros."""
    return Entries.of_nonzeros(tensor.read()) if isinstance(tensor, View) else tensor.entries()


def elements_of(tensor: Tensor) -> Array:
    """All elements, which must not be changed."""
    if isinstance(tensor, View):
        return tensor.read()
    plain = from_entries(tensor.memory, tensor.levels.with_encoding(None), tensor.entries())
    return elements_of(plain)


def converted(memory: Memory, tensor: Tensor, type: Type) -> Tensor:
    """A copy with another encoding or element type."""
    if isinstance(tensor, View) and not is_sparse(type):
        return from_array(memory, type, cast_array(tensor.read(), element_type(type)))
    return from_entries(memory, type, entries_of(tensor))


def copied(memory: Memory, tensor: Tensor) -> Tensor:
    if isinstance(tensor, View):
        return memory.hold(tensor.read())
    storage = tensor.storage._replace(arrays=[memory.hold(a.read()) for a in tensor.storage.arrays])
    return SparseTensor(memory, tensor.levels, tensor.lvl_shape, storage, tensor.window)


def whole_slice(tensor: Tensor) -> Tensor:
    """For a slice type, a slice with the offsets and strides that it fixes, of a larger tensor."""
    if isinstance(tensor, View) or not tensor.levels.encoding.is_slice:
        return tensor
    levels, (shape, points, values) = tensor.levels, tensor.lvl_entries()
    parts = list(map(levels.encoding.lvl_slice, range(levels.lvl_rank)))
    offsets = tuple(0 if part.offset == DYNAMIC else part.offset for part in parts)
    strides = tuple(1 if part.stride == DYNAMIC else part.stride for part in parts)
    larger = tuple((np.multiply(shape, strides) + offsets).tolist())
    spread = Entries(larger, points * strides + offsets, values)
    storage = SparseTensor.of_lvl_entries(tensor.memory, levels, spread).storage
    return SparseTensor(tensor.memory, levels, shape, storage, Window(offsets, strides))
