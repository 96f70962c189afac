"""Builds the code that decides how many tasks a loop gets, and where each begins."""

from __future__ import annotations

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.ir import Builder, Value, index
from sparse_opt.targets.cpu.passes.outline_parallel_loops.work import Work


def total_work(b: Builder, work: Work) -> Value:
    """Or 0 for a single iteration, which cannot be split."""
    trips = as_value(b, work.trips)
    several = scf.if_(b, arith.cmpi(b, "ugt", trips, arith.one(b, index)), [index])
    with several.then():
        several.yield_(as_value(b, work.of_first(trips)))
    with several.otherwise():
        several.yield_(arith.zero(b, index))
    return several.results[0]


def split(b: Builder, work: Work, bounds: Value, *, most_tasks: Value, grain: int) -> Value:
    """Fills `bounds` with numbers of iterations, from 0 to all. Gives the number of tasks."""
    zero, one = arith.zero(b, index), arith.one(b, index)
    trips, total = as_value(b, work.trips), total_work(b, work)
    worthwhile = arith.divui(b, total, arith.index_constant(b, grain))
    count = arith.maxui(b, arith.minui(b, worthwhile, arith.minui(b, trips, most_tasks)), one)
    with scf.for_(b, one, count) as task:
        whole = total if work.segments else trips
        share = arith.divui(b, arith.muli(b, whole, task.index), count)
        first = _first_to_reach(b, work, share, trips) if work.segments else share
        memref.store(b, first, bounds, [task.index])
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
