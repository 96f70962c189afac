"""Ops that loop over stored entries.

An iterator is the cursors of the entries that it is at: several, in a level that is not unique.
A space maps coordinates to iterators, in the order of storage.
"""

from __future__ import annotations

import itertools
from typing import Any

from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.interpreter.elements import Shape
from sparse_opt.interpreter.entries import Entries, apply_map, lexicographic_order
from sparse_opt.interpreter.levels import ROOT, VALUES, Cursors
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.memory import View
from sparse_opt.interpreter.ops.sparse_tensor.whole import listed_constant
from sparse_opt.interpreter.tensors import SparseTensor, Tensor

Space = list[tuple[Shape, Cursors]]


@runs(st.ForeachOp, listed=True)
def _foreach(op: st.ForeachOp, frame: Frame) -> Function:
    body, listed = frame.body(op.region), listed_constant(op.tensor)

    def visited(tensor: Tensor) -> Entries:
        if not isinstance(tensor, View):
            return tensor.entries()
        entries = listed or Entries.of_all(tensor.read())
        if op.order is None:
            return entries
        return entries.take(lexicographic_order(apply_map(op.order, entries.coordinates)))

    def run(tensor: Tensor, *initial: Any) -> Values:
        carried: Values = initial
        for point, value in visited(tensor).items():
            carried = body((*point, value, *carried))
        return carried

    return run


@runs(st.ExtractIterSpaceOp)
def _space(op: st.ExtractIterSpaceOp, frame: Frame) -> Function:
    first, end = op.lo_lvl.value, op.hi_lvl.value

    def extract(tensor: SparseTensor, cursors: Cursors = ROOT) -> Space:
        for level in range(first, end):
            cursors = tensor.descend(level, cursors)
        points, space, start = map(tuple, cursors.coordinates[:, first:].tolist()), [], 0
        for point, run in itertools.groupby(points):
            length = len(list(run))
            space.append((point, cursors.take(slice(start, start + length))))
            start += length
        return space

    return extract


@runs(st.ExtractValOp)
def _value(op: st.ExtractValOp, frame: Frame) -> Function:
    return lambda tensor, at: tensor.storage.fetch(VALUES, None, at.batches, at.places).item(0)


@runs(st.IterateOp, listed=True)
def _iterate(op: st.IterateOp, frame: Frame) -> Function:
    body, used = frame.body(op.region), op.used_levels

    def run(space: Space, *initial: Any) -> Values:
        carried: Values = initial
        for point, iterator in space:
            carried = body((*carried, *(point[level] for level in used), iterator))
        return carried

    return run


@runs(st.CoIterateOp, listed=True)
def _coiterate(op: st.CoIterateOp, frame: Frame) -> Function:
    cases = list(zip(op.case_spaces, map(frame.body, op.regions), strict=True))
    count, used = len(op.iter_spaces), op.used_levels

    def run(*operands: Any) -> Values:
        spaces = [dict(space) for space in operands[:count]]
        carried: Values = operands[count:]
        for point in sorted({point for space in spaces for point in space}):
            for members, body in cases:
                if all(point in spaces[n] for n in members):
                    iterators = (spaces[n][point] for n in members)
                    carried = body((*carried, *(point[level] for level in used), *iterators))
                    break
        return carried

    return run
