"""What the ops on tensors and on memrefs have in common."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from sparse_opt.dialects.shaped.reshapes import CollapsingOp, ExpandingOp
from sparse_opt.dialects.shaped.slices import BoxOp
from sparse_opt.interpreter.elements import Shape
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Frame, Function
from sparse_opt.ir import Op


def size_at(shape: Shape, position: int) -> int:
    if not 0 <= position < len(shape):
        raise Fault(f"asks for size {position}, which is out of bounds for rank {len(shape)}")
    return shape[position]


def dim(op: Op, frame: Frame) -> Function:
    return lambda value, position: size_at(value.shape, position)


def rank(op: Op, frame: Frame) -> Function:
    return lambda value: len(value.shape)


def box_reader(op: BoxOp, frame: Frame) -> Callable[[], tuple[Shape, Shape, Shape]]:
    offsets, sizes, strides = map(frame.reader, op.box)
    return lambda: (offsets(), sizes(), strides())


def new_shape(op: Op, frame: Frame) -> Callable[..., Shape]:
    """From the operands of a collapse_shape, expand_shape or reshape to its result's shape."""
    if isinstance(op, CollapsingOp):
        groups = op.groups
        return lambda source: tuple(math.prod(source.shape[d] for d in dims) for dims in groups)
    if isinstance(op, ExpandingOp):
        sizes = frame.reader(op.output_sizes)
        return lambda *_: sizes()

    def listed(_: Any, shape: Any) -> Shape:
        return tuple(shape.read().tolist())

    return listed
