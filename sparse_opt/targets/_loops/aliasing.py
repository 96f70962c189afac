"""Whether two buffers can share memory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sparse_opt.dialects import arith, memref
from sparse_opt.ir import (
    Builder,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    Op,
    Value,
    bit_width,
)
from sparse_opt.storage.checking import all_of

_VIEWS = (
    memref.CastOp,
    memref.SubViewOp,
    memref.CollapseShapeOp,
    memref.ExpandShapeOp,
    memref.ReinterpretCastOp,
    memref.ReshapeOp,
    memref.ViewOp,
)


def root_of(buffer: Value) -> Value:
    while isinstance(buffer.op, _VIEWS):
        buffer = buffer.op.operands[0]
    return buffer


def are_disjoint(first: Value, second: Value) -> bool:
    """For two buffers that are in scope at once. In doubt they are not."""
    first, second = root_of(first), root_of(second)
    return _is_allocated_after(first, second) or _is_allocated_after(second, first)


def _is_allocated_after(new: Value, old: Value) -> bool:
    if not isinstance(new.op, memref.AllocOp | memref.AllocaOp) or new is old:
        return False
    holder = old.block.ancestor_of(new.op)
    is_global = isinstance(old.op, memref.GetGlobalOp)
    return is_global or (holder is not None and (old.op is None or old.op.is_before(holder)))


def has_extent(buffer: Value) -> bool:
    """Whether `test_disjoint` can tell where it begins and ends."""
    type = buffer.typed(MemRefType)
    is_plain = type.layout is None and type.memory_space is None
    is_scalar = isinstance(type.element, IntegerType | IndexType | FloatType)
    return is_plain and is_scalar and bit_width(type.element) in (8, 16, 32, 64)


def testable_overlaps(buffer: Value, others: Iterable[Value], loop: Op) -> list[Value] | None:
    """The `others` that may overlap `buffer`. None if a test before `loop` could not tell."""
    suspects = [other for other in dict.fromkeys(others) if not are_disjoint(other, buffer)]
    for other in suspects:
        if loop.defines(other) or root_of(other) is root_of(buffer):
            return None
        if not has_extent(other) or not has_extent(buffer):
            return None
    return suspects


def test_disjoint(b: Builder, buffer: Value, others: Sequence[Value]) -> Value:
    """Builds the condition that `buffer` overlaps none of `others`."""
    start, end = _extent(b, buffer)
    tests = [
        arith.ori(b, arith.cmpi(b, "ule", end, low), arith.cmpi(b, "ule", high, start))
        for low, high in (_extent(b, other) for other in others)
    ]
    return all_of(b, tests)


def size_in_bytes(b: Builder, buffer: Value) -> Value:
    type = buffer.typed(MemRefType)
    size = arith.index_constant(b, bit_width(type.element) // 8)
    for dimension in range(type.rank):
        size = arith.muli(b, size, memref.dim(b, buffer, dimension))
    return size


def _extent(b: Builder, buffer: Value) -> tuple[Value, Value]:
    size, start = size_in_bytes(b, buffer), memref.extract_aligned_pointer_as_index(b, buffer)
    return start, arith.addi(b, start, size)
