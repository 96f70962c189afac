"""The bufferization dialect. A plain tensor and its buffer are the same view."""

from __future__ import annotations

from typing import Any

from sparse_opt.dialects import bufferization
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.memory import View
from sparse_opt.interpreter.ops.memref import copy
from sparse_opt.interpreter.tensors import Tensor, check_shape, copied, elements_of, uninitialized
from sparse_opt.ir import Op


@runs(bufferization.ToBufferOp, bufferization.ToTensorOp)
def _alias(op: Op, frame: Frame) -> Function:
    def alias(value: Tensor) -> View:
        if not isinstance(value, View):
            raise Unsupported("cannot make one buffer of a sparse tensor")
        if "writable" in op.attributes:
            frame.memory.lent.add(value.buffer)
        return value

    return alias


@runs(bufferization.AllocTensorOp)
def _alloc_tensor(op: bufferization.AllocTensorOp, frame: Frame) -> Function:
    if op.copy is not None:
        return lambda source, *_: copied(frame.memory, source)
    sizes = frame.sizes(op.result, op.dynamic_sizes)
    return lambda *_: uninitialized(frame.memory, op.result.type, sizes())


@runs(bufferization.DeallocTensorOp)
def _dealloc_tensor(op: bufferization.DeallocTensorOp, frame: Frame) -> Function:
    def free(tensor: Tensor) -> None:
        for view in [tensor] if isinstance(tensor, View) else tensor.storage.arrays:
            view.buffer.free(op)

    return free


@runs(bufferization.CloneOp)
def _clone(op: bufferization.CloneOp, frame: Frame) -> Function:
    return lambda view: copied(frame.memory, view)


@runs(bufferization.MaterializeInDestinationOp)
def _materialize(op: bufferization.MaterializeInDestinationOp, frame: Frame) -> Function:
    def as_tensor(source: Tensor, _: Tensor) -> Tensor:
        check_shape(source.shape, op.result.type)
        return copied(frame.memory, source)

    def into_buffer(source: Tensor, dest: View) -> None:
        copy(frame.memory.hold(elements_of(source)), dest)
        frame.memory.lent.discard(dest.buffer)

    return as_tensor if op.results else into_buffer


@runs(bufferization.DeallocOp, listed=True)
def _dealloc(op: bufferization.DeallocOp, frame: Frame) -> Function:
    views, conditions, retained = map(frame.reader, (op.memrefs, op.conditions, op.retained))

    def run(*_: Any) -> Values:
        pairs = zip(views(), conditions(), strict=True)
        owned = dict.fromkeys(view.buffer for view, condition in pairs if condition)
        kept = [view.buffer for view in retained()]
        for buffer in owned:
            if buffer not in kept:
                buffer.free(op)
        return [int(buffer in owned) for buffer in kept]

    return run
