"""Builders of tensor ops. Where a `Mixed` goes, a number or an index value will do."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects.shaped.reshapes import Groups, collapsed_shape, groups_attr
from sparse_opt.dialects.shaped.sizes import (
    Mixed,
    as_value,
    dynamic_dims,
    dynamic_part,
    static_part,
)
from sparse_opt.dialects.shaped.slices import Box
from sparse_opt.dialects.tensor import access, casts, creation, reshapes, slices
from sparse_opt.ir import (
    DYNAMIC,
    UNIT,
    Block,
    Builder,
    IntegerAttr,
    Op,
    Region,
    TensorType,
    Type,
    Value,
    element_type,
    end_of,
    i64_array,
    index,
)

ElementBody = Callable[[Sequence[Value]], Value]
"""Builds the element at some subscripts."""


def empty(b: Builder, type: Type, dynamic_sizes: Sequence[Value] = ()) -> Value:
    return b.value(creation.EmptyOp, dynamic_sizes, type=type)


def from_elements(b: Builder, elements: Sequence[Value], type: Type | None = None) -> Value:
    type = type or TensorType((len(elements),), elements[0].type)
    return b.value(creation.FromElementsOp, elements, type=type)


def splat(b: Builder, element: Value, type: Type, dynamic_sizes: Sequence[Value] = ()) -> Value:
    return b.value(creation.SplatOp, element, dynamic_sizes, type=type)


def yield_(b: Builder, value: Value) -> Op:
    return b.create(creation.YieldOp, value)


def _element_region(b: Builder, rank: int, body: ElementBody) -> Region:
    region = Region(Block([index] * rank, b.loc))
    with b.at(end_of(region.entry)):
        yield_(b, body(region.entry.arguments))
    return region


def generate(
    b: Builder, type: TensorType, dynamic_sizes: Sequence[Value], body: ElementBody
) -> Value:
    regions = [_element_region(b, type.rank, body)]
    return b.create(creation.GenerateOp, dynamic_sizes, results=[type], regions=regions).result


def extract(b: Builder, tensor: Value, indices: Sequence[Value] = ()) -> Value:
    return b.value(access.ExtractOp, tensor, indices, type=element_type(tensor.type))


def insert(b: Builder, scalar: Value, dest: Value, indices: Sequence[Value] = ()) -> Value:
    return b.value(access.InsertOp, scalar, dest, indices, type=dest.type)


def dim(b: Builder, source: Value, dimension: Mixed) -> Value:
    return b.value(access.DimOp, source, as_value(b, dimension), type=index)


def mixed_size(b: Builder, source: Value, dimension: int) -> Mixed:
    """A number if the size is static, or else a folded `tensor.dim`."""
    size = source.typed(TensorType).shape[dimension]
    return b.folded(dim(b, source, dimension)) if size == DYNAMIC else size


def mixed_sizes(b: Builder, source: Value) -> list[Mixed]:
    return [mixed_size(b, source, n) for n in range(source.typed(TensorType).rank)]


def dynamic_sizes(b: Builder, source: Value) -> list[Value]:
    """A `tensor.dim` for each `?`."""
    return [dim(b, source, n) for n in dynamic_dims(source.typed(TensorType))]


def rank(b: Builder, tensor: Value) -> Value:
    return b.value(access.RankOp, tensor, type=index)


def cast(b: Builder, source: Value, type: Type) -> Value:
    return b.value(casts.CastOp, source, type=type)


def cast_if_needed(b: Builder, source: Value, type: Type) -> Value:
    return source if source.type is type else cast(b, source, type)


def bitcast(b: Builder, source: Value, type: Type) -> Value:
    return b.value(casts.BitcastOp, source, type=type)


def extract_slice(
    b: Builder,
    source: Value,
    offsets: Sequence[Mixed],
    sizes: Sequence[Mixed],
    strides: Sequence[Mixed],
    type: Type | None = None,
) -> Value:
    box = Box(offsets, sizes, strides)
    type = type or source.type.replace(shape=static_part(sizes))
    kind = slices.ExtractSliceOp
    return b.value(kind, source, *box.operands, type=type, attributes=box.attributes)


def insert_slice(
    b: Builder,
    source: Value,
    dest: Value,
    offsets: Sequence[Mixed],
    sizes: Sequence[Mixed],
    strides: Sequence[Mixed],
) -> Value:
    box, kind = Box(offsets, sizes, strides), slices.InsertSliceOp
    return b.value(kind, source, dest, *box.operands, type=dest.type, attributes=box.attributes)


def pad(
    b: Builder,
    source: Value,
    low: Sequence[Mixed],
    high: Sequence[Mixed],
    padding: Value | Region,
    type: Type | None = None,
    *,
    nofold: bool = False,
) -> Value:
    """`padding` is the value to pad with, or a detached region that computes it."""
    before, after = static_part(low), static_part(high)
    shape = slices.padded_shape(source.typed(TensorType).shape, before, after)
    body = (
        padding if isinstance(padding, Region) else _element_region(b, len(low), lambda _: padding)
    )
    return b.create(
        slices.PadOp,
        source,
        dynamic_part(low),
        dynamic_part(high),
        results=[type or TensorType(shape, element_type(source.type))],
        attributes={
            "static_low": i64_array(before),
            "static_high": i64_array(after),
            "nofold": UNIT if nofold else None,
        },
        regions=[body],
    ).result


def concat(b: Builder, inputs: Sequence[Value], dimension: int, type: Type | None = None) -> Value:
    shape = slices.concatenated_shape([v.typed(TensorType).shape for v in inputs], dimension)
    type = type or TensorType(shape, element_type(inputs[0].type))
    return b.value(slices.ConcatOp, inputs, type=type, attributes={"dim": IntegerAttr(dimension)})


def reshape(b: Builder, source: Value, shape: Value, type: Type) -> Value:
    return b.value(reshapes.ReshapeOp, source, shape, type=type)


def expand_shape(
    b: Builder, source: Value, groups: Groups, sizes: Sequence[Mixed], type: Type | None = None
) -> Value:
    shape = static_part(sizes)
    attributes = {"reassociation": groups_attr(groups), "static_output_shape": i64_array(shape)}
    type = type or TensorType(shape, element_type(source.type))
    kind = reshapes.ExpandShapeOp
    return b.value(kind, source, dynamic_part(sizes), type=type, attributes=attributes)


def collapse_shape(b: Builder, source: Value, groups: Groups, type: Type | None = None) -> Value:
    shape = collapsed_shape(source.typed(TensorType).shape, groups)
    type = type or TensorType(shape, element_type(source.type))
    attributes = {"reassociation": groups_attr(groups)}
    return b.value(reshapes.CollapseShapeOp, source, type=type, attributes=attributes)
