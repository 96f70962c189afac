"""Lists in which each entry is a number or a value, and the rules for sizes and subscripts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeAlias, TypeVar

from sparse_opt.ir import (
    DYNAMIC,
    Builder,
    DenseArrayAttr,
    Op,
    ShapedType,
    Value,
    i64,
    index,
    index_attr,
)
from sparse_opt.ir.diagnostics import plural

ShapedT = TypeVar("ShapedT", bound=ShapedType)

Mixed: TypeAlias = int | Value
"""An index that is known now, or at run time."""

I64_ARRAY = ("an array<i64>", lambda array: array.element is i64)

SHAPED_LIKE = {
    "bufferization.clone": 0,
    "bufferization.materialize_in_destination": 1,
    "bufferization.to_buffer": 0,
    "bufferization.to_tensor": 0,
    "memref.assume_alignment": 0,
    "memref.cast": 0,
    "memref.memory_space_cast": 0,
    "sparse_tensor.compress": 4,
    "sparse_tensor.convert": 0,
    "sparse_tensor.load": 0,
    "sparse_tensor.reorder_coo": 0,
    "tensor.bitcast": 0,
    "tensor.cast": 0,
    "tensor.insert": 1,
    "tensor.insert_slice": 1,
    "vector.transfer_write": 1,
}
"""For some ops, the operand whose shape the result has."""


def static_part(entries: Iterable[Mixed]) -> tuple[int, ...]:
    """The numbers, with `DYNAMIC` for each value."""
    return tuple(DYNAMIC if isinstance(entry, Value) else entry for entry in entries)


def dynamic_part(entries: Iterable[Mixed]) -> list[Value]:
    return [entry for entry in entries if isinstance(entry, Value)]


def mix(static: Iterable[int], dynamic: Iterable[Value]) -> list[Mixed]:
    """The inverse of `static_part` and `dynamic_part`."""
    values = iter(dynamic)
    return [next(values) if entry == DYNAMIC else entry for entry in static]


def known(entry: Mixed) -> int | None:
    """The number that an entry is, or that its value is a constant of."""
    return entry.constant_int if isinstance(entry, Value) else entry


def with_constants(entries: Iterable[Mixed], least: int = DYNAMIC + 1) -> list[Mixed]:
    """`entries` with numbers in place of the constants that are at least `least`."""
    return [e if (n := known(e)) is None or n < least else n for e in entries]


def same_entries(first: Sequence[Mixed], second: Sequence[Mixed]) -> bool:
    return with_constants(first) == with_constants(second)


def as_value(b: Builder, entry: Mixed) -> Value:
    return entry if isinstance(entry, Value) else b.constant(index_attr(entry), index)


def dynamic_dims(type: ShapedType) -> list[int]:
    return [dim for dim, size in enumerate(type.shape) if size == DYNAMIC]


def queried_dim(source: Value, dim: Value) -> int | None:
    """The dimension of `source` that `dim` names, if that is known and exists."""
    position, type = dim.constant_int, source.type
    if position is not None and isinstance(type, ShapedType) and 0 <= position < type.rank:
        return position
    return None


def verify_dynamic_sizes(op: Op, type: ShapedType, sizes: Sequence[Value]) -> None:
    wanted = type.shape.count(DYNAMIC)
    if len(sizes) != wanted:
        needed = plural(wanted, "size")
        raise op.error(f"needs {needed}, one for each '?' of {type}, but has {len(sizes)}")


def verify_subscripts(op: Op, container: Value, indices: Sequence[Value], element: Value) -> None:
    type = container.typed(ShapedType)
    if len(indices) != type.rank:
        raise op.error(f"needs {plural(type.rank, 'subscript')} for {type}, but has {len(indices)}")
    if element.type is not type.element:
        raise op.error(f"accesses {element.type}, but the elements of {type} are {type.element}")


def verify_mixed(
    op: Op, noun: str, static: DenseArrayAttr, dynamic: Sequence[Value], count: int
) -> None:
    if len(static.values) != count:
        raise op.error(f"needs {plural(count, noun)}, but has {len(static.values)}")
    wanted = static.values.count(DYNAMIC)
    if len(dynamic) != wanted:
        raise op.error(f"needs {plural(wanted, f'dynamic {noun}')}, but has {len(dynamic)}")


def verify_same_element(op: Op, source: Value, target: Value) -> None:
    first, second = (getattr(value.type, "element", None) for value in (source, target))
    if first is not second:
        raise op.error(f"cannot change the element type from {first} to {second}")


def product(factors: Iterable[int]) -> int:
    """Of sizes or strides, any of which may be `DYNAMIC`."""
    total = 1
    for factor in factors:
        if factor == 0:
            return 0
        total = DYNAMIC if DYNAMIC in (total, factor) else total * factor
    return total


def total(terms: Iterable[int]) -> int:
    """The sum of sizes or offsets, any of which may be `DYNAMIC`."""
    listed = list(terms)
    return DYNAMIC if DYNAMIC in listed else sum(listed)


def refined(type: ShapedT, sizes: Iterable[Value]) -> tuple[ShapedT, list[Value]]:
    """`type` with the constants among its dynamic `sizes`, and the sizes that stay dynamic."""
    entries = with_constants(mix(type.shape, sizes), 0)
    return type.replace(shape=static_part(entries)), dynamic_part(entries)


def size_operand(type: ShapedType, sizes: Sequence[Value], dim: int) -> Value:
    """The one among the dynamic `sizes` of `type` that is for `dim`."""
    return sizes[type.shape[:dim].count(DYNAMIC)]


def dynamic_queried_dim(source: Value, dim: Value) -> int | None:
    """`queried_dim`, if the size of that dimension is not static."""
    position = queried_dim(source, dim)
    is_dynamic = position is not None and source.typed(ShapedType).shape[position] == DYNAMIC
    return position if is_dynamic else None
