"""Checks what LLVM's runtime library takes on trust: the order of entries, and that they fit."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref
from sparse_opt.formats import FieldKind, StorageField, levels_of
from sparse_opt.ir import Builder, Op, Value, i1
from sparse_opt.levels.base import load_index
from sparse_opt.storage import allocation, insertion, order, widths
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.helpers import Helpers
from sparse_opt.storage.runtime_calls import RuntimeCalls
from sparse_opt.transforms.storage.sparse_tensor_conversion.arrays import LibraryTensor

POSITIONS, COORDINATES, VALUES = FieldKind


class CheckedCalls(RuntimeCalls):
    """One serves a whole run of the pass."""

    def __init__(self, *, of_fits: bool) -> None:
        super().__init__()
        self.freed_workspaces: set[Value] = set()
        self._of_fits = of_fits
        self._helpers = Helpers()

    def watches_entries(self, op: Op) -> bool:
        is_narrow = self._of_fits and widths.any_may_wrap(levels_of(op.result))
        return is_narrow or order.CHECKS_ORDER in op.attributes

    def check_entry(self, b: Builder, op: Op, pointer: Value, coordinates: Sequence[Value]) -> None:
        """Before `op` inserts it."""
        levels = levels_of(op.result)
        for level, lvl_type in enumerate(levels.lvl_types):
            if self._of_fits and lvl_type.is_sparse:
                widths.check_fits(b, coordinates[level], levels, COORDINATES, level)

        def define(arguments: Sequence[Value]) -> list[Value]:
            return [order.may_append(_Filling(b, self, levels, arguments[0]), arguments[1:])]

        if order.CHECKS_ORDER in op.attributes and not levels.is_all_dense:
            name = insertion.function_name("_may_insert", levels)
            (is_in_order,) = self._helpers.call(b, name, [pointer, *coordinates], [i1], define)
            order.require_order(b, op, is_in_order)

    def check_file(self, b: Builder, op: Op, dim_sizes: Sequence[Value]) -> None:
        """Before `op` reads it."""
        if self._of_fits:
            allocation.check_whole_blocks(b, levels_of(op.result), dim_sizes)

    def check_filled(self, b: Builder, op: Op, pointer: Value, *, unseen: bool = False) -> None:
        """For the result of `op`, whose coordinates may have gone in `unseen`."""
        if not self._of_fits:
            return
        tensor = _Filling(b, self, levels_of(op.result), pointer)
        widths.check_filled(tensor, tensor.levels)
        for level, lvl_type in enumerate(tensor.levels.lvl_types):
            if lvl_type.has_positions:
                widths.check_count_fits(tensor, tensor.levels, level)
            if lvl_type.is_sparse and unseen:
                widths.check_level_fits(tensor, tensor.levels, level)


class _Filling(LibraryTensor):
    """The library adds the positions of a parent when it leaves it for a later one."""

    def entry_count(self, level: int) -> Value:
        return memref.dim(self.b, self.array(StorageField(COORDINATES, level)), 0)

    def coordinate(self, level: int, position: Value) -> Value:
        return load_index(self.b, self.array(StorageField(COORDINATES, level)), [position])

    def takes_value_at(self, position: Value) -> Value:
        stored = memref.dim(self.b, self.array(StorageField(VALUES)), 0)
        return arith.cmpi(self.b, "uge", position, stored)

    def standing(self, level: int, parent: Value) -> order.Standing:
        b, lvl_type, count = self.b, self.levels.lvl_types[level], self.entry_count(level)
        if lvl_type.has_positions:
            positions = self.array(StorageField(POSITIONS, level))
            slots = memref.dim(b, positions, 0)
            last = plus(b, slots, -1)
            halved = arith.divui(b, slots, arith.index_constant(b, 2))
            current = last if lvl_type.has_offsets else halved
            start, is_ahead = load_index(b, positions, [last]), "uge"
        else:  # It pads no group, so none may be skipped.
            current = arith.divui(b, count, arith.index_constant(b, lvl_type.width or 1))
            start, is_ahead = times(b, current, lvl_type.width), "eq"
        is_current = arith.cmpi(b, "eq", parent, current)
        is_latest = arith.andi(b, is_current, arith.cmpi(b, "ugt", count, start))
        return order.Standing(arith.cmpi(b, is_ahead, parent, current), is_latest)
