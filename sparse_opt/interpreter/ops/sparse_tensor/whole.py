"""Ops that make, convert, read and write whole sparse tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, levels_of, storage_fields
from sparse_opt.interpreter.elements import listed_entries
from sparse_opt.interpreter.entries import Entries
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.levels import POSITIONS, ROOT, Storage
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.memory import Memory, View
from sparse_opt.interpreter.ops.shaped import size_at
from sparse_opt.interpreter.ops.tensor import concatenated
from sparse_opt.interpreter.printing import tensor_text
from sparse_opt.interpreter.tensors import (
    SparseTensor,
    Tensor,
    check_shape,
    converted,
    copied,
    from_entries,
    lvl_shape_of,
)
from sparse_opt.ir import SparseElementsAttr, TensorType, Type, Value


def listed_constant(value: Value) -> Entries | None:
    """The entries of a `sparse<...>` constant, whose listed zeros count as stored."""
    constant = value.constant
    if not isinstance(constant, SparseElementsAttr):
        return None
    return Entries(constant.type.shape, *listed_entries(constant)).sorted()


@runs(st.ConvertOp)
def _convert(op: st.ConvertOp, frame: Frame) -> Function:
    memory, type, listed = frame.memory, op.result.type, listed_constant(op.source)
    old, new = levels_of(op.source), levels_of(type)
    if listed is not None:
        return lambda _: from_entries(memory, type, listed)
    is_alike = old.encoding is new.encoding and old.element is new.element
    if is_alike and old.has_encoding and new.has_encoding:
        return lambda source: copied(memory, source)
    return lambda source: converted(memory, source, type)


@runs(st.ConcatenateOp)
def _concatenate(op: st.ConcatenateOp, frame: Frame) -> Function:
    return lambda *parts: concatenated(frame.memory, op.result.type, parts, op.dimension.value)


@runs(st.ReinterpretMapOp)
def _reinterpret_map(op: st.ReinterpretMapOp, frame: Frame) -> Function:
    levels = levels_of(op.result)
    return lambda tensor: tensor.retyped(levels)


@runs(st.ReorderCOOOp)
def _reorder(op: st.ReorderCOOOp, frame: Frame) -> Function:
    levels = levels_of(op.result)

    def reorder(tensor: SparseTensor) -> SparseTensor:
        return SparseTensor.of_lvl_entries(frame.memory, levels, tensor.lvl_entries().sorted())

    return reorder


@runs(st.LoadOp)
def _load(op: st.LoadOp, frame: Frame) -> Function:
    return SparseTensor.loaded if op.has_inserts else SparseTensor.finished


@runs(st.NumberOfEntriesOp)
def _number_of_entries(op: st.NumberOfEntriesOp, frame: Frame) -> Function:
    return SparseTensor.count


@runs(st.LvlOp)
def _lvl(op: st.LvlOp, frame: Frame) -> Function:
    return lambda tensor, level: size_at(tensor.lvl_shape, level)


@runs(st.ToSliceOffsetOp, st.ToSliceStrideOp)
def _slice_query(op: st.ToSliceOffsetOp, frame: Frame) -> Function:
    level, part = levels_of(op.slice).lvl_of(op.dim.value), isinstance(op, st.ToSliceStrideOp)
    return lambda tensor: tensor.window[part][level] if tensor.window else int(part)


@runs(st.CrdTranslateOp, listed=True)
def _translate(op: st.CrdTranslateOp, frame: Frame) -> Function:
    encoding = op.encoder
    if encoding.lvl_to_dim is None:
        raise Unsupported("has an encoding with symbols, to which nothing gives values")
    map = encoding.dim_to_lvl if op.direction is st.DIM_TO_LVL else encoding.lvl_to_dim
    return lambda *coordinates: map.evaluate(coordinates)


@runs(st.HasRuntimeLibraryOp)
def _has_runtime_library(op: st.HasRuntimeLibraryOp, frame: Frame) -> Function:
    return lambda: 0


@runs(st.PrintOp)
def _print(op: st.PrintOp, frame: Frame) -> Function:
    return lambda tensor: frame.machine.write(tensor_text(tensor))


def _as_rows(view: View, levels: Levels) -> View:
    """Flattens all but the batch dimensions."""
    batch = view.shape[: levels.batch_rank]
    return view.reshaped((*batch, int(np.prod(view.shape[levels.batch_rank :]))))


def _check_assembled(storage: Storage, levels: Levels) -> None:
    cursors, may_repeat = ROOT, not all(lvl_type.unique for lvl_type in levels.lvl_types)
    for level, lvl_type in enumerate(levels.lvl_types):
        if lvl_type.has_offsets and storage.array(POSITIONS, level).read()[..., 0].any():
            raise Fault(f"has positions of level {level} that do not start at zero")
        cursors = storage.descend(level, cursors)
        points = cursors.coordinates
        if not may_repeat and len(np.unique(points, axis=0)) < len(points):
            raise Fault(f"has coordinates of level {level} that are repeated")
        outer = points[1:, :level] == points[:-1, :level]
        falls = outer.all(axis=1) & (points[1:, level] < points[:-1, level])
        if lvl_type.is_sparse and lvl_type.ordered and falls.any():
            raise Fault(f"has coordinates of level {level} that are out of order")


@runs(st.AssembleOp)
def _assemble(op: st.AssembleOp, frame: Frame) -> Function:
    levels = levels_of(op.result)
    shape = lvl_shape_of(levels, levels.dim_shape)

    def assemble(*given: View) -> SparseTensor:
        arrays = [_as_rows(frame.memory.hold(view.read()), levels) for view in given]
        storage = Storage(frame.memory, levels.encoding, shape, arrays)
        tensor = SparseTensor.of_storage(levels, storage.trimmed())
        _check_assembled(tensor.storage, levels)
        return tensor

    return assemble


@runs(st.AdoptOp)
def _adopt(op: st.AdoptOp, frame: Frame) -> Function:
    levels, count = levels_of(op.result), len(op.arrays)

    def adopt(*parts: Any) -> SparseTensor:
        shape, used = parts[count:][: levels.lvl_rank], parts[count + levels.lvl_rank :]
        check_shape(shape, levels.type)
        if any(size > array.shape[-1] for array, size in zip(parts, used, strict=False)):
            raise Fault("uses more of a buffer than it has")
        arrays = [array.prefix(size) for array, size in zip(parts, used, strict=False)]
        storage = Storage(frame.memory, levels.encoding, shape, arrays or list(parts[:count]))
        return SparseTensor.of_storage(levels, storage if used else storage.trimmed())

    return adopt


def _length(memory: Memory, length: int, type: Type) -> Tensor | int:
    if not isinstance(type, TensorType):
        return length
    cell = memory.allocate((), type.element)
    cell.store(length)
    return cell


@runs(st.DisassembleOp)
def _disassemble(op: st.DisassembleOp, frame: Frame) -> Function:
    levels, memory = levels_of(op.tensor), frame.memory
    fields = storage_fields(levels.encoding)

    def disassemble(tensor: SparseTensor, *buffers: View) -> Values:
        filled = [memory.hold(buffer.read()) for buffer in buffers]
        lengths = [array.shape[-1] for array in tensor.storage.arrays]
        for field, array, buffer in zip(fields, tensor.storage.arrays, filled, strict=True):
            rows, length = _as_rows(buffer, levels), array.shape[-1]
            if rows.shape[-1] < length:
                raise Fault(
                    f"writes {length} {field.kind.value}, "
                    f"which is out of bounds for a buffer of {rows.shape[-1]}"
                )
            rows.prefix(length).write(array.read())
        pairs = zip(lengths, op.result_types[len(fields) :], strict=False)
        return [*filled, *(_length(memory, *pair) for pair in pairs)]

    return disassemble


@runs(st.NewOp)
def _new(op: st.NewOp, frame: Frame) -> Function:
    from sparse_opt.interpreter.files import read_tensor  # noqa: PLC0415 - rarely needed

    return lambda path: read_tensor(frame.machine, path, op.result.type)


@runs(st.OutOp)
def _out(op: st.OutOp, frame: Frame) -> Function:
    from sparse_opt.interpreter.files import write_tensor  # noqa: PLC0415 - rarely needed

    def out(tensor: SparseTensor, path: Any) -> None:
        write_tensor(frame.machine, path, tensor.entries())

    return out
