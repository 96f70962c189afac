"""Builds vector ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.vector import memory, ops, reshaping
from sparse_opt.dialects.vector.attributes import CombiningKind, Punctuation
from sparse_opt.ir import (
    DYNAMIC,
    Attributes,
    Builder,
    Op,
    StringAttr,
    Type,
    Value,
    VectorType,
    element_type,
    i64_array,
    index,
)

Subscripts = Sequence[Value]


def print_(b: Builder, value: Value | None = None, punctuation: str = "newline") -> Op:
    """Prints a value, if any, and then one of `Punctuation.cases`."""
    return b.create(ops.PrintOp, value, attributes={"punctuation": Punctuation(punctuation)})


def print_str(b: Builder, text: str) -> Op:
    return b.create(ops.PrintOp, attributes={"stringLiteral": StringAttr(text)})


def broadcast(b: Builder, source: Value, type: Type) -> Value:
    return b.value(ops.BroadcastOp, source, type=type)


def _position(position: Sequence[int | Value]) -> tuple[list[Value], Attributes]:
    static = i64_array(item if isinstance(item, int) else DYNAMIC for item in position)
    return [item for item in position if isinstance(item, Value)], {"static_position": static}


def extract(b: Builder, source: Value, position: Sequence[int | Value]) -> Value:
    dynamic, attributes = _position(position)
    type = ops.subvector_type(source.typed(VectorType), len(position))
    return b.value(ops.ExtractOp, source, dynamic, type=type, attributes=attributes)


def insert(b: Builder, value: Value, dest: Value, position: Sequence[int | Value]) -> Value:
    dynamic, attributes = _position(position)
    return b.value(ops.InsertOp, value, dest, dynamic, type=dest.type, attributes=attributes)


def from_elements(b: Builder, elements: Sequence[Value], type: Type) -> Value:
    return b.value(ops.FromElementsOp, elements, type=type)


def create_mask(b: Builder, bounds: Sequence[Value], type: Type) -> Value:
    return b.value(ops.CreateMaskOp, bounds, type=type)


def constant_mask(b: Builder, bounds: Sequence[int], type: Type) -> Value:
    return b.value(ops.ConstantMaskOp, type=type, attributes={"mask_dim_sizes": i64_array(bounds)})


def reduction(b: Builder, kind: str, vector: Value, acc: Value | None = None) -> Value:
    type, attributes = element_type(vector.type), {"kind": CombiningKind(kind)}
    return b.value(ops.ReductionOp, vector, acc, type=type, attributes=attributes)


def shuffle(b: Builder, first: Value, second: Value, picks: Sequence[int]) -> Value:
    """Of two vectors of one dimension."""
    type, mask = VectorType((len(picks),), element_type(first.type)), i64_array(picks)
    return b.value(reshaping.ShuffleOp, first, second, type=type, attributes={"mask": mask})


def step(b: Builder, type: Type) -> Value:
    return b.value(ops.StepOp, type=type)


def vscale(b: Builder) -> Value:
    return b.value(ops.VectorScaleOp, type=index)


def fma(b: Builder, lhs: Value, rhs: Value, acc: Value) -> Value:
    return b.value(ops.FMAOp, lhs, rhs, acc, type=acc.type)


def load(b: Builder, base: Value, indices: Subscripts, type: Type) -> Value:
    return b.value(memory.LoadOp, base, indices, type=type)


def store(b: Builder, value: Value, base: Value, indices: Subscripts) -> Op:
    return b.create(memory.StoreOp, value, base, indices)


def maskedload(
    b: Builder, base: Value, indices: Subscripts, mask: Value, pass_thru: Value
) -> Value:
    return b.value(memory.MaskedLoadOp, base, indices, mask, pass_thru, type=pass_thru.type)


def maskedstore(b: Builder, base: Value, indices: Subscripts, mask: Value, value: Value) -> Op:
    return b.create(memory.MaskedStoreOp, base, indices, mask, value)


def gather(
    b: Builder, base: Value, indices: Subscripts, lanes: Value, mask: Value, pass_thru: Value
) -> Value:
    return b.value(memory.GatherOp, base, indices, lanes, mask, pass_thru, type=pass_thru.type)


def scatter(
    b: Builder, base: Value, indices: Subscripts, lanes: Value, mask: Value, value: Value
) -> Op:
    return b.create(memory.ScatterOp, base, indices, lanes, mask, value)


def to_elements(b: Builder, source: Value) -> Sequence[Value]:
    type = source.typed(VectorType)
    return b.create(ops.ToElementsOp, source, results=[type.element] * type.element_count).results


def shape_cast(b: Builder, source: Value, type: Type) -> Value:
    return b.value(reshaping.ShapeCastOp, source, type=type)


def transpose(b: Builder, source: Value, order: Sequence[int]) -> Value:
    old = source.typed(VectorType)
    shape, scalable = (tuple(of[dim] for dim in order) for of in (old.shape, old.scalable))
    type, attributes = (
        old.replace(shape=shape, scalable=scalable),
        {"permutation": i64_array(order)},
    )
    return b.value(reshaping.TransposeOp, source, type=type, attributes=attributes)


def extract_strided_slice(
    b: Builder, source: Value, offsets: Sequence[int], sizes: Sequence[int]
) -> Value:
    type = source.type.replace(shape=(*sizes, *source.typed(VectorType).shape[len(sizes) :]))
    lists = {"offsets": offsets, "sizes": sizes, "strides": [1] * len(sizes)}
    attributes = {key: reshaping.integers_attr(listed) for key, listed in lists.items()}
    return b.value(reshaping.ExtractStridedSliceOp, source, type=type, attributes=attributes)
