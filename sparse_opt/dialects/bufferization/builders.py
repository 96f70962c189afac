"""Builders of bufferization ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.bufferization import ops
from sparse_opt.ir import (
    UNIT,
    Attribute,
    Builder,
    MemRefType,
    Op,
    ShapedType,
    TensorType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    Value,
    element_type,
)


def buffer_type(tensor: Type) -> Type:
    """The row-major memref of a tensor's shape and element."""
    if isinstance(tensor, ShapedType):
        return MemRefType(tensor.shape, tensor.element)
    return UnrankedMemRefType(element_type(tensor))


def tensor_type(buffer: Type) -> Type:
    if isinstance(buffer, ShapedType):
        return TensorType(buffer.shape, buffer.element)
    return UnrankedTensorType(element_type(buffer))


def _flags(**flags: bool) -> dict[str, Attribute]:
    return {name: UNIT for name, is_set in flags.items() if is_set}


def to_buffer(
    b: Builder, tensor: Value, type: Type | None = None, *, read_only: bool = False
) -> Value:
    type = type or buffer_type(tensor.type)
    return b.value(ops.ToBufferOp, tensor, type=type, attributes=_flags(read_only=read_only))


def to_tensor(
    b: Builder,
    buffer: Value,
    type: Type | None = None,
    *,
    restrict: bool = False,
    writable: bool = False,
) -> Value:
    flags = _flags(restrict=restrict, writable=writable)
    return b.value(ops.ToTensorOp, buffer, type=type or tensor_type(buffer.type), attributes=flags)


def alloc_tensor(
    b: Builder,
    type: Type,
    dynamic_sizes: Sequence[Value] = (),
    *,
    copy: Value | None = None,
    size_hint: Value | None = None,
    memory_space: Attribute | None = None,
) -> Value:
    attributes = {"memory_space": memory_space}
    kind = ops.AllocTensorOp
    return b.value(kind, dynamic_sizes, copy, size_hint, type=type, attributes=attributes)


def dealloc_tensor(b: Builder, tensor: Value) -> Op:
    return b.create(ops.DeallocTensorOp, tensor)


def clone(b: Builder, buffer: Value) -> Value:
    return b.value(ops.CloneOp, buffer, type=buffer.type)
