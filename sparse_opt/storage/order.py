"""Tells from the arrays of a half-filled tensor whether an entry may be appended to it.

The tensor may come from anywhere, even from another function, so only its arrays can tell.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Protocol

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, Op, Value, i1
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.checking import any_of, require
from sparse_opt.storage.control import either
from sparse_opt.storage.widths import Measured

CHECKS_ORDER = "sparse_opt.checks_order"
"""Marks an insertion that the program wrote, and that storage lowering must not trust."""


class Standing(NamedTuple):
    """Of a parent, among those that entries have been appended to."""

    is_ahead: Value
    """Unless it is the latest: it has no entries yet, and may get some."""
    is_latest: Value
    """It has the last entry, and may get more."""


class Filling(Measured, Protocol):
    """The arrays of one batch of a tensor. The methods build with `b`."""

    def coordinate(self, level: int, position: Value) -> Value: ...
    def standing(self, level: int, parent: Value) -> Standing: ...
    def takes_value_at(self, position: Value) -> Value:
        """For a place in the dense levels under the last entry."""


def require_order(b: Builder, op: Op, is_in_order: Value) -> None:
    problem = "needs entries in the order of the levels, each once, in a tensor that starts empty"
    require(b, is_in_order, f"'{op.name}' {problem}")


def may_append(tensor: Filling, coordinates: Sequence[Value]) -> Value:
    b, levels = tensor.b, tensor.levels
    if not any(lvl_type.is_sparse for lvl_type in levels.lvl_types):
        return arith.bool_constant(b, True)
    return _follows(tensor, coordinates, levels.batch_rank, arith.index_constant(b, 0))


def _follows(tensor: Filling, coordinates: Sequence[Value], level: int, parent: Value) -> Value:
    """For an entry that agrees with the last one in the sparse levels before `level`."""
    b, levels = tensor.b, tensor.levels
    if level == levels.lvl_rank:
        if levels.lvl_types[-1].is_dense:
            return tensor.takes_value_at(parent)
        return arith.bool_constant(b, not all(lvl_type.unique for lvl_type in levels.lvl_types))
    if levels.lvl_types[level].is_dense:
        position = arith.addi(b, arith.muli(b, parent, tensor.lvl_size(level)), coordinates[level])
        return _follows(tensor, coordinates, level + 1, position)

    def against_last() -> Value:
        last, end = plus(b, tensor.entry_count(level), -1), levels.region_end(level)
        rises, ties = [], arith.bool_constant(b, True)
        for member in range(level, end):
            pair = coordinates[member], tensor.coordinate(member, last)
            moves = arith.cmpi(b, "ugt" if levels.lvl_types[member].ordered else "ne", *pair)
            rises.append(arith.andi(b, ties, moves))
            ties = arith.andi(b, ties, arith.cmpi(b, "eq", *pair))
        below = partial(_follows, tensor, coordinates, end, last)
        return either(b, ties, i1, below, any_of(b, rises))

    is_ahead, is_latest = tensor.standing(level, parent)
    return either(b, is_latest, i1, against_last, is_ahead)
