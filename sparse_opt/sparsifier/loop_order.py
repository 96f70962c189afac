"""The iteration graph of a kernel, and the order of loops that follows from it.

A level can be entered only once the coordinates of the levels above it are known. So a sparse
A(i, j) demands that loop i encloses loop j, and a dense one, for locality, merely prefers it.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum
from itertools import pairwise, product
from typing import NamedTuple

from sparse_opt.formats import LevelType
from sparse_opt.ir import AffineDim, AffineExpr

_SPARSEST = 3


class Strategy(Enum):
    """Which loop to take next when the constraints allow several."""

    DEFAULT = "default"
    DENSE_OUTER = "dense-outer"


class Access(NamedTuple):
    """How a kernel subscripts the levels of one operand."""

    subscripts: tuple[AffineExpr, ...]
    lvl_types: tuple[LevelType, ...] | None = None
    """None for an operand without an encoding."""

    @property
    def is_sparse(self) -> bool:
        return self.lvl_types is not None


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
        self,
        accesses: Sequence[Access],
        is_reduction: Sequence[bool],
        strategy: Strategy = Strategy.DEFAULT,
    ) -> None:
        """`accesses` has the inputs and then the one output; `is_reduction` has each loop."""
        self.accesses = tuple(accesses)
        self.is_reduction = tuple(is_reduction)
        self.strategy = strategy
        self.output = len(accesses) - 1
        self.sparse_operands = [n for n, access in enumerate(accesses) if access.is_sparse]
        self.constraints = tuple(
            Constraint(outer, inner, operand)
            for operand, access in enumerate(accesses)
            for outer, inner in dict.fromkeys(self._nestings(access))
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
        for outer, inner, _ in kept:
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
        output = self.accesses[self.output]
        outer_levels = len(output.subscripts) - 1 if output.is_sparse else 0
        return not any(self.is_reduction[loop] for loop in order.loops[: max(outer_levels, 0)])

    def _choose(self, ready: Sequence[int]) -> int:
        # Reductions go as far in as they can, which is what a sparse output needs.
        candidates = [loop for loop in ready if not self.is_reduction[loop]] or ready
        if self.strategy is Strategy.DEFAULT:
            return candidates[-1]
        return min(candidates, key=lambda loop: (self._sparsity(loop), loop))

    def _sparsity(self, loop: int) -> int:
        """That of the densest level which the loop runs over."""
        found = [_SPARSEST]
        for subscripts, lvl_types in self.accesses:
            if AffineDim(loop) in subscripts:
                level = subscripts.index(AffineDim(loop))
                found.append(_sparsity(lvl_types[level]) if lvl_types else 0)
        return min(found)

    def _nestings(self, access: Access) -> Iterator[tuple[int, int]]:
        """The pairs of an outer and an inner loop that each two levels in a row ask for."""
        subscripts = [s for s in access.subscripts if s.dims or not access.is_sparse]
        pivot = None
        for above, below in pairwise(subscripts):
            if isinstance(above, AffineDim) or isinstance(below, AffineDim):
                yield from product(above.dims, below.dims)
                continue
            # mlir-opt keeps the last pivot where a subscript has no reduction. That orders loops
            # wrongly for a sparse operand, but is only a matter of taste for a dense one.
            upper = self._pivot(above, None if access.is_sparse else pivot)
            lower = pivot = self._pivot(below, None if access.is_sparse else upper)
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
