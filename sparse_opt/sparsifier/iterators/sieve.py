"""Rules out the rows in which a lookup would find nothing."""

from __future__ import annotations

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels import Place, SparseLevel
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.iterators.base import Cursor
from sparse_opt.sparsifier.iterators.scattered import ScatteredOnce
from sparse_opt.storage.arrays import new_array, plus, times
from sparse_opt.storage.control import either

_LOG_GROUP = 3
_RARE = 64
"""With more than one coordinate in so many in the table, too few rows would be ruled out."""


class Sieve:
    """The end of a short row is a mispredicted branch, which costs more than its lookups.

    So one loop over the entries of all rows counts those that the table has, and notes the count
    after each group of them. A row is skipped if the count is the same on both its sides.
    """

    def __init__(self, b: Builder, leader: SparseLevel, end: Value, table: ScatteredOnce) -> None:
        """`end` is the number of the leader's entries."""
        zero = arith.zero(b, index)
        self._is_used = arith.cmpi(b, "ult", times(b, table.entries, _RARE), leader.size)
        end = arith.select(b, self._is_used, end, zero)
        self.counts = new_array(b, index, plus(b, _group(b, end), 2))
        """To be freed after the loops."""
        memref.store(b, zero, self.counts, [zero])
        with scf.for_(b, zero, end, carry=[zero]) as loop:
            is_found = table.marks(b, leader.coordinate(b, Place(), loop.index))
            count = arith.addi(b, loop.carried[0], arith.index_castui(b, is_found, index))
            memref.store(b, count, self.counts, [successor(b, _group(b, loop.index))])
            loop.yield_(count)

    def passes(self, b: Builder, row: Cursor) -> Value:
        def differs() -> Value:
            sides = row.state[0], plus(b, row.bounds[0], (1 << _LOG_GROUP) - 1)
            before, after = (memref.load(b, self.counts, [_group(b, side)]) for side in sides)
            return arith.cmpi(b, "ne", before, after)

        return either(b, self._is_used, self._is_used.type, differs, arith.bool_constant(b, True))


def _group(b: Builder, position: Value) -> Value:
    return arith.shrui(b, position, arith.index_constant(b, _LOG_GROUP))
