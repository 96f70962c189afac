"""Heap sort. Node `k` of the heap is row `first + k`; its children are `2k + 1` and `2k + 2`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Value, index
from sparse_opt.storage.control import choose, while_true
from sparse_opt.storage.sorting.rows import Routine, Rows

_NODE_AND_ROW = (index, index)


def _larger_child(rows: Rows, first: Value, size: Value, node: Value) -> Sequence[Value]:
    b = rows.b
    left = rows.plus(arith.shli(b, node, rows.number(1)), 1)
    left_row = arith.addi(b, left, first)
    right = rows.plus(left, 1)

    def of_two() -> Sequence[Value]:
        right_row = arith.addi(b, right, first)
        test = rows.less(left_row, right_row)
        return choose(b, test, _NODE_AND_ROW, (right, right_row), (left, left_row))

    has_two = arith.cmpi(b, "ult", right, size)
    return choose(b, has_two, _NODE_AND_ROW, of_two, (left, left_row))


def _shift_down(rows: Rows, first: Value, start: Value, size: Value) -> None:
    """Sinks row `start` until no child of it is greater."""
    b = rows.b
    with scf.if_(b, arith.cmpi(b, "uge", size, rows.number(2))):
        node = arith.subi(b, start, first)
        last_parent = rows.half(rows.minus(size, 2))
        with scf.if_(b, arith.cmpi(b, "uge", last_parent, node)):
            carry = start, *_larger_child(rows, first, size, node)
            loop = while_true(b, carry, lambda row, _, child_row: rows.less(row, child_row))
            with loop.after() as (row, child, child_row):
                rows.swap(row, child_row)
                has_children = arith.cmpi(b, "uge", last_parent, child)
                larger = partial(_larger_child, rows, first, size, child)
                below = choose(b, has_children, _NODE_AND_ROW, larger, (child, child_row))
                loop.yield_(child_row, *below)


def _heap_sort(rows: Rows, lo: Value, hi: Value) -> None:
    b = rows.b
    size, zero, one = arith.subi(b, hi, lo), rows.number(0), rows.number(1)
    # With fewer than two rows the bound wraps to a negative one, and the loop does not run.
    last_parent = rows.half(rows.minus(size, 2))
    with scf.for_(b, zero, arith.addi(b, last_parent, one)) as building:
        node = arith.subi(b, last_parent, building.index)
        rows.call(_SHIFT_DOWN, lo, arith.addi(b, lo, node), size)
    with scf.for_(b, zero, rows.minus(size, 1)) as draining:
        remaining = arith.subi(b, size, draining.index)
        rows.swap(lo, rows.minus(arith.addi(b, lo, remaining), 1))
        rows.call(_SHIFT_DOWN, lo, lo, rows.minus(remaining, 1))


_SHIFT_DOWN = Routine("shift_down", _shift_down)
HEAP_SORT = Routine("heap_sort", _heap_sort)
