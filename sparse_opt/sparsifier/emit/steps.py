"""Builds the iterator for each step of an access."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.algebra.access import AccessPath, Move, Step
from sparse_opt.algebra.subscripts import linear
from sparse_opt.dialects import arith
from sparse_opt.ir import DYNAMIC, Builder, Value
from sparse_opt.levels.base import successor
from sparse_opt.sparsifier.iterators.base import Iterator, SparseIterator
from sparse_opt.sparsifier.iterators.strided import Stride, strided
from sparse_opt.sparsifier.iterators.windows import (
    CursorTable,
    DenseScan,
    DenseSlide,
    SparseScan,
    SparseSlide,
)


class LoopSizes(NamedTuple):
    static: Sequence[int]
    values: Sequence[Value]


class _Placed(NamedTuple):
    slide: DenseSlide | SparseSlide
    rows: Value
    """The most that the window can lie across."""


def step_iterators(
    b: Builder, access: AccessPath, levels: Sequence[Iterator], sizes: LoopSizes
) -> dict[Step, Iterator]:
    """`levels` has the plain iterator of each level."""
    iterators: dict[Step, Iterator] = {}
    unscanned: dict[int, _Placed] = {}
    for step in access.steps:
        iterator = levels[step.level]
        if step.move is Move.SLIDE:
            above = unscanned.get(step.level - 1)
            unscanned[step.level] = _place_window(b, access, step, iterator, above, sizes)
            iterator = unscanned[step.level].slide
        elif step.move is Move.SCAN:
            slide = unscanned.pop(step.level).slide
            iterator = DenseScan(slide) if isinstance(slide, DenseSlide) else SparseScan(slide)
        if (step.offset, step.stride) != (0, 1):
            offset, stride = (arith.index_constant(b, n) for n in (step.offset, step.stride))
            cut = Stride(offset, stride, sizes.values[step.loop])
            iterator = strided(iterator, cut, ordered=step.type.ordered)
        iterators[step] = iterator
    return iterators


def _place_window(
    b: Builder,
    access: AccessPath,
    step: Step,
    level: Iterator,
    above: _Placed | None,
    sizes: LoopSizes,
) -> _Placed:
    form = linear(access.subscripts[step.level])
    assert form is not None
    scan = form.terms[1]
    last = arith.subi(b, sizes.values[scan.loop], arith.index_constant(b, 1))
    size = successor(b, arith.muli(b, last, arith.index_constant(b, scan.stride)))
    rows = arith.muli(b, above.rows, above.slide.size) if above else arith.index_constant(b, 1)
    # The level may be longer than the subscript reaches. A stride ends the loop by itself.
    is_exact = DYNAMIC != form.extent(sizes.static) == access.levels.lvl_shape[step.level]
    limit = None if is_exact or step.stride != 1 else sizes.values[step.loop]
    if isinstance(level, SparseIterator):
        return _Placed(SparseSlide(level, size, limit, CursorTable(b, level, rows)), rows)
    return _Placed(DenseSlide(level, size, limit), rows)
