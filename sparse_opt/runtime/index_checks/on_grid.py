"""Builds the launches that check the index arrays of an argument on a GPU.

They read within the arrays whatever those hold, and have a thread for each entry or row.
"""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, Value, i64, index
from sparse_opt.levels.base import load_index
from sparse_opt.runtime.index_checks.scans import columns, is_above_previous, require, require_that
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.grid import combining, on_grid


def check_positions(b: Builder, positions: Value, segments: Value, entries: Value) -> None:
    """That they rise from 0 to `entries`."""
    zero, count = arith.zero(b, index), plus(b, segments, 1)
    require_that(b, memref.dim(b, positions, 0), "eq", count)
    with on_grid(b, count) as loop:
        at = loop.index
        here = load_index(b, positions, [at])
        following = load_index(b, positions, [arith.minui(b, plus(b, at, 1), segments)])
        least = arith.select(b, arith.cmpi(b, "eq", at, segments), entries, zero)
        most = arith.select(b, arith.cmpi(b, "eq", at, zero), zero, entries)
        require_that(b, least, "ule", here)
        require_that(b, here, "ule", arith.minui(b, following, most))


def check_rows(
    b: Builder, count: Value, rows: Value, positions: Value, coordinates: Value, size: Value
) -> None:
    """That each row ascends, below `size`. The positions are sound.

    It counts the entries that are not above the one before, less those that start a row.
    """
    zero, one, none = arith.zero(b, index), arith.one(b, index), arith.zero(b, i64)

    def falls(at: Value) -> Value:
        previous = load_index(b, coordinates, [arith.subi(b, arith.maxui(b, at, one), one)])
        return arith.extui(b, arith.cmpi(b, "ule", load_index(b, coordinates, [at]), previous), i64)

    with on_grid(b, arith.maxui(b, count, rows), initial=[none]) as loop:
        at = loop.index
        with scf.if_(b, arith.cmpi(b, "ult", at, count), [i64]) as entry:
            is_outside = arith.cmpi(b, "uge", load_index(b, coordinates, [at]), size)
            entry.yield_(arith.addi(b, falls(at), arith.extui(b, is_outside, i64)))
        with entry.otherwise():
            entry.yield_(none)
        row = arith.minui(b, at, rows), arith.minui(b, plus(b, at, 1), rows)
        start, end = (load_index(b, positions, [place]) for place in row)
        with scf.if_(b, arith.cmpi(b, "ult", start, end), [i64]) as first:
            first.yield_(falls(start))
        with first.otherwise():
            first.yield_(none)
        faults = arith.subi(b, entry.results[0], first.results[0])
        loop.reduce([faults], [combining(b, "arith.addi")])
    require_that(b, arith.index_cast(b, loop.results[0], index), "eq", zero)


def check_list(b: Builder, count: Value, parts: Sequence[Value], *, is_sorted: bool) -> None:
    """For entries of a COO. `parts` are an array for each level or one for all, and the sizes."""
    with on_grid(b, count) as loop:
        for array, offset, stride, size in columns(parts):
            at = plus(b, times(b, loop.index, stride), offset)
            require_that(b, load_index(b, array, [at]), "ult", size)
        if is_sorted:
            with scf.if_(b, arith.cmpi(b, "ne", loop.index, arith.zero(b, index))):
                require(b, is_above_previous(b, loop.index, parts))
