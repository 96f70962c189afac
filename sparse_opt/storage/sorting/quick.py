"""Quicksort, and its hybrid with insertion sort for short ranges and heap sort for deep ones.

Both recurse into the smaller part and loop over the larger, so the stack stays logarithmic.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Value, i1, i64, index
from sparse_opt.storage.control import choose, either, while_true
from sparse_opt.storage.sorting.heap import HEAP_SORT
from sparse_opt.storage.sorting.rows import Routine, Rows
from sparse_opt.storage.sorting.stable import STABLE_SORT

_RANGE = (index, index)
_SHORT_RANGE = 30
_LONG_RANGE = 1000


def _sink(rows: Rows, samples: Sequence[Value]) -> None:
    """Moves the last of some rows to its place among the others, which are sorted."""
    *others, last = samples
    if others:
        with scf.if_(rows.b, rows.less(last, others[-1])):
            rows.swap(last, others[-1])
            _sink(rows, others)


def _sort_samples(rows: Rows, *samples: Value) -> None:
    for count in range(2, len(samples) + 1):
        _sink(rows, samples[:count])


def _scan(rows: Rows, start: Value, pivot: Value, step: int) -> tuple[Value, Value]:
    """The next row that does not belong on this side, and whether it equals the pivot."""
    loop = while_true(
        rows.b, [start], lambda row: rows.less(row, pivot) if step > 0 else rows.less(pivot, row)
    )
    with loop.after() as (row,):
        loop.yield_(rows.plus(row, step))
    return loop.results[0], rows.equal(loop.results[0], pivot)


def _partition(rows: Rows, lo: Value, hi: Value) -> Value:
    """Gives a split such that no row before it is greater than a row from it on."""
    b = rows.b
    middle, last = rows.middle(lo, hi), rows.minus(hi, 1)
    limit = rows.number(_LONG_RANGE)
    few = scf.if_(b, arith.cmpi(b, "ult", arith.subi(b, hi, lo), limit), with_else=True)
    with few.then():
        _sort_samples(rows, lo, middle, last)
    with few.otherwise():
        _sort_samples(rows, lo, rows.middle(lo, hi), middle, rows.middle(middle, hi), last)

    loop = while_true(b, [lo, last, middle, arith.bool_constant(b, True)], lambda *state: state[-1])
    with loop.after() as (left, right, pivot, _):
        left, left_ties = _scan(rows, left, pivot, 1)
        right, right_ties = _scan(rows, right, pivot, -1)

        def exchange() -> Sequence[Value]:
            rows.swap(left, right)
            moved = _follow_swap(rows, pivot, left, right)
            # Stepping over a pair of ties is what splits equal rows evenly.
            bounds = choose(
                b,
                arith.andi(b, left_ties, right_ties),
                _RANGE,
                lambda: (rows.plus(left, 1), rows.minus(right, 1)),
                (left, right),
            )
            return *bounds, moved, arith.bool_constant(b, True)

        def stop() -> Sequence[Value]:
            return left, right, rows.plus(right, 1), arith.bool_constant(b, False)

        apart = arith.cmpi(b, "ult", left, right)
        loop.yield_(*choose(b, apart, (*_RANGE, index, i1), exchange, stop))
    return loop.results[2]


def _follow_swap(rows: Rows, row: Value, left: Value, right: Value) -> Value:
    """Where `row` is once `left` and `right` have changed places."""
    b = rows.b

    def unless_left() -> Value:
        return either(b, arith.cmpi(b, "eq", right, row), index, left, row)

    return either(b, arith.cmpi(b, "eq", left, row), index, right, unless_left)


def _divide(rows: Rows, routine: Routine, lo: Value, hi: Value, *more: Value) -> Sequence[Value]:
    """Partitions, sorts the smaller part with `routine`, and gives the range that is left."""
    b = rows.b
    (split,) = rows.call(_PARTITION, lo, hi)
    below, above = arith.subi(b, split, lo), arith.subi(b, hi, split)
    # Choosing the pivot has sorted a range of two already.
    unsorted = arith.cmpi(b, "ugt", arith.subi(b, hi, lo), rows.number(2))

    def recurse(size: Value, part: Sequence[Value], rest: Sequence[Value]) -> Sequence[Value]:
        with scf.if_(b, arith.cmpi(b, "ne", size, rows.number(0))):
            rows.call(routine, *part, *more)
        return rest

    def smaller_first() -> Sequence[Value]:
        lower, upper = (lo, split), (split, hi)
        return choose(
            b,
            arith.cmpi(b, "ule", below, above),
            _RANGE,
            partial(recurse, below, lower, upper),
            partial(recurse, above, upper, lower),
        )

    return choose(b, unsorted, _RANGE, smaller_first, (lo, lo))


def _until_sorted(
    rows: Rows, lo: Value, hi: Value, step: Callable[[Value, Value], Sequence[Value]]
) -> None:
    loop = while_true(
        rows.b, [lo, hi], lambda lo, hi: arith.cmpi(rows.b, "ult", rows.plus(lo, 1), hi)
    )
    with loop.after() as (lo, hi):
        loop.yield_(*step(lo, hi))


def _quick_sort(rows: Rows, lo: Value, hi: Value) -> None:
    _until_sorted(rows, lo, hi, partial(_divide, rows, QUICK_SORT))


def _hybrid_sort(rows: Rows, lo: Value, hi: Value, depth: Value) -> None:
    b = rows.b

    def step(lo: Value, hi: Value) -> Sequence[Value]:
        def finish_with(routine: Routine) -> Sequence[Value]:
            rows.call(routine, lo, hi)
            return lo, lo

        def long_range() -> Sequence[Value]:
            deeper = arith.subi(b, depth, arith.one(b, i64))
            return choose(
                b,
                arith.cmpi(b, "ule", deeper, arith.zero(b, i64)),
                _RANGE,
                partial(finish_with, HEAP_SORT),
                partial(_divide, rows, HYBRID_SORT, lo, hi, deeper),
            )

        short = arith.cmpi(b, "ule", arith.subi(b, hi, lo), rows.number(_SHORT_RANGE))
        return choose(b, short, _RANGE, partial(finish_with, STABLE_SORT), long_range)

    _until_sorted(rows, lo, hi, step)


_PARTITION = Routine("partition", _partition, (index,))
QUICK_SORT = Routine("qsort", _quick_sort)
HYBRID_SORT = Routine("hybrid_qsort", _hybrid_sort)
