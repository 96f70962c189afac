"""Small pieces of code on the memrefs that store a tensor."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, linalg, memref, scf
from sparse_opt.dialects.shaped.sizes import Mixed, dynamic_dims
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, Type, Value, element_type, index
from sparse_opt.levels.base import zero_extend

LoopBody = Callable[[Sequence[Value], Sequence[Value]], Sequence[Value]]
"""From the indices and what is carried, builds what to carry on."""


def for_each_index(
    b: Builder, sizes: Sequence[Value], body: LoopBody, carry: Sequence[Value] = ()
) -> Sequence[Value]:
    """A nest of loops, one for each of `sizes`."""

    def nest(outer: Sequence[Value], carried: Sequence[Value]) -> Sequence[Value]:
        if len(outer) == len(sizes):
            return body(outer, carried)
        with scf.for_(b, arith.index_constant(b, 0), sizes[len(outer)], carry=carried) as loop:
            loop.yield_(*nest([*outer, loop.index], loop.carried))
        return loop.results

    return nest((), carry)


def row_counts(b: Builder, array: Value) -> list[Mixed]:
    """The sizes of the batch dimensions."""
    shape = array.typed(MemRefType).shape[:-1]
    return [memref.dim(b, array, dim) if n == DYNAMIC else n for dim, n in enumerate(shape)]


def prefix(b: Builder, array: Value, size: Value) -> Value:
    """A view of the first `size` elements of each row."""
    type = array.typed(MemRefType)
    rows = row_counts(b, array)
    zeros, ones = [0] * type.rank, [1] * type.rank
    plain = None if rows else type.replace(shape=(DYNAMIC,))
    return memref.subview(b, array, zeros, [*rows, size], ones, plain)


def copy_prefix(b: Builder, source: Value, target: Value, size: Value) -> None:
    """Copies the first `size` elements of each row."""
    # A view of a memref that is known to be empty does not verify.
    if 0 not in (*source.typed(MemRefType).shape, *target.typed(MemRefType).shape):
        view = prefix(b, target, size)
        memref.copy(b, prefix(b, source, size), view)


def copy_range(
    b: Builder, source: Value, first: Value, target: Value, to: Value, size: Value
) -> None:
    old, new = (
        memref.subview(b, a, [at], [size], [1]) for a, at in [(source, first), (target, to)]
    )
    memref.copy(b, old, new)


def allocate_like(b: Builder, array: Value, type: MemRefType) -> Value:
    return memref.alloc(b, type, [memref.dim(b, array, dim) for dim in dynamic_dims(type)])


def copy_of(b: Builder, array: Value) -> Value:
    copy = allocate_like(b, array, array.typed(MemRefType))
    memref.copy(b, array, copy)
    return copy


def mapped(b: Builder, array: Value, type: MemRefType, convert: Callable[[Value], Value]) -> Value:
    """A new array of `type` that holds `convert` of each element."""
    sizes = [memref.dim(b, array, dim) for dim in range(type.rank)]
    result = memref.alloc(b, type, [sizes[dim] for dim in dynamic_dims(type)])

    def move(at: Sequence[Value], _: Sequence[Value]) -> list[Value]:
        memref.store(b, convert(memref.load(b, array, at)), result, at)
        return []

    for_each_index(b, sizes, move)
    return result


def fill_with_zeros(b: Builder, array: Value) -> None:
    linalg.fill(b, arith.zero(b, element_type(array.type)), array)


def new_array(b: Builder, element: Type, size: Value) -> Value:
    return memref.alloc(b, MemRefType((DYNAMIC,), element), [size])


def zeros(b: Builder, element: Type, size: Value) -> Value:
    array = new_array(b, element, size)
    fill_with_zeros(b, array)
    return array


def plus(b: Builder, value: Value, number: int) -> Value:
    return arith.addi(b, value, arith.int_constant(b, number, value.type)) if number else value


def times(b: Builder, value: Value, number: int) -> Value:
    return value if number == 1 else arith.muli(b, value, arith.int_constant(b, number, value.type))


def row_major(b: Builder, at: Sequence[Value], sizes: Sequence[Value]) -> Value:
    """The number of a point in a box."""
    position = arith.zero(b, index)
    for coordinate, size in zip(at, sizes, strict=True):
        position = arith.addi(b, arith.muli(b, position, size), coordinate)
    return position


def product(b: Builder, first: Value, second: Value) -> Value:
    """Of two sizes. One that would wrap around stays too large to be allocated."""
    return second if first.constant_int == 1 else capped_product(b, first, second)


def capped_product(b: Builder, first: Value, second: Value) -> Value:
    low, high = b.create(arith.MulUIExtendedOp, first, second, results=[index] * 2).results
    too_large = arith.index_constant(b, 1 << 62)
    return arith.select(b, arith.is_nonzero(b, high), too_large, arith.minui(b, low, too_large))


def counts_to_starts(b: Builder, array: Value, size: Value) -> Value:
    """Replaces each of `size` numbers with the sum of those before it. Gives the sum of all."""
    nothing = arith.zero(b, element_type(array.type))
    with scf.for_(b, arith.index_constant(b, 0), size, carry=[nothing]) as loop:
        count = memref.load(b, array, [loop.index])
        memref.store(b, loop.carried[0], array, [loop.index])
        loop.yield_(arith.addi(b, loop.carried[0], count))
    return zero_extend(b, loop.results[0], index)
