"""Insertion sort, which keeps equal rows in their order."""

from __future__ import annotations

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Value, index
from sparse_opt.storage.control import while_true
from sparse_opt.storage.sorting.rows import Routine, Rows


def _binary_search(rows: Rows, lo: Value, hi: Value) -> Value:
    """The first of the sorted rows from `lo` up to `hi` that is greater than row `hi`."""
    b = rows.b
    loop = while_true(b, [lo, hi], lambda left, right: arith.cmpi(b, "ult", left, right))
    with loop.after() as (left, right):
        middle = rows.middle(left, right)
        beyond = rows.plus(middle, 1)
        goes_left = rows.less(hi, middle)
        loop.yield_(
            arith.select(b, goes_left, left, beyond), arith.select(b, goes_left, middle, right)
        )
    return loop.results[0]


def _stable_sort(rows: Rows, lo: Value, hi: Value) -> None:
    b = rows.b
    with scf.for_(b, rows.plus(lo, 1), hi) as outer:
        row = outer.index
        (place,) = rows.call(_BINARY_SEARCH, lo, row)
        held = [memref.load(b, array, at) for array, at in rows.cells(row)]
        distance = arith.subi(b, row, place)
        with scf.for_(b, rows.number(0), distance) as shift:
            hole = arith.subi(b, row, shift.index)
            for array, (source, target) in rows.cells(rows.minus(hole, 1), hole):
                memref.store(b, memref.load(b, array, [source]), array, [target])
        for value, (array, at) in zip(held, rows.cells(place), strict=True):
            memref.store(b, value, array, at)


_BINARY_SEARCH = Routine("binary_search", _binary_search, (index,))
STABLE_SORT = Routine("sort_stable", _stable_sort)
