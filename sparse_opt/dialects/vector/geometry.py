"""Where the elements of a vector lie, and where an op takes them from."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from sparse_opt.dialects.vector.ops import BroadcastOp, PositionedOp, broadcasts_to
from sparse_opt.dialects.vector.reshaping import ShapeCastOp, TransposeOp
from sparse_opt.ir import Type, Value, VectorType

MOST_ELEMENTS_TO_COPY = 256
"""A larger constant that has other users is not copied to change a part of it."""


def shape_of(type: Type) -> tuple[int, ...]:
    return type.shape if isinstance(type, VectorType) else ()


def dimensions(type: Type) -> list[tuple[int, bool]]:
    """Each size, with whether it is scalable."""
    return list(zip(type.shape, type.scalable, strict=True)) if isinstance(type, VectorType) else []


UNIT_DIMENSION = (1, False)


def flatten(position: Sequence[int], shape: Sequence[int]) -> int:
    flat = 0
    for subscript, size in zip(position, shape, strict=True):
        flat = flat * size + subscript
    return flat


def unflatten(flat: int, shape: Sequence[int]) -> list[int]:
    position = []
    for size in reversed(shape):
        flat, subscript = divmod(flat, size)
        position.append(subscript)
    return position[::-1]


def flat_range(op: PositionedOp, whole: VectorType) -> range | None:
    """The row-major positions of the part that `op` refers to, if they are known."""
    start, count = 0, whole.element_count
    for subscript, size in zip(op.static_position.values, whole.shape, strict=False):
        if subscript < 0:
            return None
        count //= size
        start += subscript * count
    return None if any(whole.scalable) else range(start, start + count)


def flat_box(offsets: Sequence[int], sizes: Sequence[int], shape: Sequence[int]) -> list[int]:
    """The row-major positions of a box. Offsets that are left out are 0."""
    starts = [*offsets, *[0] * (len(shape) - len(offsets))]
    spans = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    return [flatten(position, shape) for position in product(*spans)]


def broadcast_source(value: Value) -> Value | None:
    """What `value` repeats. A shape_cast that only adds leading units is a broadcast too."""
    op = value.op
    if isinstance(op, BroadcastOp):
        return op.source
    if isinstance(op, ShapeCastOp):
        source, output = dimensions(op.source.type), dimensions(value.type)
        if len(output) >= len(source) and output[len(output) - len(source) :] == source:
            return op.source
    return None


def splat_source(value: Value) -> Value | None:
    """The scalar that all elements of `value` are."""
    op = value.defined_by(BroadcastOp)
    return op.source if op and not isinstance(op.source.type, VectorType) else None


def repetition(source: Type, target: VectorType) -> list[tuple[bool, int, int]] | None:
    """How a broadcast orders its elements: runs of (whether it repeats, size, scalable sizes)."""
    if not broadcasts_to(source, target):
        return None
    given = [UNIT_DIMENSION] * (target.rank - len(shape_of(source))) + dimensions(source)
    runs: list[tuple[bool, int, int]] = []
    for old, (size, scalable) in zip(given, dimensions(target), strict=True):
        if (size, scalable) != UNIT_DIMENSION:
            repeats = old == UNIT_DIMENSION
            _, count, scales = runs.pop() if runs and runs[-1][0] == repeats else (repeats, 1, 0)
            runs.append((repeats, count * size, scales + scalable))
    return runs


def keeps_order(op: TransposeOp) -> bool:
    """Whether the transpose only moves dimensions of size 1."""
    sizes = dimensions(op.source.type)
    moved = [dim for dim in op.permutation.values if sizes[dim] != UNIT_DIMENSION]
    return moved == sorted(moved)
