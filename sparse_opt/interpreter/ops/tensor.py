"""The tensor dialect, on any encoding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparse_opt.dialects import tensor
from sparse_opt.dialects.scalar_table.rows import bitcast
from sparse_opt.dialects.shaped.slices import kept_dims
from sparse_opt.formats import encoding_of, is_sparse, levels_of
from sparse_opt.interpreter.elements import Array, Shape, array_of, number_of
from sparse_opt.interpreter.entries import Entries
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.interpreter.memory import (
    Memory,
    View,
    check_box,
    check_same_size,
    check_subscripts,
    row_major,
)
from sparse_opt.interpreter.ops import shaped
from sparse_opt.interpreter.ops.memref import copy
from sparse_opt.interpreter.tensors import (
    SparseTensor,
    Tensor,
    check_shape,
    converted,
    elements_of,
    entries_in_box,
    entries_of,
    from_array,
    from_entries,
    uninitialized,
)
from sparse_opt.ir import Op, ShapedType, Type, element_type

runs(tensor.DimOp)(shaped.dim)
runs(tensor.RankOp)(shaped.rank)


def _maker(op: Op, frame: Frame) -> Function:
    """From elements and a shape to the result."""
    type = op.result.type

    def make(values: Any, shape: Shape) -> Tensor:
        frame.memory.reserve(shape)
        return from_array(frame.memory, type, array_of(values, element_type(type), shape))

    return make


@runs(tensor.EmptyOp)
def _empty(op: tensor.EmptyOp, frame: Frame) -> Function:
    sizes = frame.sizes(op.result, op.dynamic_sizes)
    return lambda *_: uninitialized(frame.memory, op.result.type, sizes())


@runs(tensor.FromElementsOp)
def _from_elements(op: tensor.FromElementsOp, frame: Frame) -> Function:
    make, shape = _maker(op, frame), op.result.typed(ShapedType).shape
    return lambda *values: make(values, shape)


@runs(tensor.SplatOp)
def _splat(op: tensor.SplatOp, frame: Frame) -> Function:
    make, sizes = _maker(op, frame), frame.sizes(op.result, op.dynamic_sizes)
    return lambda value, *_: make((value for _ in np.ndindex(*sizes())), sizes())


@runs(tensor.GenerateOp)
def _generate(op: tensor.GenerateOp, frame: Frame) -> Function:
    make, body = _maker(op, frame), frame.body(op.body)
    sizes = frame.sizes(op.result, op.dynamic_extents)

    def run(*_: Any) -> Any:
        frame.memory.reserve(sizes())
        return make([body(point)[0] for point in np.ndindex(*sizes())], sizes())

    return run


@runs(tensor.CastOp)
def _cast(op: tensor.CastOp, frame: Frame) -> Function:
    type = op.result.type

    def cast(value: Tensor) -> Tensor:
        check_shape(value.shape, type)
        if encoding_of(type) is not encoding_of(op.source.type):
            return converted(frame.memory, value, type)
        return value

    return cast


@runs(tensor.BitcastOp)
def _bitcast(op: tensor.BitcastOp, frame: Frame) -> Function:
    make, cast = _maker(op, frame), bitcast(op)
    return lambda value: make(map(cast, elements_of(value).ravel().tolist()), value.shape)


@runs(tensor.ExtractOp)
def _extract(op: tensor.ExtractOp, frame: Frame) -> Function:
    if not is_sparse(op.tensor.type):
        return View.load
    zero = number_of(0, op.result.type)

    def extract(source: SparseTensor, *point: int) -> Any:
        check_subscripts(point, source.shape)
        entries = source.entries()
        here = entries.take((entries.coordinates == point).all(axis=1))
        return here.sums(op.result.type).get(point, zero)

    return extract


@runs(tensor.InsertOp)
def _insert(op: tensor.InsertOp, frame: Frame) -> Function:
    def dense(value: Any, dest: View, *point: int) -> View:
        result = frame.memory.hold(dest.read())
        result.store(value, *point)
        return result

    if not is_sparse(op.dest.type):
        return dense
    to_levels = levels_of(op.dest).dim_to_lvl.evaluate
    return lambda value, dest, *point: dest.inserted([(to_levels(point), value)])


@runs(tensor.ExtractSliceOp)
def _extract_slice(op: tensor.ExtractSliceOp, frame: Frame) -> Function:
    box, type = shaped.box_reader(op, frame), op.result.typed(ShapedType)
    dims = kept_dims(op.static_sizes.values, type.shape)
    old, new = levels_of(op.source), levels_of(type)
    same_levels = old.lvl_types == new.lvl_types and old.dim_to_lvl is new.dim_to_lvl
    shares_storage = new.encoding.is_slice and same_levels and new.is_permutation

    def run(source: Tensor, *_: Any) -> Tensor:
        if isinstance(source, View):
            return from_array(frame.memory, type, source.box(*box()).pick(dims).read())
        check_box(source.shape, *box())
        if shares_storage:
            return source.sliced(new, *box())
        sizes, points, values = entries_in_box(source.entries(), *box())
        shape = tuple(sizes[dim] for dim in dims)
        return from_entries(frame.memory, type, Entries(shape, points[:, dims], values))

    return run


@runs(tensor.InsertSliceOp)
def _insert_slice(op: tensor.InsertSliceOp, frame: Frame) -> Function:
    box, memory = shaped.box_reader(op, frame), frame.memory
    dims = kept_dims(op.static_sizes.values, op.source.typed(ShapedType).shape)

    def run(source: Tensor, dest: Tensor, *_: Any) -> Tensor:
        whole = memory.hold(elements_of(dest))
        copy(memory.hold(elements_of(source)), whole.box(*box()).pick(dims))
        return from_array(memory, op.result.type, whole.read())

    return run


@runs(tensor.ExpandShapeOp, tensor.CollapseShapeOp, tensor.ReshapeOp)
def _reshape(op: Op, frame: Frame) -> Function:
    new_shape, type = shaped.new_shape(op, frame), op.result.type

    def run(source: Tensor, *rest: Any) -> Tensor:
        shape = new_shape(source, *rest)
        check_same_size(source.shape, shape)
        if isinstance(source, View):
            return from_array(frame.memory, type, source.read().reshape(shape))
        _, points, values = source.entries()
        numbers = points @ np.array(row_major(source.shape))
        points = numbers[:, None] // np.array(row_major(shape), int) % np.array(shape, int)
        return from_entries(frame.memory, type, Entries(shape, points, values))

    return run


def _shifted(entries: Entries, shape: Shape, offsets: Sequence[int]) -> Entries:
    return Entries(shape, entries.coordinates + np.array(offsets, np.int64), entries.values)


@runs(tensor.PadOp)
def _pad(op: tensor.PadOp, frame: Frame) -> Function:
    lows, highs, body = (
        frame.reader(op.mixed_low),
        frame.reader(op.mixed_high),
        frame.body(op.region),
    )
    memory, type = frame.memory, op.result.type

    def run(source: Tensor, *_: Any) -> Tensor:
        low, ones = lows(), (1,) * len(source.shape)
        shape = tuple(map(sum, zip(low, source.shape, highs(), strict=True)))
        check_box(shape, low, source.shape, ones)
        if isinstance(source, SparseTensor) and op.padding_value and not body(low)[0]:
            return from_entries(memory, type, _shifted(source.entries(), shape, low))
        padded = memory.allocate(shape, element_type(type))
        is_padding = np.ones(shape, bool)
        is_padding[tuple(slice(n, n + size) for n, size in zip(low, source.shape, strict=True))] = 0
        for point in np.argwhere(is_padding).tolist():
            padded.store(body(point)[0], *point)
        padded.box(low, source.shape, ones).write(elements_of(source))
        return from_array(memory, type, padded.read())

    return run


def concatenated(memory: Memory, type: Type, parts: Sequence[Tensor], dim: int) -> Tensor:
    """A sparse result stores the nonzeros."""
    if len({(*part.shape[:dim], *part.shape[dim + 1 :]) for part in parts}) > 1:
        raise Fault(f"joins tensors whose sizes differ in other dimensions than {dim}")
    if not is_sparse(type):
        return from_array(memory, type, np.concatenate(list(map(elements_of, parts)), dim))
    sizes, offsets, pieces = list(parts[0].shape), [0] * len(parts[0].shape), []
    sizes[dim] = sum(part.shape[dim] for part in parts)
    for part in parts:
        pieces.append(_shifted(entries_of(part).nonzeros(), tuple(sizes), offsets))
        offsets[dim] += part.shape[dim]
    return from_entries(memory, type, Entries.joined(*pieces))


@runs(tensor.ConcatOp)
def _concat(op: tensor.ConcatOp, frame: Frame) -> Function:
    return lambda *parts: concatenated(frame.memory, op.result.type, parts, op.dim.value)


def _parts(whole: View, indices: Array, dims: Sequence[int]) -> list[View]:
    """For each row of `indices`, the part of `whole` with those subscripts in `dims`."""
    rank = len(whole.shape)
    sizes = tuple(1 if dim in dims else size for dim, size in enumerate(whole.shape))
    rows = [dict(zip(dims, row, strict=True)) for row in indices.reshape(-1, len(dims)).tolist()]
    return [
        whole.box(tuple(row.get(n, 0) for n in range(rank)), sizes, (1,) * rank) for row in rows
    ]


@runs(tensor.GatherOp)
def _gather(op: tensor.GatherOp, frame: Frame) -> Function:
    make, dims = _maker(op, frame), op.gather_dims.values

    def run(source: Tensor, indices: Tensor) -> Any:
        parts = _parts(frame.memory.hold(elements_of(source)), elements_of(indices), dims)
        shape = (*indices.shape[:-1], *(1 if d in dims else n for d, n in enumerate(source.shape)))
        if len(shape) > op.result.typed(ShapedType).rank:
            shape = (*indices.shape[:-1], *(n for d, n in enumerate(source.shape) if d not in dims))
        return make([value for part in parts for value in part.read().flat], shape)

    return run


@runs(tensor.ScatterOp)
def _scatter(op: tensor.ScatterOp, frame: Frame) -> Function:
    def run(source: Tensor, dest: Tensor, indices: Tensor) -> Tensor:
        whole = frame.memory.hold(elements_of(dest))
        parts = _parts(whole, elements_of(indices), op.scatter_dims.values)
        for part, row in zip(parts, elements_of(source).reshape(len(parts), -1), strict=True):
            part.write(row.reshape(part.shape))
        return from_array(frame.memory, op.result.type, whole.read())

    return run
