"""Batcher's sorting network, whose steps threads share.

Each merge begins by comparing mirror images, so every exchange moves the lesser number down. Places
past the end then behave as if they held the greatest, and any length will do.
"""

from __future__ import annotations

from functools import partial

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, Value, index
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.control import while_true


def sort_unsigned(b: Builder, array: Value, first: Value, count: Value) -> None:
    one = arith.one(b, index)
    merges = while_true(b, [one], lambda sorted: arith.cmpi(b, "ult", sorted, count))
    with merges.after() as (sorted,):
        merged = times(b, sorted, 2)
        steps = while_true(
            b, [sorted, plus(b, merged, -1)], lambda stride, _: arith.is_nonzero(b, stride)
        )
        with steps.after() as (stride, flipped):
            _exchange(b, array, (first, count), stride, flipped)
            half = arith.shrui(b, stride, one)
            steps.yield_(half, half)
        merges.yield_(merged)


def _exchange(
    b: Builder, array: Value, stretch: tuple[Value, Value], stride: Value, flipped: Value
) -> None:
    """Orders each place that lacks the bit `stride` and the one that differs by `flipped`."""
    (first, count), below = stretch, plus(b, stride, -1)
    last = arith.shrui(b, plus(b, count, -1), arith.one(b, index))
    pairs = plus(b, arith.ori(b, last, below), 1)
    with scf.parallel(b, arith.zero(b, index), pairs) as pair:
        low = arith.subi(b, times(b, pair.index, 2), arith.andi(b, pair.index, below))
        high = arith.xori(b, low, flipped)
        with scf.if_(b, arith.cmpi(b, "ult", high, count)):
            places = [*map(partial(arith.addi, b, first), (low, high))]
            numbers = [memref.load(b, array, [place]) for place in places]
            for pick, place in zip((arith.minui, arith.maxui), places, strict=True):
                memref.store(b, pick(b, *numbers), array, [place])
