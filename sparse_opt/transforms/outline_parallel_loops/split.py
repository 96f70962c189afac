"""Builds the code that decides how many tasks a loop gets, and where each begins."""

from __future__ import annotations

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.ir import Builder, Value, index
from sparse_opt.transforms.outline_parallel_loops.work import Work


def split(b: Builder, work: Work, bounds: Value, *, most_tasks: int, grain: int) -> Value:
    """Fills `bounds` with numbers of iterations, from 0 to all. Gives the number of tasks."""
    zero, one = arith.zero(b, index), arith.one(b, index)
    trips = as_value(b, work.trips)
    several = scf.if_(b, arith.cmpi(b, "ugt", trips, one), [index])
    with several.then():
        total = as_value(b, work.of_first(trips))
        worthwhile = arith.maxui(b, arith.divui(b, total, arith.index_constant(b, grain)), one)
        possible = arith.minui(b, trips, arith.index_constant(b, most_tasks))
        count = arith.minui(b, worthwhile, possible)
        with scf.for_(b, one, count) as task:
            whole = total if work.segments else trips
            share = arith.divui(b, arith.muli(b, whole, task.index), count)
            first = _first_to_reach(b, work, share, trips) if work.segments else share
            memref.store(b, first, bounds, [task.index])
        several.yield_(count)
    with several.otherwise():
        several.yield_(one)
    (count,) = several.results
    memref.store(b, zero, bounds, [zero])
    memref.store(b, trips, bounds, [count])
    return count


def _first_to_reach(b: Builder, work: Work, share: Value, trips: Value) -> Value:
    """By bisection, the least number of iterations that do `share` of the work."""
    one = arith.one(b, index)
    search = scf.while_(b, [arith.zero(b, index), trips])
    with search.before() as (low, high):
        search.condition(arith.cmpi(b, "ult", low, high), [low, high])
    with search.after() as (low, high):
        middle = arith.shrui(b, arith.addi(b, low, high), one)
        is_short = arith.cmpi(b, "ult", as_value(b, work.of_first(middle)), share)
        search.yield_(
            arith.select(b, is_short, arith.addi(b, middle, one), low),
            arith.select(b, is_short, high, middle),
        )
    return search.results[0]
