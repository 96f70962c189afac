"""Allocates and fills tensors with batch levels, whose arrays have a row for each batch.

The specifier holds the sizes of the fullest batch, and the other rows end in padding. During
insertion the first position of a row, which is zero otherwise, counts the entries of its level.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.dialects.shaped.sizes import dynamic_dims
from sparse_opt.formats import FieldKind, Levels, storage_fields
from sparse_opt.ir import Builder, MemRefType, Value, i1
from sparse_opt.levels.base import load_index
from sparse_opt.storage import arrays, widths
from sparse_opt.storage.control import either
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS, VALUES, Descriptor


def _zeros(b: Builder, type: MemRefType, sizes: Sequence[Value]) -> Value:
    array = memref.alloc(b, type, [sizes[dim] for dim in dynamic_dims(type)])
    arrays.fill_with_zeros(b, array)
    return array


def batch_sizes(tensor: Descriptor) -> list[Value]:
    return [tensor.lvl_size(level) for level in range(tensor.levels.batch_rank)]


def allocate(b: Builder, levels: Levels, lvl_sizes: Sequence[Value]) -> Descriptor:
    zero, one = arith.index_constant(b, 0), arith.index_constant(b, 1)
    fields = storage_fields(levels.encoding)
    sizes = _row_sizes(b, levels, lvl_sizes, levels.batch_rank, one)
    buffers = [
        _zeros(
            b,
            levels.buffer_type(field.element(levels)),
            [*lvl_sizes[: levels.batch_rank], sizes.get((field.kind, field.level), zero)],
        )
        for field in fields
    ]
    tensor = Descriptor(b, levels, [*buffers, st.specifier_init(b, levels.encoding)])
    for level, size in enumerate(lvl_sizes):
        tensor.set(st.LVL_SIZE, level, size)
    for (kind, owner), size in sizes.items():
        tensor.set_used(kind, owner, size)
    return tensor


def _row_sizes(
    b: Builder, levels: Levels, lvl_sizes: Sequence[Value], start: int, parents: Value
) -> dict[tuple[FieldKind, int | None], Value]:
    """The sizes of the first array under `parents` entries of the level before `start`."""
    for level, lvl_type in enumerate(levels.lvl_types[start:], start):
        if lvl_type.has_positions:
            slots = arrays.times(b, parents, lvl_type.slots_per_parent)
            return {(POSITIONS, level): arrays.plus(b, slots, int(lvl_type.has_offsets))}
        parents = arith.muli(b, parents, lvl_sizes[level])
    return {(VALUES, None): parents}


def _resized(tensor: Descriptor, array: Value, kept: Value, size: Value) -> Value:
    """Frees `array`, and gives one with rows of `size` that start with `kept` of its elements."""
    b = tensor.b
    resized = _zeros(b, array.typed(MemRefType), [*batch_sizes(tensor), size])
    arrays.copy_prefix(b, array, resized, kept)
    memref.dealloc(b, array)
    return resized


def _reserve(tensor: Descriptor, kind: FieldKind, level: int | None, size: Value) -> None:
    """Makes the rows of an array at least `size` long."""
    b, slot = tensor.b, tensor.slot(kind, level)
    array, used = tensor.parts[slot], tensor.used(kind, level)
    capacity = memref.dim(b, array, tensor.levels.batch_rank)
    is_full = arith.cmpi(b, "ugt", size, capacity)
    tensor.parts[slot] = either(
        b,
        is_full,
        array.type,
        lambda: _resized(tensor, array, used, arith.addi(b, size, capacity)),
        array,
    )
    tensor.set_used(kind, level, arith.maxui(b, used, size))


def insert(tensor: Descriptor, coordinates: Sequence[Value], value: Value) -> None:
    b, levels = tensor.b, tensor.levels
    batch = coordinates[: levels.batch_rank]
    lvl_sizes = [tensor.lvl_size(level) for level in range(levels.lvl_rank)]
    position, one = arith.index_constant(b, 0), arith.index_constant(b, 1)
    for level, lvl_type in enumerate(levels.lvl_types):
        if lvl_type.is_dense:
            position = arith.addi(b, arith.muli(b, position, lvl_sizes[level]), coordinates[level])
        elif lvl_type.has_positions:
            position = _find_or_append(tensor, level, position, coordinates)
            below = _row_sizes(
                b, levels, lvl_sizes, levels.region_end(level), arith.addi(b, position, one)
            )
            for (kind, owner), size in below.items():
                _reserve(tensor, kind, owner, size)
    tensor.store(value, VALUES, None, [*batch, position])


def _find_or_append(
    tensor: Descriptor, level: int, parent: Value, coordinates: Sequence[Value]
) -> Value:
    """The position of the entry in a compressed level and the singletons after it."""
    b, levels = tensor.b, tensor.levels
    number = partial(arith.index_constant, b)
    batch, together = coordinates[: levels.batch_rank], range(level, levels.region_end(level))
    zero, one = number(0), number(1)
    lo_slot = arrays.times(b, parent, levels.lvl_types[level].slots_per_parent)
    hi_slot = arith.addi(b, lo_slot, one)
    positions = tensor.array(POSITIONS, level)
    count, hi = (load_index(b, positions, [*batch, at]) for at in (zero, hi_slot))
    stride = tensor.field(COORDINATES, level).stride

    def place(position: Value, member: int) -> list[Value]:
        column = number((member - level) % stride)
        return [*batch, arith.addi(b, arith.muli(b, position, number(stride)), column)]

    started = scf.if_(b, arith.cmpi(b, "ne", hi, zero), [i1])
    with started.then():
        same = arith.bool_constant(b, levels.lvl_types[together[-1]].unique)
        for member in together:
            at = place(arith.subi(b, count, one), member)
            stored = load_index(b, tensor.array(COORDINATES, member), at)
            same = arith.andi(b, same, arith.cmpi(b, "eq", stored, coordinates[member]))
        started.yield_(same)
    with started.otherwise():
        tensor.store(count, POSITIONS, level, [*batch, lo_slot])
        started.yield_(arith.bool_constant(b, False))
    count = arith.select(b, started.results[0], count, arith.addi(b, count, one))
    widths.check_fits(b, count, levels, POSITIONS, level)
    for slot in (zero, hi_slot):
        tensor.store(count, POSITIONS, level, [*batch, slot])
    position = arith.subi(b, count, one)
    for member in together:
        widths.check_fits(b, coordinates[member], levels, COORDINATES, member)
        _reserve(tensor, COORDINATES, member, arith.muli(b, count, number(stride)))
        tensor.store(coordinates[member], COORDINATES, member, place(position, member))
    return position


def finish(tensor: Descriptor) -> None:
    """Completes the positions, and cuts the rows to their size: a view cannot do that."""
    for slot, (kind, level, _) in enumerate(tensor.fields):
        used = tensor.used(kind, level)
        tensor.parts[slot] = _resized(tensor, tensor.parts[slot], used, used)
        if kind is POSITIONS and level is not None:
            body = partial(_finish_row, tensor, level, used)
            arrays.for_each_index(tensor.b, batch_sizes(tensor), body)


def _finish_row(
    tensor: Descriptor, level: int, size: Value, batch: Sequence[Value], _: Sequence[Value]
) -> list[Value]:
    b, positions = tensor.b, tensor.array(POSITIONS, level)
    first, nothing = arith.index_constant(b, 0), arith.zero(b, tensor.levels.pos_type)
    closes_gaps = tensor.levels.lvl_types[level].has_offsets
    with scf.for_(b, first, size, carry=[nothing]) as loop:
        at = [*batch, loop.index]
        is_counter = arith.cmpi(b, "eq", loop.index, first)
        position = arith.select(b, is_counter, nothing, memref.load(b, positions, at))
        if closes_gaps:
            position = arith.maxui(b, position, loop.carried[0])
        memref.store(b, position, positions, at)
        loop.yield_(position)
    return []
