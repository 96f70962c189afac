"""Allocates the storage of an empty tensor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, memref
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import FieldKind, Levels, dim_part, storage_fields
from sparse_opt.ir import DYNAMIC, Builder, Value
from sparse_opt.storage import arrays
from sparse_opt.storage.checking import require
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS, VALUES, Descriptor
from sparse_opt.storage.reading import level_size

_DEFAULT_CAPACITY = 16


def allocate(
    b: Builder,
    levels: Levels,
    lvl_sizes: Sequence[Value],
    size_hint: Value | None = None,
    *,
    zeroed: bool = False,
) -> Descriptor:
    """An empty tensor without batch levels. Its arrays have room for `size_hint` entries."""
    capacities = _capacities(b, levels, lvl_sizes, size_hint)
    buffers = []
    for field in storage_fields(levels.encoding):
        type = levels.buffer_type(field.element(levels))
        buffers.append(memref.alloc(b, type, [capacities[field.kind]]))
        if zeroed:
            arrays.fill_with_zeros(b, buffers[-1])
    tensor = Descriptor(b, levels, [*buffers, st.specifier_init(b, levels.encoding)])
    first_position = arith.zero(b, levels.pos_type)
    for level, size in enumerate(lvl_sizes):
        tensor.set(st.LVL_SIZE, level, size)
        if levels.lvl_types[level].has_positions:
            tensor.push_back(POSITIONS, level, first_position)
    tensor.open_entry(0, [size.constant_int for size in lvl_sizes])
    return tensor


def check_whole_blocks(
    b: Builder, levels: Levels, dim_sizes: Sequence[Value] | Mapping[int, Value]
) -> None:
    """Stops the program if a dynamic size does not divide into its blocks."""
    for part in map(dim_part, levels.dim_to_lvl.results):
        if part and part.kind == "mod" and levels.dim_shape[part.dim] == DYNAMIC:
            rest = arith.remui(b, dim_sizes[part.dim], arith.index_constant(b, part.block))
            whole = arith.cmpi(b, "eq", rest, arith.index_constant(b, 0))
            message = f"dimension {part.dim} does not divide into blocks of {part.block}"
            require(b, whole, message)


def level_sizes(b: Builder, levels: Levels, dim_sizes: Sequence[Value]) -> list[Value]:
    check_whole_blocks(b, levels, dim_sizes)
    return [level_size(b, levels, level, dim_sizes) for level in range(levels.lvl_rank)]


def nonzero_hint(b: Builder, size_hint: Value | None) -> Value | None:
    """An array grows by doubling, so one that is appended to must not start without room."""
    if size_hint is None or (size_hint.constant_int or 0) > 0:
        return size_hint
    return arith.maxsi(b, size_hint, arith.index_constant(b, 1))


def _capacities(
    b: Builder, levels: Levels, lvl_sizes: Sequence[Value], size_hint: Value | None
) -> dict[FieldKind, Value]:
    if levels.is_all_dense:
        return {VALUES: reduce(partial(arith.muli, b), lvl_sizes)}
    if size_hint is None:
        return dict.fromkeys(FieldKind, arith.index_constant(b, _DEFAULT_CAPACITY))
    if levels.encoding.aos_coo_start == 0:
        positions = arith.index_constant(b, 2)
        coordinates = arith.muli(b, arith.index_constant(b, levels.lvl_rank), size_hint)
    elif levels.is_rows:
        positions, coordinates = arith.addi(b, size_hint, arith.index_constant(b, 1)), size_hint
    else:
        positions = coordinates = arith.index_constant(b, _DEFAULT_CAPACITY)
    return {POSITIONS: positions, COORDINATES: coordinates, VALUES: size_hint}
