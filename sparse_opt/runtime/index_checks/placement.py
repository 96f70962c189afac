"""Puts the checks of an argument's indices where they cost least.

Positions are few, and are checked at the entry. So are coordinates, as a rule. But a kernel that
does little with each entry would feel a second pass over them, and checks them as it goes:

    SpMV           x[j] where j < size
    A + B          j is appended to a row of the result where it is larger than the one before
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, func, llvm, memref, scf
from sparse_opt.formats import Levels
from sparse_opt.ir import Attribute, Builder, Op, Value, after, end_of, index, start_of
from sparse_opt.levels.base import zero_extend
from sparse_opt.runtime.index_checks import on_grid, scans
from sparse_opt.runtime.index_checks.needs import Needs
from sparse_opt.runtime.signature import INDEX_CHECK, Checked
from sparse_opt.sparsifier.emit.appending import CHECKS_ASCENT
from sparse_opt.storage.arrays import plus, times

_ROWS_IN_A_BLOCK, _ENTRIES_IN_A_BLOCK = 128, 1024
"""Few enough for the cache to hold them for a second look."""
_IDLE_USERS = (memref.PrefetchOp, memref.DimOp)

_Check = Callable[..., None]


class Placer:
    """`can_start_over` tells whether nothing that `entry` does outlasts a failure."""

    def __init__(self, entry: func.FuncOp, *, can_start_over: bool, has_threads: bool) -> None:
        self._entry, self._can_start_over, self._has_threads = entry, can_start_over, has_threads
        self._b = Builder(start_of(entry.body.entry), entry.loc)
        self._checkers: dict[object, func.FuncOp] = {}

    def check(self, levels: Levels, parts: Sequence[Value], needs: Needs) -> Checked:
        """`parts` are the arrays and the specifier of an argument in one of SciPy's formats."""
        b, (positions, *coordinates, values, specifier) = self._b, parts
        sizes = [
            arith.index_cast(b, llvm.extractvalue(b, specifier, (0, level)), index)
            for level in range(levels.lvl_rank)
        ]
        stored = [level for level, type in enumerate(levels.lvl_types) if type.is_sparse]
        is_list = not stored[0]
        count = memref.dim(b, values if is_list else coordinates[0], 0)
        block = math.prod(levels.lvl_shape[stored[-1] + 1 :])
        stride = len(stored) // len(coordinates)
        for array, each in (values, block), *((array, stride) for array in coordinates):
            scans.require_that(b, memref.dim(b, array, 0), "eq", times(b, count, each))
        self._check_positions(positions, arith.one(b, index) if is_list else sizes[0], count)

        readers = list(map(_readers, coordinates))
        if needs.is_streamed and stride == 1 and all(map(_are_plain_loads, readers)):
            if not needs.order:
                for level, loads in zip(stored, readers, strict=True):
                    _check_each(loads, sizes[level])
                return Checked.WHILE_RUNNING
            if needs.sum and self._can_start_over and self._is_watched(needs.sum):
                return Checked.WHILE_RUNNING
        if is_list:
            self._check_list(count, [*coordinates, *sizes], is_sorted=needs.order)
        elif needs.order:
            self._check_rows(count, sizes[0], positions, coordinates[0], sizes[1])
        else:
            self._check_range(count, coordinates[0], sizes[1])
        return Checked.AT_ENTRY

    def _check_positions(self, positions: Value, segments: Value, count: Value) -> None:
        scans.check_positions(self._b, positions, segments, count)

    def _check_list(self, count: Value, parts: Sequence[Value], *, is_sorted: bool) -> None:
        check = scans.check_sorted_list if is_sorted else scans.check_list
        self._in_blocks(check, parts, count, _ENTRIES_IN_A_BLOCK)

    def _check_rows(self, count: Value, rows: Value, *given: Value) -> None:
        self._in_blocks(scans.check_rows, given, rows, _ROWS_IN_A_BLOCK)

    def _check_range(self, count: Value, coordinates: Value, size: Value) -> None:
        scans.check_range(self._b, arith.zero(self._b, index), count, coordinates, size)

    def _in_blocks(self, check: _Check, given: Sequence[Value], count: Value, block: int) -> None:
        """Calls a function for each `block` of `count` rows or entries, which threads can share."""
        b = self._b
        bounds = arith.zero(b, index), count, arith.index_constant(b, block)
        with scf.parallel(b, *bounds) if self._has_threads else scf.for_(b, *bounds) as loop:
            arguments = loop.index, arith.minui(b, plus(b, loop.index, block), count), *given
            func.call(b, self._checker(check, arguments), arguments)

    def _checker(self, check: _Check, arguments: Sequence[Value]) -> func.FuncOp:
        """Arguments of the same widths share one."""
        types = tuple(value.type for value in arguments)
        if (check, types) not in self._checkers:
            b = Builder(after(self._entry), self._entry.loc)
            name = f"sparse_opt.check_indices.{len(self._checkers)}"
            self._checkers[check, types] = checker = func.function(b, name, types, private=True)
            b.point = end_of(checker.body.entry)
            check(b, *checker.arguments)
            func.return_(b)
        return self._checkers[check, types]

    def _is_watched(self, kernel: Attribute) -> bool:
        """A row of a sum has all entries of its operands in turn, so it ascends only if they do."""
        checks = [op for op in self._entry.walk() if op.attributes.get(CHECKS_ASCENT) is kernel]
        for check in checks:
            check.loc = INDEX_CHECK
        return bool(checks)


class GridPlacer(Placer):
    """For a function that runs on a GPU."""

    def _check_positions(self, positions: Value, segments: Value, count: Value) -> None:
        on_grid.check_positions(self._b, positions, segments, count)

    def _check_list(self, count: Value, parts: Sequence[Value], *, is_sorted: bool) -> None:
        on_grid.check_list(self._b, count, parts, is_sorted=is_sorted)

    def _check_rows(self, count: Value, rows: Value, *given: Value) -> None:
        on_grid.check_rows(self._b, count, rows, *given)

    def _check_range(self, count: Value, coordinates: Value, size: Value) -> None:
        on_grid.check_list(self._b, count, [coordinates, size], is_sorted=False)


def _readers(array: Value) -> list[Op]:
    """The ops that use its elements, through any view."""
    readers, pending = [], [array]
    while pending:
        for user in pending.pop().users:
            if isinstance(user, memref.SubViewOp | memref.CastOp):
                pending.append(user.result)
            elif not isinstance(user, _IDLE_USERS):
                readers.append(user)
    return readers


def _are_plain_loads(ops: Sequence[Op]) -> bool:
    return bool(ops) and all(isinstance(op, memref.LoadOp) for op in ops)


def _check_each(loads: Sequence[Op], size: Value) -> None:
    for load in loads:
        b = Builder(after(load), load.loc)
        scans.require_that(b, zero_extend(b, load.result, index), "ult", size)
