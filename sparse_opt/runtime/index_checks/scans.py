"""Builds the loops that check the index arrays of an argument."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, cf, memref, scf, vector
from sparse_opt.ir import Builder, Type, Value, bit_width, element_type, i32, index
from sparse_opt.levels.base import load_index, zero_extend
from sparse_opt.runtime.signature import INDEX_CHECK
from sparse_opt.storage.arrays import plus, times
from sparse_opt.targets.cpu.host import host
from sparse_opt.targets.cpu.lanes import Lanes

_Step = Callable[[Lanes, Value, Value], Value]
"""From a place in an array and a vector of what is known so far, builds what is known next."""

_AHEAD = 512


def require(b: Builder, condition: Value) -> None:
    cf.assert_(
        b, condition, "the index arrays of an argument are not well formed"
    ).loc = INDEX_CHECK


def require_that(b: Builder, first: Value, predicate: str, second: Value) -> None:
    require(b, arith.cmpi(b, predicate, first, second))


def _scan(b: Builder, array: Value, start: Value, end: Value, type: Type, step: _Step) -> Value:
    """Goes through `array[start:end]` a vector at a time. Zeros fill the last."""
    lanes = Lanes(b, {}, host().lanes(type))
    width = arith.index_constant(b, lanes.width)
    rest = arith.remui(b, arith.subi(b, end, start), width)
    whole = arith.subi(b, end, rest)
    with scf.for_(b, start, whole, width, carry=[arith.zero(b, lanes.type_of(type))]) as loop:
        memref.prefetch(b, array, [plus(b, loop.index, _AHEAD)])
        loop.yield_(step(lanes, loop.index, loop.carried[0]))
    lanes.keep_first(rest)
    return step(lanes, whole, loop.results[0])


def _count_steps(b: Builder, array: Value, start: Value, end: Value, predicate: str) -> Value:
    """How many of `array[start:end]` stand in `predicate` to the element after."""

    def step(lanes: Lanes, at: Value, counts: Value) -> Value:
        pair = (lanes.load(array, [place]) for place in (at, plus(b, at, 1)))
        hits = arith.cmpi(b, predicate, *pair)
        hits = arith.andi(b, hits, lanes.mask) if lanes.mask else hits
        return arith.select(b, hits, arith.addi(b, counts, arith.one(b, counts.type)), counts)

    element = element_type(array.type)
    counts = _scan(b, array, start, end, element if bit_width(element) > i32.width else i32, step)
    return zero_extend(b, vector.reduction(b, "add", counts), index)


def check_positions(b: Builder, positions: Value, segments: Value, entries: Value) -> None:
    """That they rise from 0 to `entries`."""
    zero = arith.zero(b, index)
    require_that(b, memref.dim(b, positions, 0), "eq", plus(b, segments, 1))
    require_that(b, load_index(b, positions, [zero]), "eq", zero)
    require_that(b, load_index(b, positions, [segments]), "eq", entries)
    require_that(b, _count_steps(b, positions, zero, segments, "ule"), "eq", segments)


def check_range(b: Builder, first: Value, last: Value, coordinates: Value, size: Value) -> None:
    def step(lanes: Lanes, at: Value, largest: Value) -> Value:
        return arith.maxui(b, largest, lanes.load(coordinates, [at]))

    with scf.if_(b, arith.cmpi(b, "ne", first, last)):
        largest = _scan(b, coordinates, first, last, element_type(coordinates.type), step)
        require_that(b, zero_extend(b, vector.reduction(b, "maxui", largest), index), "ult", size)


def check_rows(
    b: Builder, first: Value, last: Value, positions: Value, coordinates: Value, size: Value
) -> None:
    """That each row from `first` up to `last` ascends, below `size`. The positions are sound.

    Rows are short, so it counts the falls in all of them at once, and then those from one row to
    the next. There must be no others.
    """
    start, end = (load_index(b, positions, [row]) for row in (first, last))
    with scf.if_(b, arith.cmpi(b, "ult", start, end)):
        final = plus(b, end, -1)
        # The final entry will be compared with itself, as one more fall.
        falls = plus(b, _count_steps(b, coordinates, start, final, "uge"), 1)
        with scf.for_(b, first, last, carry=[start, arith.zero(b, index)]) as row:
            low, between_rows = row.carried
            high = load_index(b, positions, [plus(b, row.index, 1)])
            # Without branches: an empty row looks at entries that do not count.
            ending = plus(b, arith.maxui(b, high, plus(b, start, 1)), -1)
            places = ending, arith.minui(b, high, final)
            largest, following = (load_index(b, coordinates, [at]) for at in places)
            require_that(b, largest, "ult", size)
            is_fall = arith.cmpi(b, "uge", largest, following)
            counts = arith.andi(b, arith.cmpi(b, "ult", low, high), is_fall)
            row.yield_(high, arith.addi(b, between_rows, arith.index_castui(b, counts, index)))
        require_that(b, row.results[1], "eq", falls)


def columns(parts: Sequence[Value]) -> list[tuple[Value, int, int, Value]]:
    """Of each level of a COO: its array, its offset and stride in that, and its size."""
    sizes = [part for part in parts if part.type is index]
    stride = len(sizes) // (len(parts) - len(sizes))
    return [(parts[n // stride], n % stride, stride, size) for n, size in enumerate(sizes)]


def check_list(b: Builder, first: Value, last: Value, *parts: Value) -> None:
    """For entries of a COO. `parts` are an array for each level or one for all, and the sizes."""
    for array, offset, stride, size in columns(parts):
        if stride == 1:
            check_range(b, first, last, array, size)
            continue
        with scf.for_(b, first, last) as loop:
            at = plus(b, times(b, loop.index, stride), offset)
            require_that(b, load_index(b, array, [at]), "ult", size)


def check_sorted_list(b: Builder, first: Value, last: Value, *parts: Value) -> None:
    """Also that each is above the entry before. LLVM vectorizes that loop."""
    check_list(b, first, last, *parts)
    start = arith.maxui(b, first, arith.one(b, index))
    with scf.for_(b, start, last, carry=[arith.bool_constant(b, True)]) as loop:
        loop.yield_(arith.andi(b, loop.carried[0], is_above_previous(b, loop.index, parts)))
    require(b, loop.results[0])


def is_above_previous(b: Builder, entry: Value, parts: Sequence[Value]) -> Value:
    is_less = arith.bool_constant(b, False)
    for array, offset, stride, _ in reversed(columns(parts)):
        at = plus(b, times(b, entry, stride), offset)
        pair = [memref.load(b, array, [place]) for place in (plus(b, at, -stride), at)]
        wins_tie = arith.andi(b, arith.cmpi(b, "eq", *pair), is_less)
        is_less = arith.ori(b, arith.cmpi(b, "ult", *pair), wins_tie)
    return is_less
