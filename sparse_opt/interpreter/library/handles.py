"""The sparse tensors behind the library's pointers, in the storage that the ops have too."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from sparse_opt.formats import FieldKind, levels_of, storage_fields
from sparse_opt.interpreter.elements import Array, Shape
from sparse_opt.interpreter.entries import Entries
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.files import as_groups
from sparse_opt.interpreter.levels import COORDINATES, Storage
from sparse_opt.interpreter.memory import Buffer, View
from sparse_opt.interpreter.tensors import SparseTensor, from_entries
from sparse_opt.ir import Op, note
from sparse_opt.library.calls import Listed


class Handle:
    """Insertions change it in place."""

    def __init__(self, tensor: Any, dim_shape: Shape) -> None:
        self._tensor: SparseTensor = tensor
        self._memory, self._levels = tensor.memory, tensor.levels
        self._freed_by: Op | None = None
        self.dim_shape, self.lvl_shape = dim_shape, tensor.lvl_shape

    def check_alive(self) -> None:
        if self._freed_by is not None:
            raise Fault("uses a tensor after it was freed", note(self._freed_by.loc, "freed here"))

    @property
    def tensor(self) -> SparseTensor:
        self.check_alive()
        return self._tensor

    def free(self, op: Op) -> None:
        for array in self.tensor.finished().storage.arrays:
            array.buffer.free(op)
        self._freed_by = op

    def fill(self, entries: Listed) -> None:
        listed = Entries(entries.shape, np.stack(entries.columns, 1), entries.values)
        if self._levels.lvl_types[-1].pads_files:
            filled = from_entries(self._memory, self._levels.type, listed)
            assert isinstance(filled, SparseTensor)
            self._tensor = filled
        else:
            self._tensor = as_groups(self._memory, self._levels, listed)

    def assemble(self, arrays: Buffer) -> None:
        """They come as sparse_tensor.assemble takes them, with coordinates interleaved."""
        memory, encoding = self._memory, self._levels.encoding
        encoding = encoding.replace(
            lvl_types=tuple(t.replace(soa=False) for t in encoding.lvl_types)
        )
        pointers = View(arrays, (len(storage_fields(encoding)),)).read().tolist()
        buffers = map(memory.pointed_to, pointers)
        views = [memory.hold(View(buffer, buffer.data.shape).read()) for buffer in buffers]
        storage = Storage(memory, encoding, self.lvl_shape, views).trimmed()
        self._tensor = SparseTensor.of_storage(
            levels_of(self._levels.with_encoding(encoding)), storage
        )

    def sort(self) -> None:
        entries = self.tensor.lvl_entries().sorted()
        self._tensor = SparseTensor.of_lvl_entries(self._memory, self.tensor.levels, entries)

    def insert(self, entries: Iterable[tuple[Shape, Any]]) -> None:
        self._tensor = self.tensor.inserted((place, value.item()) for place, value in entries)

    def insert_row(self, outer: Shape, columns: list[int], row: Array) -> None:
        lasts = sorted(columns) if self._levels.lvl_types[-1].ordered else columns
        self.insert(((*outer, last), row[last]) for last in lasts)

    def finish(self) -> None:
        self.tensor.finished()

    def array(self, kind: FieldKind, level: int | None) -> View | Array:
        view = self.tensor.storage.array(kind, level)
        return view if view.strides == (1,) else view.read()

    def interleaved(self, first: int) -> Array:
        storage, levels = self.tensor.storage, range(first, len(self.lvl_shape))
        return np.stack([storage.array(COORDINATES, level).read() for level in levels], 1).ravel()
