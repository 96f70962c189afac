"""The sparse tensors of the runtime library, as --sparse-tensor-conversion calls for them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparse_opt.formats import Encoding, Levels, levels_of, storage_fields
from sparse_opt.formats.runner.codes import WIDTH_CODES, Action, decode_level_type, decode_map
from sparse_opt.interpreter.elements import Shape
from sparse_opt.interpreter.entries import Entries, apply_map
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.levels import COORDINATES, POSITIONS, VALUES, Storage
from sparse_opt.interpreter.library.files import VALUE_TYPES, as_groups
from sparse_opt.interpreter.library.table import Call, supplies
from sparse_opt.interpreter.memory import Buffer, Memory, View
from sparse_opt.interpreter.ops.shaped import size_at
from sparse_opt.interpreter.ops.sparse_tensor.arrays import compress
from sparse_opt.interpreter.tensors import SparseTensor, from_entries
from sparse_opt.ir import DYNAMIC, Op, TensorType, note


class Handle:
    """What a pointer to a tensor points to. Insertions change it in place."""

    def __init__(self, tensor: Any, dim_shape: Shape) -> None:
        self._tensor: SparseTensor = tensor
        self.dim_shape = dim_shape
        self.freed_by: Op | None = None

    @property
    def tensor(self) -> SparseTensor:
        if self.freed_by is not None:
            raise Fault("uses a tensor after it was freed", note(self.freed_by.loc, "freed here"))
        return self._tensor

    @tensor.setter
    def tensor(self, changed: SparseTensor) -> None:
        self._tensor = changed


def _levels(lvl_codes: Sequence[int], pos_code: int, crd_code: int, value_code: int) -> Levels:
    encoding = Encoding.of(list(map(decode_level_type, lvl_codes)))
    encoding = encoding.replace(pos_width=WIDTH_CODES[pos_code], crd_width=WIDTH_CODES[crd_code])
    return levels_of(TensorType((DYNAMIC,) * len(lvl_codes), VALUE_TYPES[value_code - 1], encoding))


def _assembled(memory: Memory, levels: Levels, shape: Shape, table: Buffer) -> SparseTensor:
    """The arrays come as sparse_tensor.assemble takes them, with coordinates interleaved."""
    lvl_types = tuple(lvl_type.replace(soa=False) for lvl_type in levels.lvl_types)
    levels = levels_of(levels.with_encoding(levels.encoding.replace(lvl_types=lvl_types)))
    pointers = View(table, (len(storage_fields(levels.encoding)),)).read().tolist()
    buffers = map(memory.pointed_to, pointers)
    arrays = [memory.hold(View(buffer, buffer.data.shape).read()) for buffer in buffers]
    return SparseTensor.of_storage(
        levels, Storage(memory, levels.encoding, shape, arrays).trimmed()
    )


@supplies("newSparseTensor")
def _new(call: Call, *arguments: Any) -> Handle:
    dim_shape, shape, lvl_codes, to_lvl, _ = (tuple(v.read().tolist()) for v in arguments[:5])
    *codes, action, source = arguments[5:]
    memory, levels = call.machine.memory, _levels(lvl_codes, *codes)
    if action == Action.EMPTY:
        return Handle(SparseTensor.empty(memory, levels, shape), dim_shape)
    if action == Action.ASSEMBLE:
        return Handle(_assembled(memory, levels, shape, source), dim_shape)
    if action == Action.READ:
        points = apply_map(decode_map(len(dim_shape), to_lvl), source.entries.coordinates)
        entries = Entries(shape, points, source.entries.values)
        if not levels.lvl_types[-1].pads_files:
            return Handle(as_groups(memory, levels, entries), dim_shape)
        return Handle(from_entries(memory, levels.type, entries), dim_shape)
    if action != Action.SORT:
        raise Unsupported(f"asks newSparseTensor for the unknown action {action}")
    source.tensor = SparseTensor.of_lvl_entries(
        memory, levels, source.tensor.lvl_entries().sorted()
    )
    return source  # type: ignore[no-any-return]


@supplies("delSparseTensor")
def _delete(call: Call, handle: Handle) -> None:
    for array in handle.tensor.finished().storage.arrays:
        array.buffer.free(call.declaration)
    handle.freed_by = call.declaration


@supplies("sparseLvlSize")
def _lvl_size(call: Call, handle: Handle, level: int) -> int:
    return size_at(handle.tensor.lvl_shape, level)


@supplies("sparseDimSize")
def _dim_size(call: Call, handle: Handle, dim: int) -> int:
    return size_at(handle.dim_shape, dim)


@supplies(r"sparseValues\w+")
def _values(call: Call, handle: Handle) -> View:
    return handle.tensor.storage.array(VALUES)


@supplies(r"sparsePositions\d+")
def _positions(call: Call, handle: Handle, level: int) -> View:
    return handle.tensor.storage.array(POSITIONS, level)


@supplies(r"sparseCoordinates\d+")
def _coordinates(call: Call, handle: Handle, level: int) -> View:
    view = handle.tensor.storage.array(COORDINATES, level)
    return view if view.strides == (1,) else call.machine.memory.hold(view.read())


@supplies(r"sparseCoordinatesBuffer\d+")
def _interleaved(call: Call, handle: Handle, first: int) -> View:
    storage = handle.tensor.storage
    levels = range(first, len(storage.shape))
    columns = [storage.array(COORDINATES, level).read() for level in levels]
    return call.machine.memory.hold(np.stack(columns, 1).ravel())


@supplies(r"lexInsert\w+")
def _insert(call: Call, handle: Handle, at: View, cell: View) -> None:
    handle.tensor = handle.tensor.inserted([(tuple(at.read().tolist()), cell.load())])


@supplies(r"expInsert\w+")
def _insert_row(call: Call, handle: Handle, at: View, *workspace: Any) -> None:
    outer = at.prefix(at.shape[0] - 1).read().tolist()
    values, filled, added, count = workspace
    handle.tensor = compress(values, filled, added, count, handle.tensor, *outer)


@supplies("endLexInsert")
def _finish(call: Call, handle: Handle) -> None:
    handle.tensor.finished()
