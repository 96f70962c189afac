"""Ops on the arrays and sizes that store a sparse tensor."""

from __future__ import annotations

from typing import Any

import numpy as np

from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import levels_of
from sparse_opt.interpreter import specifiers
from sparse_opt.interpreter.entries import lexicographic_order
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.levels import COORDINATES, POSITIONS, VALUES, unsigned
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.memory import View
from sparse_opt.interpreter.ops.memref import reallocated
from sparse_opt.interpreter.tensors import SparseTensor
from sparse_opt.ir import Op, element_type


@runs(st.ToPositionsOp, st.ToCoordinatesOp)
def _level_array(op: st.ToPositionsOp, frame: Frame) -> Function:
    level, is_positions = op.level.value, isinstance(op, st.ToPositionsOp)
    lvl_type = levels_of(op.tensor).lvl_types[level]
    if not (lvl_type.has_positions if is_positions else lvl_type.is_sparse):
        return lambda _: frame.memory.allocate((0,), element_type(op.result.type))
    return lambda tensor: tensor.storage.array(POSITIONS if is_positions else COORDINATES, level)


@runs(st.ToCoordinatesBufferOp)
def _interleaved(op: st.ToCoordinatesBufferOp, frame: Frame) -> Function:
    level = levels_of(op.tensor).encoding.aos_coo_start
    return lambda tensor: tensor.storage.field(COORDINATES, level)


@runs(st.ToValuesOp)
def _values(op: st.ToValuesOp, frame: Frame) -> Function:
    return lambda tensor: tensor.storage.array(VALUES)


@runs(st.StorageSpecifierInitOp)
def _specifier_init(op: st.StorageSpecifierInitOp, frame: Frame) -> Function:
    encoding = op.result.typed(st.StorageSpecifierType).encoding
    return lambda *source: specifiers.initial(encoding, *source)


def _position(op: st.GetStorageSpecifierOp | st.SetStorageSpecifierOp) -> tuple[int, int]:
    encoding = op.specifier.typed(st.StorageSpecifierType).encoding
    level = op.level.value if op.level else None
    return specifiers.position_of(encoding, op.specifier_kind.value, level)


@runs(st.GetStorageSpecifierOp)
def _specifier_get(op: st.GetStorageSpecifierOp, frame: Frame) -> Function:
    member, number = _position(op)
    return lambda specifier: specifier[member][number]


@runs(st.SetStorageSpecifierOp)
def _specifier_set(op: st.SetStorageSpecifierOp, frame: Frame) -> Function:
    position = _position(op)
    return lambda specifier, value: specifiers.with_member(specifier, position, value)


@runs(st.PushBackOp)
def _push_back(op: st.PushBackOp, frame: Frame) -> Function:
    def push(size: int, buffer: View, value: Any, count: int = 1) -> Values:
        (capacity,) = buffer.shape
        if size + count > capacity and not op.inbounds:
            while capacity < size + count:
                capacity = max(2 * capacity, 1)
            buffer = reallocated(frame.memory, op, buffer, capacity)
        buffer.box((size,), (count,), (1,)).write(value)
        return buffer, size + count

    return push


@runs(st.ExpandOp)
def _expand(op: Op, frame: Frame) -> Function:
    def expand(tensor: SparseTensor) -> Values:
        shape, types = tensor.lvl_shape[-1:], op.result_types[:3]
        values, filled, added = (frame.memory.allocate(shape, element_type(t)) for t in types)
        values.write(0)
        filled.write(0)
        return values, filled, added, 0

    return expand


def compress(
    values: View, filled: View, added: View, count: int, tensor: SparseTensor, *outer: int
) -> SparseTensor:
    lasts = added.prefix(count).read().tolist()
    if len(set(lasts)) < count:
        raise Fault("lists a coordinate twice among those added to the workspace")
    if tensor.levels.lvl_types[-1].ordered:
        lasts.sort()
    items = [((*outer, last), values.load(last)) for last in lasts]
    for last in lasts:
        values.store(0, last)
        filled.store(0, last)
    tensor.memory.lent.update(view.buffer for view in (values, filled, added))
    return tensor.inserted(items)


@runs(st.CompressOp)
def _compress(op: st.CompressOp, frame: Frame) -> Function:
    return compress


@runs(st.SortOp)
def _sort(op: st.SortOp, frame: Frame) -> Function:
    width, keys, key_type = op.row_width, op.perm_map.positions, element_type(op.xy.type)
    # Equal keys may end up in any order. Reversing them shows up a program that relies on one.
    flips_ties = op.algorithm in (st.QUICK_SORT, st.HEAP_SORT)

    def sort(count: int, xy: View, *others: View) -> None:
        rows = xy.prefix(count * width).reshaped((count, width))
        start = np.arange(count)[:: -1 if flips_ties else 1]
        columns = unsigned(rows.read()[start][:, keys], key_type).view(np.uint64)
        order = start[lexicographic_order(columns)]
        if op.algorithm is not st.INSERTION_SORT_STABLE and len(np.unique(columns, axis=0)) < count:
            frame.memory.leave_open("an unstable sort meets equal keys")
        for view in (rows, *(other.prefix(count) for other in others)):
            view.write(view.read()[order])

    return sort
