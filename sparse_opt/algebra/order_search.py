"""Finds the cheapest order of loops, given that any sparse operand may be copied to suit it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise, permutations

from sparse_opt.algebra.declined import Declined, Reason
from sparse_opt.algebra.kernel import Kernel
from sparse_opt.algebra.loop_nest import KernelOperand, LoopNest
from sparse_opt.algebra.schedule import Copy
from sparse_opt.formats import COMPRESSED, DENSE, Encoding
from sparse_opt.ir.affine_map import AffineMap

Order = tuple[int, ...]
"""Loops, outermost first."""

_MOST_LOOPS_TO_PERMUTE = 6
_OUT_OF_ORDER = "the loops do not follow the order of its levels"


def plain_encoding(dims: Sequence[int], *, dense_first: bool) -> Encoding:
    """Compressed levels for these dimensions, in this order."""
    types = [DENSE if dense_first and len(dims) > 1 else COMPRESSED, *[COMPRESSED] * len(dims[1:])]
    return Encoding.of(types, AffineMap.projection(len(dims), dims))


def _follows(loops: Sequence[int], order: Order) -> bool:
    return all(order.index(outer) < order.index(inner) for outer, inner in pairwise(loops))


def _storage_fault(operand: KernelOperand) -> str | None:
    """What keeps a sparse operand from being used as it is, in whatever order."""
    levels = operand.levels
    if not operand.map.is_projected_permutation:
        return "its subscripts are not distinct loops"
    if not levels.is_permutation:
        return "its blocks do not suit the other operands"
    if levels.encoding.is_slice:
        return "it is a slice"
    if not levels.is_all_ordered:
        return "its coordinates are not in order"
    if any(not above.unique and not t.is_branchless for above, t in pairwise(levels.lvl_types)):
        return "its coordinates repeat"
    return None


class OrderSearch:
    def __init__(self, kernel: Kernel, *, fears_long_dimensions: bool) -> None:
        self.nest = nest = kernel.nest
        self._loops = [operand.loops for operand in nest.operands]
        self._stored = [n for n, operand in enumerate(nest.operands) if operand.encoding]
        self._linked = [set(input.loops) for input in nest.inputs if input.is_sparse]
        self._filled = nest.output.loops if nest.output.is_sparse else []
        self._fixed = kernel.fixed_loops
        self.affordable = [not fears_long_dimensions or nest.is_affordable(n) for n in nest.loops]

    def candidates(self) -> Iterable[Order]:
        loops, outer = self.nest.loops, [*self._filled, *self._fixed]
        if len(loops) <= _MOST_LOOPS_TO_PERMUTE:
            return permutations(loops)
        starts = [self._loops[n] for n in self._stored if n < len(self.nest.inputs)]
        return [(*dict.fromkeys([*outer, *start, *loops]),) for start in (*starts, [])]

    def obstacle(self, order: Order) -> Declined | None:
        """What rules an order out, whatever is copied."""
        for loop in order[: max(len(self._filled) - 1, 0)]:
            if loop not in self._filled:
                detail = "only the last level of a sparse output can be filled inside a reduction"
                return Declined(Reason.OUTPUT_ORDER, detail, loop=loop)
        return None if _follows(self._fixed, order) else Declined(Reason.ORDER_MATTERS)

    def _legal(self) -> Iterable[Order]:
        return (order for order in self.candidates() if not self.obstacle(order))

    def cheapest(self) -> Order:
        return min(self._legal(), key=self.cost)

    def nearest(self, wanted: Order) -> Order:
        """The legal order that takes the fewest swaps of neighbours."""

        def swaps(order: Order) -> int:
            return sum(not _follows(pair, order) for pair in combinations(wanted, 2))

        return min(self._legal(), key=lambda order: (swaps(order), self.cost(order)))

    def cost(self, order: Order) -> tuple[int, int, int]:
        arrays = (loops for n, loops in enumerate(self._loops) if n not in self._stored)
        strided = sum(not _follows(loops, order) for loops in arrays)
        return self.fresh_starts(order), len(self.faults(order)), strided

    def fresh_starts(self, order: Order) -> int:
        """How many loops run over a whole sparse input, whatever the loops around them are at."""
        starts = 0
        for depth, loop in enumerate(order):
            holders = [loops for loops in self._linked if loop in loops]
            starts += bool(holders) and all(loops.isdisjoint(order[:depth]) for loops in holders)
        return starts

    def faults(self, order: Order) -> dict[int, str]:
        """Why each operand needs a copy, if it does."""
        return {n: fault for n in self._stored if (fault := self._fault(n, order))}

    def _fault(self, number: int, order: Order) -> str | None:
        operand, loops = self.nest.operands[number], self._loops[number]
        types, is_output = operand.levels.lvl_types, number == len(self.nest.inputs)
        if is_output and any(type.is_padded or type.is_batch for type in types):
            return "its levels cannot be filled entry by entry"
        if fault := _storage_fault(operand):
            return fault
        if not _follows(loops, order):
            return _OUT_OF_ORDER
        first = loops[0]
        is_sought = first != order[0] and sum(first in linked for linked in self._linked) > 1
        is_listed = not is_output and types[0].is_sparse and len(loops) > 1
        if is_listed and is_sought and self.affordable[first]:
            return "its rows are looked up, which takes a dense first level"
        return None

    def looked_up(self, order: Order) -> list[int]:
        """The loops that would be better off with a dense first level in the copies."""
        copied = (self._loops[n] for n in self.faults(order) if n < len(self.nest.inputs))
        firsts = (min(loops, key=order.index) for loops in copied if len(loops) > 1)
        return [loop for loop in dict.fromkeys(firsts) if loop != order[0]]

    def copy(self, number: int, order: Order, dense: Sequence[int]) -> Copy | None:
        """An operand in a format that suits the order; None if its subscripts are in the way.

        The first level of an input is dense if that is for one of the loops `dense`.
        """
        operand = self.nest.operands[number]
        if not operand.is_sparse:
            return Copy(number, None)
        positions = operand.map.positions
        if not (positions and operand.map.is_projected_permutation):
            return None
        loops = [loop for loop in order if loop in positions]
        dense_first = loops[0] in dense and number < len(self.nest.inputs)
        return Copy(number, plain_encoding([*map(positions.index, loops)], dense_first=dense_first))


def may_pair_all_rows(nest: LoopNest) -> bool:
    """Whether sparse inputs are joined on a reduction loop, and each has other loops as well."""
    sparse, output = [input for input in nest.inputs if input.is_sparse], nest.output
    if not all(s.map.is_projected_permutation and s.levels.is_permutation for s in sparse):
        return False
    if output.is_sparse and not (output.is_fresh and output.map.is_projected_permutation):
        return False
    reduced, pairs = set(nest.repeating_loops), combinations((set(s.loops) for s in sparse), 2)
    return any(one & other & reduced and one - other and other - one for one, other in pairs)
