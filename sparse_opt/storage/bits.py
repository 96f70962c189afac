"""Powers of two, by which threads shift where a division would be slow."""

from __future__ import annotations

from sparse_opt.dialects import arith, math
from sparse_opt.ir import Builder, Value, i64, index
from sparse_opt.storage.arrays import plus


def bits_for(b: Builder, count: Value) -> Value:
    """The least power that two needs to reach a `count` of one or more."""
    spare = math.ctlz(b, arith.index_cast(b, plus(b, count, -1), i64))
    return arith.subi(b, arith.index_constant(b, i64.width), arith.index_cast(b, spare, index))


def power_of_two_from(b: Builder, count: Value) -> Value:
    return arith.shli(b, arith.one(b, index), bits_for(b, count))
