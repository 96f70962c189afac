"""The iteration graph of a kernel, and the order of loops that follows from it.

A level can be entered only once the coordinates of the levels above it are known. So a sparse
A(i, j) demands that loop i encloses loop j, and a dense one, for locality, merely prefers it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum
from itertools import pairwise, product
from typing import NamedTuple

from sparse_opt.algebra.loop_nest import KernelOperand, LoopNest
from sparse_opt.formats import LevelType
from sparse_opt.ir.affine_expr import AffineDim, AffineExpr

_SPARSEST = 3


class Preference(Enum):
    """Which loop to take next when the constraints allow several."""

    DEFAULT = "default"
    DENSE_OUTER = "dense-outer"


class Constraint(NamedTuple):
    """Loop `outer` encloses loop `inner`, for the sake of an operand."""

    outer: int
    inner: int
    operand: int


class LoopOrder(NamedTuple):
    loops: tuple[int, ...]
    """Outermost first."""
    constraints: tuple[Constraint, ...]
    """Those that the order was made to keep."""


class IterationGraph:
    def __init__(
        self, nest: LoopNest, preference: Preference = Preference.DEFAULT, chain: Sequence[int] = ()
    ) -> None:
        """For a nest over levels. The loops of `chain` enclose each other in any order found."""
        self.operands = nest.operands
        self.is_reduction = nest.is_reduction
        self.preference = preference
        self.chain = chain
        self.output = len(nest.inputs)
        self.sparse_operands = [n for n, operand in enumerate(nest.operands) if operand.encoding]
        self.constraints = tuple(
            Constraint(outer, inner, number)
            for number, operand in enumerate(nest.operands)
            for outer, inner in dict.fromkeys(self._nestings(operand))
            if outer != inner
        )

    def best_order(self) -> LoopOrder | None:
        """An order that suits every sparse operand, and as many dense ones as it can."""
        inputs, sparse = range(self.output), self.sparse_operands
        for dense in ([*inputs, self.output], inputs, [self.output], []):
            order = self.order_for({*sparse, *dense})
            if order is not None and self.can_fill_output(order):
                return order
        return None

    def order_for(self, operands: Collection[int]) -> LoopOrder | None:
        """An order that keeps the constraints of these operands; None if they form a cycle."""
        kept = tuple(c for c in self.constraints if c.operand in operands)
        waiting: dict[int, set[int]] = {loop: set() for loop in range(len(self.is_reduction))}
        for outer, inner, *_ in (*kept, *pairwise(self.chain)):
            waiting[inner].add(outer)
        loops: list[int] = []
        ready: list[int] = []
        while True:
            ready += [loop for loop, outers in waiting.items() if not outers]
            waiting = {loop: outers for loop, outers in waiting.items() if outers}
            if not ready:
                return None if waiting else LoopOrder(tuple(loops), kept)
            loops.append(self._choose(ready))
            ready.remove(loops[-1])
            for outers in waiting.values():
                outers.discard(loops[-1])

    def can_fill_output(self, order: LoopOrder) -> bool:
        """A sparse output is filled in order; only its last level may sit inside a reduction."""
        output = self.operands[self.output]
        outer_levels = len(output.map.results) - 1 if output.encoding else 0
        return not any(self.is_reduction[loop] for loop in order.loops[: max(outer_levels, 0)])

    def _choose(self, ready: Sequence[int]) -> int:
        # Reductions go as far in as they can, which is what a sparse output needs.
        candidates = [loop for loop in ready if not self.is_reduction[loop]] or ready
        if self.preference is Preference.DEFAULT:
            return candidates[-1]
        return min(candidates, key=lambda loop: (self._sparsity(loop), loop))

    def _sparsity(self, loop: int) -> int:
        """That of the densest level which the loop runs over."""
        found = [_SPARSEST]
        for operand in self.operands:
            if AffineDim(loop) in operand.map.results:
                level = operand.map.results.index(AffineDim(loop))
                found.append(_sparsity(operand.levels.lvl_types[level]))
        return min(found)

    def _nestings(self, operand: KernelOperand) -> Iterator[tuple[int, int]]:
        """The pairs of an outer and an inner loop that each two levels in a row ask for."""
        is_stored = operand.encoding is not None
        subscripts = [s for s in operand.map.results if s.dims or not is_stored]
        pivot = None
        for above, below in pairwise(subscripts):
            if isinstance(above, AffineDim) or isinstance(below, AffineDim):
                yield from product(above.dims, below.dims)
                continue
            # mlir-opt keeps the last pivot where a subscript has no reduction. That orders loops
            # wrongly for a sparse operand, but is only a matter of taste for a dense one.
            upper = self._pivot(above, None if is_stored else pivot)
            lower = pivot = self._pivot(below, None if is_stored else upper)
            if upper is not None and lower is not None:
                yield from _window_nestings(above.dims, upper, below.dims, lower)

    def _pivot(self, subscript: AffineExpr, fallback: int | None) -> int | None:
        """The loop of a compound subscript that is to come last, and so fixes its value."""
        reductions = [loop for loop in subscript.dims if self.is_reduction[loop]]
        if reductions:
            return reductions[-1]
        return next(iter(subscript.dims), None) if fallback is None else fallback


def _window_nestings(
    above: Iterable[int], upper: int, below: Sequence[int], lower: int
) -> Iterator[tuple[int, int]]:
    """For A(i + k, j + l) with the pivots k and l: i < j, i < k, j < l and k < l."""
    yield upper, lower
    yield from ((loop, lower) for loop in below)
    for loop in above:
        if loop != upper:
            yield loop, upper
            yield from ((loop, inner) for inner in below if inner != lower)


def _sparsity(type: LevelType) -> int:
    return [type.is_dense, type.has_offsets, type.is_branchless, True].index(True)
