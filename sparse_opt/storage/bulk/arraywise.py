"""Conversions in which each element has its place in the new arrays from the start."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, memref
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.formats import Levels, storage_fields
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels.base import store_index
from sparse_opt.storage import arrays, filling
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.grid import on_grid


def cast_values(b: Builder, source: Value, new: Levels) -> Value:
    """For a tensor that has the same encoding."""
    copies, used = [], []
    for field in storage_fields(new.encoding):
        array, element = st.field_array(b, source, field), field.element(new)
        used.append(size := memref.dim(b, array, 0))
        copies.append(arrays.new_array(b, element, arith.maxui(b, size, arith.one(b, index))))
        with on_grid(b, size) as slot:
            value = filling.cast_element(b, memref.load(b, array, [slot.index]), element)
            memref.store(b, value, copies[-1], [slot.index])
    sizes = [st.lvl(b, source, n) for n in range(new.lvl_rank)]
    return st.adopt(b, copies, sizes, new.type, used)


def in_groups(b: Builder, dense: Value, new: Levels, sizes: Sequence[Value]) -> Value:
    """A tensor with a padded level, from a plain one. `sizes` are those of the levels."""
    *outer, length = sizes
    width, one = new.lvl_types[-1].width, arith.one(b, index)
    room = arith.maxui(b, times(b, reduce(partial(arrays.product, b), outer, one), width), one)
    coordinates, values = (arrays.new_array(b, type, room) for type in (new.crd_type, new.element))

    def store(place: Value, _: Sequence[Value], value: Value, slot: Value) -> Value:
        store_index(b, place, coordinates, slot)
        memref.store(b, value, values, [slot])
        return plus(b, slot, 1)

    with on_grid(b, *outer or [one]) as group:
        at = [*group.op.induction_vars][: len(outer)]
        first = times(b, arrays.row_major(b, at, outer), width)
        filling.fill_group(b, dense, new, at, length, first, store)
    return st.adopt(b, [coordinates, values], sizes, new.type)
