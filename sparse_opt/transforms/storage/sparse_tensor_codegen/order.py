"""Holds the insertions of a program to the order that generated storage needs."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Op, Value, i1, index
from sparse_opt.levels.base import load_index
from sparse_opt.storage import insertion, order
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.checking import all_of, require
from sparse_opt.storage.control import either
from sparse_opt.storage.descriptor import COORDINATES, POSITIONS, Descriptor
from sparse_opt.transforms.storage.sparse_tensor_codegen.context import Context


def check_insertion(
    op: Op, dest: Value, target: Descriptor, coordinates: Sequence[Value], context: Context
) -> None:
    b, levels, count = target.b, target.levels, len(target.parts)
    if order.CHECKS_ORDER not in op.attributes or levels.is_all_dense:
        return
    if dest in context.borrowed:
        problem = "cannot grow a tensor that is assembled, or a slice"
        require(b, arith.bool_constant(b, False), f"'{op.name}' {problem}")

    def define(arguments: Sequence[Value]) -> list[Value]:
        inner, at = Descriptor(b, levels, arguments[:count]), arguments[count:]
        is_in_order = order.may_append(_Batch(inner, at[: levels.batch_rank]), at)
        roomy = inner.arrays if levels.batch_rank else [_with_room(inner, a) for a in inner.arrays]
        return [*roomy, is_in_order]

    name, results = insertion.function_name("_may_insert", levels), [*target.types[:-1], i1]
    *target.parts[:-1], is_in_order = context.helpers.call(
        b, name, [*target.parts, *coordinates], results, define
    )
    order.require_order(b, op, is_in_order)


def _with_room(tensor: Descriptor, array: Value) -> Value:
    """An array grows by doubling, which would leave one of no length as it is."""
    b, zero = tensor.b, arith.index_constant(tensor.b, 0)
    is_empty = arith.cmpi(b, "eq", memref.dim(b, array, 0), zero)
    return either(
        b, is_empty, array.type, lambda: memref.realloc(b, array, arith.one(b, index)), array
    )


class _Batch:
    """Until a tensor is finished, the positions of a parent without entries are zero."""

    def __init__(self, tensor: Descriptor, batch: Sequence[Value]) -> None:
        self.tensor, self.batch = tensor, batch
        self.b, self.levels = tensor.b, tensor.levels

    def lvl_size(self, level: int) -> Value:
        return self.tensor.lvl_size(level)

    def entry_count(self, level: int) -> Value:
        if self.batch:
            return self._position(level, arith.index_constant(self.b, 0))
        return self.tensor.entry_count(level)

    def coordinate(self, level: int, position: Value) -> Value:
        _, first, stride = self.tensor.field(COORDINATES, level)
        at = plus(self.b, times(self.b, position, stride), level - (first or 0))
        return load_index(self.b, self.tensor.array(COORDINATES, level), [*self.batch, at])

    def takes_value_at(self, position: Value) -> Value:
        return arith.bool_constant(self.b, True)

    def _position(self, level: int, slot: Value) -> Value:
        return load_index(self.b, self.tensor.array(POSITIONS, level), [*self.batch, slot])

    def _is_zero(self, number: Value) -> Value:
        return arith.cmpi(self.b, "eq", number, arith.index_constant(self.b, 0))

    def standing(self, level: int, parent: Value) -> order.Standing:
        b, lvl_type, count = self.b, self.levels.lvl_types[level], self.entry_count(level)
        if not lvl_type.has_positions:
            start = times(b, parent, lvl_type.width)
            is_ahead = arith.cmpi(b, "ule", count, start)
            reaches = arith.cmpi(b, "ule", count, plus(b, start, lvl_type.width))
            return order.Standing(is_ahead, arith.xori(b, is_ahead, reaches))
        slot = plus(b, times(b, parent, lvl_type.slots_per_parent), 1)
        end, slots = self._position(level, slot), self.tensor.used(POSITIONS, level)
        is_empty, no = self._is_zero(count), arith.bool_constant(b, False)
        is_latest = arith.andi(b, arith.cmpi(b, "eq", end, count), arith.is_nonzero(b, count))
        is_ahead = self._is_zero(end)
        if lvl_type.has_offsets:
            # Finishing a tensor gives the later parents positions, which would go stale.
            following = plus(b, slot, 1)
            has_later, yes = arith.cmpi(b, "ult", following, slots), arith.bool_constant(b, True)
            is_open = either(
                b, has_later, i1, lambda: self._is_zero(self._position(level, following)), yes
            )
            is_latest = arith.andi(b, is_latest, is_open)
            is_ahead = either(
                b,
                is_ahead,
                i1,
                lambda: arith.cmpi(b, "eq", self._end_up_to(level, slot), count),
                no,
            )
        if self.batch:  # A finished batch no longer counts its entries.
            yes = arith.bool_constant(b, True)
            is_unfinished = either(
                b,
                is_empty,
                i1,
                lambda: self._is_zero(self._end_up_to(level, plus(b, slots, -1))),
                yes,
            )
            is_ahead = arith.andi(b, is_ahead, is_unfinished)
        return order.Standing(is_ahead, is_latest)

    def _end_up_to(self, level: int, slot: Value) -> Value:
        """The last position that is not zero. Entries in order pass over each slot only once."""
        b = self.b
        loop = scf.while_(b, [slot, arith.index_constant(b, 0)])
        with loop.before() as (at, found):
            goes_on = all_of(b, [arith.is_nonzero(b, at), self._is_zero(found)])
            loop.condition(goes_on, [at, found])
        with loop.after() as (at, _):
            loop.yield_(plus(b, at, -1), self._position(level, at))
        return loop.results[1]
