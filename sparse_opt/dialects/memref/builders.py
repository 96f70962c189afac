"""Builders of memref ops. Where a `Mixed` goes, a number or an index value will do."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from sparse_opt.dialects.memref import access, allocation, casts, layouts, views
from sparse_opt.dialects.shaped.reshapes import Groups, groups_attr
from sparse_opt.dialects.shaped.sizes import (
    Mixed,
    as_value,
    dynamic_dims,
    dynamic_part,
    static_part,
)
from sparse_opt.dialects.shaped.slices import Box
from sparse_opt.ir import (
    TRUE,
    UNIT,
    Attribute,
    Block,
    Builder,
    IntegerAttr,
    MemRefType,
    Op,
    Region,
    StridedLayout,
    StringAttr,
    Type,
    TypeAttr,
    Value,
    bool_attr,
    element_type,
    end_of,
    i32,
    i64_array,
    index,
)


def _aligned(alignment: int | None) -> dict[str, Attribute]:
    return {"alignment": IntegerAttr(alignment)} if alignment else {}


def alloc(
    b: Builder, type: Type, dynamic_sizes: Sequence[Value] = (), *, alignment: int | None = None
) -> Value:
    return b.value(allocation.AllocOp, dynamic_sizes, type=type, attributes=_aligned(alignment))


def alloca(
    b: Builder, type: Type, dynamic_sizes: Sequence[Value] = (), *, alignment: int | None = None
) -> Value:
    return b.value(allocation.AllocaOp, dynamic_sizes, type=type, attributes=_aligned(alignment))


def realloc(b: Builder, source: Value, size: Value | None, type: Type | None = None) -> Value:
    return b.value(allocation.ReallocOp, source, size, type=type or source.type)


def dealloc(b: Builder, memref: Value) -> Op:
    return b.create(allocation.DeallocOp, memref)


def global_(
    b: Builder,
    name: str,
    type: MemRefType,
    contents: Attribute | None,
    *,
    constant: bool = False,
    alignment: int | None = None,
) -> allocation.GlobalOp:
    """A private global."""
    attributes = {
        "sym_name": StringAttr(name),
        "sym_visibility": StringAttr("private"),
        "type": TypeAttr(type),
        "initial_value": contents,
        "constant": UNIT if constant else None,
    }
    return b.create(allocation.GlobalOp, attributes={**attributes, **_aligned(alignment)})


def get_global(b: Builder, target: allocation.GlobalOp) -> Value:
    return b.value(allocation.GetGlobalOp, type=target.type, attributes={"name": target.symbol})


def load(b: Builder, memref: Value, indices: Sequence[Value] = ()) -> Value:
    return b.value(access.LoadOp, memref, indices, type=element_type(memref.type))


def store(b: Builder, value: Value, memref: Value, indices: Sequence[Value] = ()) -> Op:
    return b.create(access.StoreOp, value, memref, indices)


def prefetch(b: Builder, memref: Value, indices: Sequence[Value], *, write: bool = False) -> Op:
    hints = {"isWrite": bool_attr(write), "localityHint": IntegerAttr(3, i32), "isDataCache": TRUE}
    return b.create(access.PrefetchOp, memref, indices, attributes=hints)


def copy(b: Builder, source: Value, target: Value) -> Op:
    return b.create(access.CopyOp, source, target)


def dim(b: Builder, source: Value, dimension: Mixed) -> Value:
    return b.value(access.DimOp, source, as_value(b, dimension), type=index)


def dynamic_sizes(b: Builder, source: Value) -> list[Value]:
    """A `memref.dim` for each `?`."""
    return [dim(b, source, n) for n in dynamic_dims(source.typed(MemRefType))]


def rank(b: Builder, memref: Value) -> Value:
    return b.value(access.RankOp, memref, type=index)


def extract_aligned_pointer_as_index(b: Builder, source: Value) -> Value:
    return b.value(access.ExtractAlignedPointerAsIndexOp, source, type=index)


def extract_strided_metadata(b: Builder, source: Value) -> access.ExtractStridedMetadataOp:
    type = source.typed(MemRefType)
    results = [type.replace(shape=(), layout=None), *[index] * (1 + 2 * type.rank)]
    return b.create(access.ExtractStridedMetadataOp, source, results=results)


def cast(b: Builder, source: Value, type: Type) -> Value:
    return b.value(casts.CastOp, source, type=type)


def cast_if_needed(b: Builder, source: Value, type: Type) -> Value:
    return source if source.type is type else cast(b, source, type)


def subview(
    b: Builder,
    source: Value,
    offsets: Sequence[Mixed],
    sizes: Sequence[Mixed],
    strides: Sequence[Mixed],
    type: Type | None = None,
) -> Value:
    box = Box(offsets, sizes, strides)
    type = type or layouts.subview_type(source.typed(MemRefType), box)
    return b.value(views.SubViewOp, source, *box.operands, type=type, attributes=box.attributes)


def reinterpret_cast(
    b: Builder,
    source: Value,
    offset: Mixed,
    sizes: Sequence[Mixed],
    strides: Sequence[Mixed],
    type: Type | None = None,
) -> Value:
    box, kind = Box([offset], sizes, strides), views.ReinterpretCastOp
    layout = StridedLayout(static_part(strides), *static_part([offset]))
    space = getattr(source.type, "memory_space", None)
    type = type or MemRefType(static_part(sizes), element_type(source.type), layout, space)
    return b.value(kind, source, *box.operands, type=type, attributes=box.attributes)


def view(
    b: Builder, source: Value, byte_shift: Value, type: Type, sizes: Sequence[Value] = ()
) -> Value:
    return b.value(views.ViewOp, source, byte_shift, sizes, type=type)


def reshape(b: Builder, source: Value, shape: Value, type: Type) -> Value:
    return b.value(views.ReshapeOp, source, shape, type=type)


def atomic_rmw(b: Builder, kind: str, value: Value, memref: Value, at: Sequence[Value]) -> Value:
    """Gives the old element. `kind` is one of `ATOMIC_KINDS`, or the name of the op of arith."""
    kind = re.sub("(?<=m(ax|in)[su])i$", "", kind.removeprefix("arith."))
    attributes = {"kind": IntegerAttr(access.ATOMIC_KINDS.index(kind))}
    return b.value(access.AtomicRMWOp, value, memref, at, type=value.type, attributes=attributes)


def generic_atomic_rmw(
    b: Builder, memref: Value, at: Sequence[Value], update: Callable[[Value], Value]
) -> Value:
    """Gives the old element. `update` builds the new one from it."""
    type = element_type(memref.type)
    body = Region(Block([type], b.loc))
    op = b.create(access.GenericAtomicRMWOp, memref, at, results=[type], regions=[body])
    with b.at(end_of(body.entry)):
        b.create(access.AtomicYieldOp, update(*body.entry.arguments))
    return op.result


def expand_shape(
    b: Builder, source: Value, groups: Groups, sizes: Sequence[Mixed], type: Type | None = None
) -> Value:
    shape = static_part(sizes)
    type = type or layouts.expanded_type(source.typed(MemRefType), groups, shape)
    assert type is not None, f"{source.type} has no strides"
    attributes = {"reassociation": groups_attr(groups), "static_output_shape": i64_array(shape)}
    return b.value(
        views.ExpandShapeOp, source, dynamic_part(sizes), type=type, attributes=attributes
    )


def collapse_shape(b: Builder, source: Value, groups: Groups, type: Type | None = None) -> Value:
    type = type or layouts.collapsed_type(source.typed(MemRefType), groups)
    assert type is not None, f"{source.type} is not contiguous"
    attributes = {"reassociation": groups_attr(groups)}
    return b.value(views.CollapseShapeOp, source, type=type, attributes=attributes)


def cast_or_copy(b: Builder, source: Value, type: Type, *, alignment: int | None = None) -> Value:
    """`source` as `type`: a cast if that cannot fail, or else a copy in a new buffer."""
    if not (isinstance(source.type, MemRefType) and isinstance(type, MemRefType)):
        return cast_if_needed(b, source, type)
    if layouts.is_safe_cast(source.type, type):
        return cast_if_needed(b, source, type)
    sizes = [dim(b, source, n) for n in dynamic_dims(type)]
    fresh = alloc(b, type.replace(layout=None), sizes, alignment=alignment)
    copy(b, source, fresh)
    return cast_if_needed(b, fresh, type)
