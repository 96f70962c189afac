"""Where the elements of a memref lie, and the types of views of it."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.shaped.reshapes import Groups, collapsed_shape
from sparse_opt.dialects.shaped.sizes import product, static_part, total
from sparse_opt.dialects.shaped.slices import Box
from sparse_opt.ir import (
    DYNAMIC,
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    MemRefType,
    StridedLayout,
    Type,
    UnrankedMemRefType,
)
from sparse_opt.ir.types import compatible_shapes


def row_major_strides(shape: Sequence[int]) -> tuple[int, ...]:
    strides, stride = [], 1
    for size in reversed(shape):
        strides.append(stride)
        stride = DYNAMIC if size <= 0 or stride == DYNAMIC else stride * size
    return tuple(reversed(strides))


def strided_layout(type: MemRefType) -> StridedLayout | None:
    """The strides and offset, however the type spells them; None if it has none."""
    layout = type.layout
    if layout is None:
        return StridedLayout(row_major_strides(type.shape))
    if isinstance(layout, AffineMap) and len(layout.results) == 1:
        coefficients = [0] * (type.rank + 1)
        if _add_terms(layout.results[0], 1, coefficients):
            return StridedLayout(tuple(coefficients[:-1]), coefficients[-1])
    return layout if isinstance(layout, StridedLayout) else None


def _add_terms(expr: AffineExpr, factor: int, coefficients: list[int]) -> bool:
    """Adds `expr * factor` to a coefficient for each dimension and a last, constant one."""
    if isinstance(expr, AffineDim) or not expr.dims:
        slot = expr.position if isinstance(expr, AffineDim) else -1
        term = factor if isinstance(expr, AffineDim) else product([factor, _number(expr)])
        coefficients[slot] = total([coefficients[slot], term])
        return True
    assert isinstance(expr, AffineBinary)
    if expr.kind == "+":
        return all(_add_terms(side, factor, coefficients) for side in (expr.lhs, expr.rhs))
    varying, scale = (expr.lhs, expr.rhs) if expr.lhs.dims else (expr.rhs, expr.lhs)
    return expr.kind == "*" and _add_terms(varying, product([factor, _number(scale)]), coefficients)


def _number(expr: AffineExpr) -> int:
    return expr.value if isinstance(expr, AffineConstant) else DYNAMIC


def strides_of(type: MemRefType) -> StridedLayout:
    """The `strided_layout` of a type that is known to have one."""
    layout = strided_layout(type)
    assert layout is not None, f"{type} has no strides"
    return layout


def layout_numbers(type: MemRefType) -> tuple[int, ...] | None:
    """The offset, and then the strides."""
    layout = strided_layout(type)
    return (layout.offset, *layout.strides) if layout else None


def with_dynamic_layout(type: MemRefType) -> MemRefType:
    return type.replace(layout=StridedLayout((DYNAMIC,) * type.rank, DYNAMIC))


def are_cast_compatible(source: Type, target: Type) -> bool:
    kinds = MemRefType | UnrankedMemRefType
    if not (isinstance(source, kinds) and isinstance(target, kinds)):
        return False
    if (source.element, source.memory_space) != (target.element, target.memory_space):
        return False
    if not (isinstance(source, MemRefType) and isinstance(target, MemRefType)):
        return isinstance(source, MemRefType) or isinstance(target, MemRefType)
    if not compatible_shapes(source.shape, target.shape):
        return False
    if source.layout is target.layout:
        return True
    first, second = layout_numbers(source), layout_numbers(target)
    if first is None or second is None:
        return False
    # Nothing steps along a dimension of size 1, so its stride does not matter.
    rows = zip(first, second, (0, *source.shape), (0, *target.shape), strict=True)
    return all(a == b or DYNAMIC in (a, b) or 1 in sizes for a, b, *sizes in rows)


def knows_at_least(source: Type, target: Type) -> bool:
    """Whether each size, stride or offset that `target` knows is known to `source` too."""
    if not (isinstance(source, MemRefType) and isinstance(target, MemRefType)):
        return False
    first, second = layout_numbers(source), layout_numbers(target)
    if first is None or second is None or source.rank != target.rank:
        return False
    pairs = zip((*source.shape, *first), (*target.shape, *second), strict=True)
    return all(a != DYNAMIC or b == DYNAMIC for a, b in pairs)


def is_safe_cast(source: MemRefType, target: MemRefType) -> bool:
    """Whether a cast is valid, and claims no stride or offset that `source` does not."""
    pairs = zip(layout_numbers(source) or (), layout_numbers(target) or (), strict=False)
    return are_cast_compatible(source, target) and all(a != DYNAMIC or b == a for a, b in pairs)


def keeps_layout(source: Type, target: Type) -> bool:
    """Whether a cast is valid, and finds each element where it is, given that the sizes agree."""
    if not isinstance(target, MemRefType):
        return source is target or are_cast_compatible(source, target)
    if not isinstance(source, MemRefType):
        return False
    if source.layout is target.layout:
        return are_cast_compatible(source, target)
    return is_safe_cast(source, target)


def subview_type(source: MemRefType, box: Box, kept: Sequence[int] | None = None) -> MemRefType:
    """The type of a view of `box`, with only the dimensions `kept`."""
    layout = strides_of(source)
    offsets, sizes, steps = map(static_part, box)
    offset = total([layout.offset, *map(product, zip(offsets, layout.strides, strict=True))])
    strides = list(map(product, zip(steps, layout.strides, strict=True)))
    kept = range(source.rank) if kept is None else kept
    return source.replace(
        shape=tuple(sizes[dim] for dim in kept),
        layout=StridedLayout(tuple(strides[dim] for dim in kept), offset),
    )


def kept_view_dims(full: MemRefType, reduced: MemRefType) -> list[int] | None:
    """The dimensions of `full` that are left in `reduced`, which lacks some of size 1."""
    wanted = list(zip(reduced.shape, strides_of(reduced).strides, strict=True))
    kept: list[int] = []
    # From the end: of two units with one stride, mlir-opt drops the first.
    for dim, stride in reversed(list(enumerate(strides_of(full).strides))):
        if wanted[-1:] == [(full.shape[dim], stride)]:
            kept.append(dim)
            wanted.pop()
        elif full.shape[dim] != 1:
            return None
    return None if wanted else kept[::-1]


def expanded_type(source: MemRefType, groups: Groups, shape: tuple[int, ...]) -> MemRefType | None:
    layout = strided_layout(source)
    if source.layout is None or layout is None:
        return source.replace(shape=shape) if layout else None
    strides = [1] * len(shape)
    for group, stride in zip(groups, layout.strides, strict=True):
        for dim in group:
            strides[dim] = product([stride, *shape[dim + 1 : group[-1] + 1]])
    return source.replace(shape=shape, layout=StridedLayout(tuple(strides), layout.offset))


def collapsed_type(source: MemRefType, groups: Groups, *, sure: bool = False) -> MemRefType | None:
    """None if a group is not contiguous, or with `sure`, if it is not known to be."""
    shape, layout = collapsed_shape(source.shape, groups), strided_layout(source)
    if source.layout is None or layout is None:
        return source.replace(shape=shape) if layout else None
    strides = []
    for group in groups:
        stepped = [dim for dim in group if source.shape[dim] != 1] or [group[0]]
        is_known = source.shape[stepped[-1]] != DYNAMIC or stepped[-1] == group[0]
        stride = layout.strides[stepped[-1]] if is_known else DYNAMIC
        strides.append(stride)
        for dim in reversed(group[:-1]):
            stride = product([stride, source.shape[dim + 1]])
            if DYNAMIC in (stride, layout.strides[dim]):
                if sure:
                    return None
            elif stride != layout.strides[dim] and source.shape[dim] != 1:
                return None
    return source.replace(shape=shape, layout=StridedLayout(tuple(strides), layout.offset))


def transposed_type(source: MemRefType, order: Sequence[int]) -> MemRefType:
    layout = strides_of(source)
    return source.replace(
        shape=tuple(source.shape[dim] for dim in order),
        layout=layout.replace(strides=tuple(layout.strides[dim] for dim in order)),
    )


def is_same_view(first: MemRefType, second: MemRefType) -> bool:
    """Whether two types differ at most in how they spell their layout."""
    return first.replace(layout=strided_layout(first)) is second.replace(
        layout=strided_layout(second)
    )


def can_cast_or_copy(source: Type, target: Type) -> bool:
    """Whether a cast that cannot fail, or else a new buffer, turns one type into the other."""
    if not isinstance(source, MemRefType):
        return source is target
    if not isinstance(target, MemRefType):
        return are_cast_compatible(source, target)
    if is_safe_cast(source, target):
        return True
    plain = target.replace(layout=None)
    return are_cast_compatible(source.replace(layout=None), plain) and is_safe_cast(plain, target)
