"""Visits the entries in a box of a sparse tensor, which binary searches find level by level."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.dialects import arith, memref, scf, sparse_tensor
from sparse_opt.formats import dim_part, is_sparse, levels_of
from sparse_opt.ir import Builder, Value
from sparse_opt.levels import FullLevel, Place, Span, SparseLevel, level_buffers, make_level
from sparse_opt.levels.base import successor
from sparse_opt.storage.checking import all_of
from sparse_opt.storage.control import bisect, choose
from sparse_opt.storage.filling import EntryBody, add, for_each_entry, sum_type
from sparse_opt.storage.staging import may_repeat


def element_at(b: Builder, source: Value, at: Sequence[Value]) -> Value:
    """Zero if it is absent, and the sum if it is stored more than once."""
    box = [Span(coordinate, successor(b, coordinate)) for coordinate in at]
    element = levels_of(source).element
    type = sum_type(element) if may_repeat(source) else element

    def step(_: Sequence[Value], value: Value, carried: Sequence[Value]) -> list[Value]:
        return [add(b, carried[0], arith.cast(b, value, type))]

    (total,) = for_each_entry_in(b, source, box, [arith.zero(b, type)], step)
    return arith.cast(b, total, element)


def is_inside(b: Builder, at: Sequence[Value], box: Sequence[Span | None]) -> Value:
    tests = [
        arith.cmpi(b, predicate, coordinate, bound)
        for coordinate, range_ in zip(at, box, strict=True)
        for predicate, bound in zip(("sge", "slt"), range_ or (), strict=False)
    ]
    return all_of(b, tests)


def for_each_entry_in(
    b: Builder,
    source: Value,
    box: Sequence[Span | None] | None,
    carry: Sequence[Value],
    body: EntryBody,
) -> Sequence[Value]:
    """`box` has a range of coordinates for each dimension, or None for all of it."""
    if box is None or not any(box):
        return for_each_entry(b, source, carry, body)

    def if_inside(at: Sequence[Value], value: Value, carried: Sequence[Value]) -> Sequence[Value]:
        types = [old.type for old in carried]
        return choose(b, is_inside(b, at, box), types, partial(body, at, value, carried), carried)

    levels = levels_of(source)
    if not is_sparse(source.type) or levels.encoding.is_slice:
        return for_each_entry(b, source, carry, if_inside)
    is_exact = levels.is_permutation and levels.is_all_ordered
    return _Search(b, source, box, body if is_exact else if_inside).visit(Place(), [], carry)


class _Search:
    def __init__(
        self, b: Builder, source: Value, box: Sequence[Span | None], body: EntryBody
    ) -> None:
        self.b = b
        self.body = body
        self.encoding = levels_of(source).encoding
        stored = sparse_tensor.demap(b, source)
        self.values = sparse_tensor.values(b, stored)
        self.levels = [
            make_level(type, sparse_tensor.lvl(b, stored, n), level_buffers(b, stored, n, type))
            for n, type in enumerate(self.encoding.lvl_types)
        ]
        self.ranges = [self._range_of(level, box) for level in range(len(self.levels))]

    def _range_of(self, level: int, box: Sequence[Span | None]) -> Span | None:
        """The coordinates of a level that the box may touch."""
        b, part = self.b, dim_part(self.encoding.dim_to_lvl.results[level])
        assert part is not None
        wanted = box[part.dim]
        if wanted is None or part.kind == "whole":
            return wanted
        block = arith.index_constant(b, part.block)
        ends = (wanted.first, arith.subi(b, wanted.end, arith.index_constant(b, 1)))
        first, last = (arith.divsi(b, end, block) for end in ends)
        if part.kind == "floordiv":
            return Span(first, successor(b, last))
        one_block = arith.cmpi(b, "eq", first, last)
        first, last = (arith.remsi(b, end, block) for end in ends)
        return Span(
            arith.select(b, one_block, first, arith.index_constant(b, 0)),
            arith.select(b, one_block, successor(b, last), block),
        )

    def visit(self, place: Place, above: list[Value], carry: Sequence[Value]) -> Sequence[Value]:
        """The entries under `place`, whose levels have the coordinates `above`."""
        b = self.b
        if len(above) == len(self.levels):
            value = memref.load(b, self.values, [*place.batch, place.position_or_zero(b)])
            at = sparse_tensor.crd_translate(b, above, sparse_tensor.LVL_TO_DIM, self.encoding)
            return self.body(at, value, carry)
        level, wanted = self.levels[len(above)], self.ranges[len(above)]
        if isinstance(level, FullLevel):
            first, end = self._clamped(wanted, level.size)
            start = level.row_start(b, place)
            with scf.for_(b, first, end, carry=carry) as loop:
                below = level.locate(b, place, start, loop.index)
                loop.yield_(*self.visit(below, [*above, loop.index], loop.carried))
            return loop.results
        assert isinstance(level, SparseLevel)
        first, end = level.entries(b, place)
        coordinate = partial(level.coordinate, b, place)
        if wanted and level.type.ordered:
            first = bisect(b, (first, end), coordinate, "slt", wanted.first)
            end = bisect(b, (first, end), coordinate, "slt", wanted.end)
        with scf.for_(b, first, end, carry=carry) as loop:
            below = Place(loop.index, batch=place.batch)
            loop.yield_(*self.visit(below, [*above, coordinate(loop.index)], loop.carried))
        return loop.results

    def _clamped(self, wanted: Span | None, size: Value) -> Span:
        zero = arith.index_constant(self.b, 0)
        if wanted is None:
            return Span(zero, size)
        return Span(arith.maxsi(self.b, wanted.first, zero), arith.minsi(self.b, wanted.end, size))
