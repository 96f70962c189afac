"""The memref dialect."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sparse_opt.dialects import memref
from sparse_opt.dialects.memref.access import ATOMIC_KINDS
from sparse_opt.dialects.memref.dma import DmaStartOp, DmaWaitOp
from sparse_opt.dialects.memref.layouts import kept_view_dims, strided_layout, subview_type
from sparse_opt.dialects.shaped.slices import kept_dims
from sparse_opt.interpreter.combining import combiner
from sparse_opt.interpreter.elements import Shape, constant_value, dtype_of
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.memory import Buffer, Memory, Origin, View, spell_shape
from sparse_opt.interpreter.ops import shaped
from sparse_opt.interpreter.tensors import check_shape
from sparse_opt.ir import DYNAMIC, MemRefType, Op, Type, UnitAttr, bit_width, element_type
from sparse_opt.ir.resources import inlined

runs(memref.DimOp)(shaped.dim)
runs(memref.RankOp)(shaped.rank)


def _extent(shape: Shape, strides: Shape, offset: int) -> range:
    """The addresses from the lowest to the highest of a view."""
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    below, above = (sum(choose(reach, 0) for reach in reaches) for choose in (min, max))
    return range(0) if 0 in shape else range(offset + below, offset + above + 1)


def allocate(memory: Memory, type: MemRefType, shape: Shape, origin: Origin = "heap") -> View:
    """With the strides and offset that the type fixes."""
    layout = strided_layout(type) if type.layout else None
    if layout is None or DYNAMIC in layout.strides:
        return memory.allocate(shape, type.element, origin)
    offset = 0 if layout.offset == DYNAMIC else layout.offset
    whole = memory.allocate((_extent(shape, layout.strides, offset).stop,), type.element, origin)
    return View(whole.buffer, shape, layout.strides, offset)


@runs(memref.AllocOp)
def _alloc(op: memref.AllocOp, frame: Frame) -> Function:
    sizes, type = frame.sizes(op.result, op.dynamic_sizes), op.result.typed(MemRefType)
    return lambda *_: allocate(frame.memory, type, sizes())


@runs(memref.AllocaOp)
def _alloca(op: memref.AllocaOp, frame: Frame) -> Function:
    sizes, type = frame.sizes(op.result, op.dynamic_sizes), op.result.typed(MemRefType)

    def run(*_: Any) -> View:
        frame.stack.append(allocate(frame.memory, type, sizes(), "stack"))
        return frame.stack[-1]

    return run


@runs(memref.AllocaScopeOp, listed=True)
def _alloca_scope(op: memref.AllocaScopeOp, frame: Frame) -> Function:
    body = frame.body(op.body_region)
    return lambda: frame.scoped(op, body, ())


def reallocated(memory: Memory, op: Op, old: View, size: int) -> View:
    """As in LLVM, a buffer that is large enough stays."""
    if 0 <= size <= old.shape[0]:
        old.buffer.check_alive()
        return old.prefix(size)
    new = memory.allocate((size,), element_type(op.results[0].type))
    new.prefix(old.shape[0]).write(old.read())
    old.buffer.free(op)
    return new


@runs(memref.ReallocOp)
def _realloc(op: memref.ReallocOp, frame: Frame) -> Function:
    sizes = frame.sizes(op.result, op.operands[1:])
    return lambda old, *_: reallocated(frame.memory, op, old, *sizes())


@runs(memref.DeallocOp)
def _dealloc(op: memref.DeallocOp, frame: Frame) -> Function:
    return lambda view: view.buffer.free(op)


@runs(memref.PrefetchOp, DmaWaitOp, "affine.prefetch", "affine.dma_wait")
def _nothing(op: Op, frame: Frame) -> Function:
    return lambda *_: None


@runs(memref.GetGlobalOp)
def _get_global(op: memref.GetGlobalOp, frame: Frame) -> Function:
    known, type = frame.machine.globals, op.result.typed(MemRefType)
    symbol = frame.machine.symbols.lookup(op, op.symbol)
    assert isinstance(symbol, memref.GlobalOp)
    if symbol.initial_value is None:
        raise Unsupported(f"names {op.symbol}, which is defined elsewhere")
    if symbol not in known:
        view = known[symbol] = frame.memory.allocate(type.shape, type.element, "global")
        if not isinstance(symbol.initial_value, UnitAttr):
            view.array()[...] = constant_value(inlined(symbol.initial_value, op))
        view.buffer.origin = "constant" if symbol.constant else "global"
    return lambda: known[symbol]


@runs(memref.LoadOp)
def _load(op: memref.LoadOp, frame: Frame) -> Function:
    return _load_from_row if len(op.indices) == 1 else lambda view, *at: view.load(*at)


def _load_from_row(view: View, index: int) -> Any:
    """The commonest op of all, so it has a short cut."""
    buffer = view.buffer
    if buffer.freed_by or buffer.watchers or not 0 <= index < view.shape[0]:
        return view.load(index)
    return buffer.data.item(view.offset + index * view.strides[0])


@runs(memref.StoreOp)
def _store(op: memref.StoreOp, frame: Frame) -> Function:
    return lambda value, view, *subscripts: view.store(value, *subscripts)


def copy(source: View, target: View) -> None:
    if source.shape != target.shape:
        shapes = f"{spell_shape(source.shape)} elements to {spell_shape(target.shape)}"
        raise Fault(f"copies {shapes}, but needs the same shape for both")
    target.write(source.read())


@runs(memref.CopyOp)
def _copy(op: memref.CopyOp, frame: Frame) -> Function:
    return copy


def transfer(source: View, origin: Values, target: View, place: Values, count: int) -> None:
    """Copies by DMA: that many elements, in row-major order from those subscripts on."""

    def advanced(view: View, start: Values, steps: int) -> Values:
        subscripts = list(start)
        for dim in reversed(range(1, len(start))):
            steps, subscripts[dim] = divmod(start[dim] + steps, view.shape[dim])
        return [first + steps for first in start[:1]] + subscripts[1:]

    for step in range(count):
        target.store(source.load(*advanced(source, origin, step)), *advanced(target, place, step))


@runs(DmaStartOp)
def _dma_start(op: DmaStartOp, frame: Frame) -> Function:
    *parts, _, strides = op.parts()
    if strides:
        raise Unsupported("has a stride, whose meaning is up to a DMA engine")
    readers = list(map(frame.reader, parts))

    def run(*_: Any) -> None:
        (source, *origin), (target, *place), (count,) = (read() for read in readers)
        transfer(source, origin, target, place, count)

    return run


@runs(memref.DistinctObjectsOp, listed=True)
def _distinct_objects(op: memref.DistinctObjectsOp, frame: Frame) -> Function:
    return lambda *views: views


def _update(view: View, subscripts: Values, change: Function) -> Any:
    old = view.load(*subscripts, access="updates")
    view.store(change(old), *subscripts, access="updates")
    return old


@runs(memref.AtomicRMWOp)
def _atomic(op: memref.AtomicRMWOp, frame: Frame) -> Function:
    combine = combiner(ATOMIC_KINDS[op.kind.value], op.value.type)
    return lambda value, view, *at: _update(view, at, lambda old: combine(old, value))


@runs(memref.GenericAtomicRMWOp)
def _generic_atomic(op: memref.GenericAtomicRMWOp, frame: Frame) -> Function:
    body = frame.body(op.atomic_body)
    return lambda view, *at: _update(view, at, lambda old: body((old,))[0])


@runs(memref.CastOp, memref.MemorySpaceCastOp, memref.AssumeAlignmentOp)
def _cast(op: Op, frame: Frame) -> Function:
    def cast(view: View) -> View:
        check_shape(view.shape, op.result.type)
        return view

    return cast


@runs(memref.SubViewOp)
def _subview(op: memref.SubViewOp, frame: Frame) -> Function:
    box, type = shaped.box_reader(op, frame), op.result.typed(MemRefType)
    kept = kept_view_dims(subview_type(op.source.typed(MemRefType), op.box), type)
    dims = kept_dims(op.static_sizes.values, type.shape) if kept is None else kept
    return lambda view, *_: view.box(*box()).pick(dims)


def _view_of(buffer: Buffer, shape: Shape, strides: Shape, offset: int) -> View:
    reached = _extent(shape, strides, offset)
    if reached and (reached.start < 0 or reached.stop > len(buffer.data)):
        raise Fault(
            f"reaches the elements {reached.start} to {reached.stop - 1}, "
            f"which is out of bounds for a buffer of {len(buffer.data)}"
        )
    return View(buffer, shape, strides, offset)


@runs(memref.ReinterpretCastOp)
def _reinterpret_cast(op: memref.ReinterpretCastOp, frame: Frame) -> Function:
    offsets, sizes, strides = map(frame.reader, op.box)
    return lambda view, *_: _view_of(view.buffer, sizes(), strides(), *offsets())


@runs(memref.ExpandShapeOp, memref.CollapseShapeOp, memref.ReshapeOp)
def _reshape(op: Op, frame: Frame) -> Function:
    shape = shaped.new_shape(op, frame)
    return lambda view, *rest: view.reshaped(shape(view, *rest))


@runs(memref.TransposeOp)
def _transpose(op: memref.TransposeOp, frame: Frame) -> Function:
    return lambda view: view.pick(op.permutation.positions or ())


def _has_own_dtype(element: Type) -> bool:
    dtype = dtype_of(element)
    return dtype != np.dtype(object) and 8 * dtype.itemsize == bit_width(element)


@runs(memref.ViewOp)
def _view(op: memref.ViewOp, frame: Frame) -> Function:
    sizes, element = frame.sizes(op.result, op.sizes), element_type(op.result.type)
    if not _has_own_dtype(element):
        raise Unsupported(f"views bytes as {element}, which the interpreter holds otherwise")

    def run(source: View, shift: int, *_: Any) -> View:
        shape, dtype = sizes(), dtype_of(element)
        part = source.box((shift,), (math.prod(shape) * dtype.itemsize,), (1,))
        return View(source.buffer.retyped(part.array().view(dtype), part.offset), shape)

    return run


@runs(memref.ExtractAlignedPointerAsIndexOp)
def _pointer(op: memref.ExtractAlignedPointerAsIndexOp, frame: Frame) -> Function:
    return lambda view: frame.memory.pointer_to(view.buffer)


@runs(memref.ExtractStridedMetadataOp)
def _metadata(op: memref.ExtractStridedMetadataOp, frame: Frame) -> Function:
    return lambda view: (View(view.buffer, ()), view.offset, *view.shape, *view.strides)
