"""Works out the memref type of each tensor in a function, before any op is rewritten."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sparse_opt.bufferize.accesses import is_structured, model_of
from sparse_opt.bufferize.contents import tensor_uses
from sparse_opt.bufferize.flow import LOOPS, RUN_ONCE, WHILE, receivers
from sparse_opt.bufferize.options import Layout, Options, Spaces, is_tensor
from sparse_opt.dialects import bufferization, tensor
from sparse_opt.dialects.memref import layouts
from sparse_opt.dialects.shaped.slices import kept_dims
from sparse_opt.ir import (
    Attribute,
    IntegerAttr,
    Location,
    MemRefType,
    Op,
    ShapedType,
    Type,
    Value,
    error,
)


def buffer_type(type: Type, layout: Layout, space: Attribute | None) -> Type:
    plain = bufferization.buffer_type(type)
    if space is not None and space is not IntegerAttr(0):
        plain = plain.replace(memory_space=space)
    if layout is Layout.IDENTITY or not isinstance(plain, MemRefType):
        return plain
    return layouts.with_dynamic_layout(plain)


def default_space(type: Type, spaces: Spaces, where: Location) -> Attribute | None:
    if spaces is Spaces.NONE:
        raise error(
            f"nothing tells the memory space of this {type}; "
            "give it one, or drop must-infer-memory-space",
            where,
        )
    return getattr(type, "encoding", None) if spaces is Spaces.ENCODING else None


def common_type(first: Type, second: Type) -> Type:
    if first is second or not isinstance(first, MemRefType):
        return first
    return layouts.with_dynamic_layout(first)


def _cast_type(op: tensor.CastOp, source: Type) -> Type:
    type = op.dest.type
    if isinstance(source, MemRefType) and isinstance(type, ShapedType):
        return source.replace(shape=type.shape)
    return buffer_type(type, Layout.FULLY_DYNAMIC, getattr(source, "memory_space", None))


def slice_type(op: tensor.ExtractSliceOp | tensor.SliceInsertionOp, whole: MemRefType) -> Type:
    part = op.output if isinstance(op, tensor.ExtractSliceOp) else op.source
    kept = kept_dims(op.static_sizes.values, part.typed(ShapedType).shape)
    return layouts.subview_type(whole, op.box, kept)


def _expanded_type(op: tensor.ExpandShapeOp, source: MemRefType) -> Type | None:
    return layouts.expanded_type(source, op.groups, op.output.typed(ShapedType).shape)


def _collapsed_type(op: tensor.CollapseShapeOp, source: MemRefType) -> Type | None:
    return layouts.collapsed_type(source, op.groups, sure=True)


_FROM_FIRST_OPERAND: dict[str, Callable[[Any, Any], Type | None]] = {
    "tensor.cast": _cast_type,
    "tensor.collapse_shape": _collapsed_type,
    "tensor.expand_shape": _expanded_type,
    "tensor.extract_slice": slice_type,
    "tensor.pad": lambda op, source: None,
    "tensor.reshape": lambda op, source: None,
}
"""None stands for a row-major buffer."""


class BufferTypes:
    def __init__(self, options: Options, result_types: Callable[[Op], Sequence[Type]]) -> None:
        """`result_types` gives those of a call."""
        self._options = options
        self._call_results = result_types
        self._types: dict[Value, Type] = {}

    def __getitem__(self, value: Value) -> Type:
        if value in self._types:
            return self._types[value]
        if bridge := value.defined_by(bufferization.ToTensorOp):
            return bridge.buffer.type
        if not is_tensor(value.type):
            return value.type
        space = default_space(value.type, self._options.spaces, value.loc)
        return buffer_type(value.type, self._options.unknown_layout, space)

    def __setitem__(self, value: Value, type: Type) -> None:
        self._types[value] = type

    def infer(self, ops: Sequence[Op]) -> None:
        """For the results and block arguments of `ops`. Where layouts meet, they turn dynamic."""
        settled = False
        while not settled:
            settled = True
            for op in ops:
                if op.name not in (*LOOPS, WHILE, *RUN_ONCE):
                    self._infer_results(op)
                for use in tensor_uses(op):
                    for receiver in receivers(use):
                        settled &= self._receive(receiver, self[use.value])

    def _receive(self, receiver: Value, type: Type) -> bool:
        """Gives whether what was known about `receiver` still holds."""
        known = self._types.setdefault(receiver, type)
        self._types[receiver] = common_type(known, type)
        return self._types[receiver] is known

    def _infer_results(self, op: Op) -> None:
        if op.name == "func.call":
            self._types.update(zip(op.results, self._call_results(op), strict=True))
            return
        for result in op.results:
            if is_tensor(result.type) and op.name != "bufferization.to_tensor":
                found = self._result_type(op, result)
                self._types[result] = found or self._new_type(op, result)

    def _new_type(self, op: Op, result: Value) -> Type:
        """Of a row-major buffer, in the memory space of the one that it is made from."""
        source = op.operands[0] if op.name in _FROM_FIRST_OPERAND else None
        if isinstance(op, bufferization.AllocTensorOp):
            if op.memory_space is not None:
                return buffer_type(result.type, Layout.IDENTITY, op.memory_space)
            source = op.copy
        if source is None:
            space = default_space(result.type, self._options.spaces, op.loc)
        else:
            space = getattr(self[source], "memory_space", None)
        return buffer_type(result.type, Layout.IDENTITY, space)

    def _result_type(self, op: Op, result: Value) -> Type | None:
        if op.name in _FROM_FIRST_OPERAND:
            return _FROM_FIRST_OPERAND[op.name](op, self[op.operands[0]])
        if op.name == "arith.select":
            return common_type(self[op.operands[1]], self[op.operands[2]])
        if is_structured(op):
            return self[op.operands[result.index - len(op.results)]]
        model = model_of(op)
        updated = (use for use in tensor_uses(op) if model and result in model(*use).aliases)
        return next((self[use.value] for use in updated), None)
