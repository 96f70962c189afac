"""Makes a tensor of arrays that the program supplies, and copies a tensor's arrays out."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, bufferization, memref
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, storage_fields
from sparse_opt.ir import Builder, MemRefType, Value
from sparse_opt.levels import level_storage
from sparse_opt.storage import arrays, widths
from sparse_opt.storage.descriptor import COORDINATES, VALUES, Descriptor


def as_rows(b: Builder, buffer: Value, levels: Levels) -> Value:
    """Flattens all but the batch dimensions."""
    batch_rank, rank = levels.batch_rank, buffer.typed(MemRefType).rank
    if rank == batch_rank + 1:
        return buffer
    groups = [*([dim] for dim in range(batch_rank)), list(range(batch_rank, rank))]
    return memref.collapse_shape(b, buffer, groups)


def assemble(b: Builder, levels: Levels, given: Sequence[Value]) -> Descriptor:
    """The tensor uses the buffers of `given`. Its positions tell how much of them."""
    buffers = []
    for field, array in zip(storage_fields(levels.encoding), given, strict=True):
        rows = as_rows(b, bufferization.to_buffer(b, array), levels)
        buffers.append(memref.cast(b, rows, levels.buffer_type(field.element(levels))))
    tensor = Descriptor(b, levels, [*buffers, st.specifier_init(b, levels.encoding)])
    if not levels.batch_rank:
        _measure(tensor, ())
        return tensor

    def widen(batch: Sequence[Value], largest: Sequence[Value]) -> list[Value]:
        one_batch = Descriptor(b, levels, tensor.parts)
        _measure(one_batch, batch)
        sizes = [b.folded(one_batch.used(kind, level)) for kind, level, _ in tensor.fields]
        return [arith.maxui(b, *pair) for pair in zip(largest, sizes, strict=True)]

    lvl_sizes = arith.index_constants(b, levels.lvl_shape)
    nothing = [arith.index_constant(b, 0)] * len(buffers)
    sizes = arrays.for_each_index(b, lvl_sizes[: levels.batch_rank], widen, nothing)
    _set_sizes(tensor, lvl_sizes, sizes)
    return tensor


def _set_sizes(tensor: Descriptor, lvl_sizes: Sequence[Value], used_sizes: Sequence[Value]) -> None:
    for level, size in enumerate(lvl_sizes):
        tensor.set(st.LVL_SIZE, level, size)
    for field, size in zip(tensor.fields, used_sizes, strict=True):
        tensor.set_used(field.kind, field.level, size)


def adopt(
    b: Builder,
    levels: Levels,
    buffers: Sequence[Value],
    lvl_sizes: Sequence[Value],
    used_sizes: Sequence[Value],
) -> Descriptor:
    tensor = Descriptor(b, levels, [*buffers, st.specifier_init(b, levels.encoding)])
    if used_sizes:
        _set_sizes(tensor, lvl_sizes, used_sizes)
    else:
        _measure(tensor, (), lvl_sizes)
    widths.check_filled(tensor, levels)
    return tensor


def _measure(tensor: Descriptor, batch: Sequence[Value], lvl_sizes: Sequence[Value] = ()) -> None:
    """Fills in the specifier from the positions of one batch. The sizes default to the type's."""
    b, levels = tensor.b, tensor.levels
    count = one = arith.index_constant(b, 1)
    for level, lvl_type in enumerate(levels.lvl_types):
        size = lvl_sizes[level] if lvl_sizes else arith.index_constant(b, levels.lvl_shape[level])
        tensor.set(st.LVL_SIZE, level, size)
        count = level_storage(tensor, level).measure(count, size, batch, one)
        if lvl_type.is_sparse and (field := tensor.field(COORDINATES, level)).level == level:
            stride = arith.index_constant(b, field.stride) if field.stride > 1 else None
            tensor.set_used(COORDINATES, level, arith.muli(b, count, stride) if stride else count)
    tensor.set_used(VALUES, None, count)
