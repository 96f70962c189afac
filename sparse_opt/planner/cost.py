"""The work of one kernel for each order of its loops, in about nanoseconds, and the best order."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, log2
from typing import NamedTuple

from sparse_opt.planner.estimates import Estimator, Support, count
from sparse_opt.planner.terms import Apply, Read, Term, bits, members, nodes

_KERNEL = 1000.0
"""To allocate a result and start the loops."""
_LOOP = 3.0
_STORED_STEP = 0.6
_JUMP = 6.0
"""To a row that does not follow the last."""
_MERGE_STEP = 2.5
_LOOKUP = 1.0
_LOAD = 0.4
_ARITHMETIC = 0.1
SLOW_OP = 16
"""A division or an exponential, in additions."""
_IN_LANES = 0.25
"""The share that is left of work on neighbouring elements."""
_IN_TILES = 0.35
"""And of that, in a product of dense matrices."""
_STRIDED = 2.5
_DENSE_PLACE = 0.5
_SPARSE_ENTRY = 5.0
_GATHERED_TERM = 3.0
_SORTED_ENTRY = 18.0
_COPIED_ENTRY = 10.0
_MOST_LOOPS_IN_FULL = 4


class Output(NamedTuple):
    indices: int
    entries: float
    is_sparse: bool
    order: tuple[int, ...] | None = None
    """Of its levels. None if they follow the loops."""


class Loops(NamedTuple):
    work: float
    order: tuple[int, ...]


def additions(term: Term) -> int:
    """What its own op takes."""
    if not isinstance(term, Apply) or term.constant is not None:
        return 0
    op = term.op.scalar
    return SLOW_OP if (op.cost or 0) > SLOW_OP and not term.op.combiner else 1


class Nest:
    """A kernel whose loops have no order yet."""

    def __init__(
        self, estimator: Estimator, factors: Sequence[Term], supports: list[Support], output: Output
    ) -> None:
        self._estimator, self._supports, self._output = estimator, supports, output
        self._loops = output.indices
        self._chores: list[tuple[int, float, int]] = []
        """The indices of each load or op, its cost, and the index of its neighbours or -1."""
        for node in nodes(factors):
            self._loops |= node.indices
            if isinstance(node, Read) and node.subscripts:
                self._chores.append((node.indices, _LOAD, node.subscripts[node.tensor.order[-1]]))
            elif cost := additions(node):
                self._chores.append((node.indices, _ARITHMETIC * cost, -1))
        self._chores.append((self._loops, _ARITHMETIC * len(factors), -1))
        if not output.is_sparse and output.indices:
            self._chores.append((output.indices, _LOAD, _last_index(estimator, output)))
        is_tiled = (
            not (supports or output.is_sparse) and len(factors) == 2 < self._loops.bit_count()
        )
        self._share = _IN_TILES if is_tiled else 1
        self._points: dict[int, float] = {0: 0.0}

    @property
    def least_work(self) -> float:
        """No order takes less."""
        each = _ARITHMETIC * _IN_LANES * self._share
        return self._fixed_work + each * count(self._visited(self._loops))

    @property
    def _fixed_work(self) -> float:
        _, entries, is_sparse, _ = self._output
        return _KERNEL + entries * (_SPARSE_ENTRY if is_sparse else _DENSE_PLACE)

    def work(self, order: Sequence[int]) -> float:
        steps = (self._loop(order[:n], bits(order[:n]), index) for n, index in enumerate(order))
        return self._fixed_work + sum(steps)

    def cheapest(self) -> Loops:
        """Tries all orders of a few loops. Of many, it follows the two most promising."""
        depth = self._loops.bit_count()
        best = {0: Loops(self._fixed_work, ())}
        for _ in range(depth):
            deeper: dict[int, Loops] = {}
            for outer, (work, order) in best.items():
                for index in members(self._loops & ~outer):
                    total, inner = work + self._loop(order, outer, index), outer | 1 << index
                    if total < (deeper[inner].work if inner in deeper else inf):
                        deeper[inner] = Loops(total, (*order, index))
            if depth > _MOST_LOOPS_IN_FULL:
                promise = {n: deeper[n].work + _LOOP * count(self._visited(n)) for n in deeper}
                deeper = {n: deeper[n] for n in sorted(promise, key=promise.__getitem__)[:2]}
            best = deeper
        return best[self._loops]

    def _visited(self, indices: int) -> float:
        found = self._points.get(indices)
        if found is None:
            found = self._points[indices] = self._estimator.points(self._supports, indices)
        return found

    def _loop(self, order: Sequence[int], outer: int, index: int) -> float:
        """The work that a loop adds inside those of `order`, which are also `outer`."""
        estimator, bit = self._estimator, 1 << index
        inner = outer | bit
        work = self._writing(outer, index) if self._output.is_sparse else 0.0
        starts, visits = count(self._visited(outer)), count(self._visited(inner))
        previous, shares, leaders = 1 << order[-1] if order else 0, list[float](), list[int]()
        for support in self._supports:
            if support.indices & bit:
                if _departs(support.order, outer, index):
                    work += _COPIED_ENTRY * count(support.entries)
                if share := estimator.density(support, inner) - estimator.density(support, outer):
                    if support.indices & previous:
                        leaders.append(len(shares))
                        work += _JUMP * starts * bool(outer & ~support.indices)
                    shares.append(share)
        work += _LOOP * starts
        if len(shares) > 1:
            size = estimator.log_sizes[index]
            skew = self._visited(inner) - self._visited(outer) - sum(shares) - size
            work += starts * _intersection([count(size + s + skew / 2) for s in shares], leaders)
        elif shares:
            work += _STORED_STEP * visits
        has_lanes, each = inner == self._loops and not shares, 0.0
        for indices, cost, neighbour in self._chores:
            if indices & bit and not indices & ~inner:
                is_strided = neighbour not in (index, -1)
                each += cost * (_STRIDED if is_strided else _IN_LANES if has_lanes else 1)
        return (work + each * visits) * self._share

    def _writing(self, outer: int, index: int) -> float:
        """Only the last level of a sparse result can be filled inside a reduction."""
        indices, entries, _, order = self._output
        if indices >> index & 1:
            return _COPIED_ENTRY * entries if order and _departs(order, outer, index) else 0
        left = (indices & ~outer).bit_count()
        if left > 1:
            return inf
        if not left or outer & ~indices:
            return 0
        return _SORTED_ENTRY * entries + _GATHERED_TERM * count(self._visited(self._loops))


def _intersection(lengths: Sequence[float], leaders: Sequence[int]) -> float:
    """Of rows of these lengths. The `leaders` are new each time, and the others can be tables."""
    shortest = min(lengths)
    seeking = shortest * (len(lengths) + log2(1 + max(lengths) / (shortest or 1)))
    looking_up = _LOOKUP * lengths[leaders[0]] if len(leaders) == 1 else inf
    return min(_MERGE_STEP * min(sum(lengths), seeking), looking_up)


def _departs(order: Sequence[int], outer: int, index: int) -> bool:
    """Whether a loop is the first to leave the order of some levels."""
    for depth, level in enumerate(order):
        if not outer >> level & 1:
            return level != index and not outer & bits(order[depth:])
    return False


def _last_index(estimator: Estimator, output: Output) -> int:
    """Of a dense result. -1 if its layout is left to follow the loops."""
    if output.order:
        return output.order[-1]
    *others, last = narrow_last(estimator, [*members(output.indices)])
    is_tied = bool(others) and estimator.log_sizes[others[-1]] == estimator.log_sizes[last]
    return -1 if is_tied else last


def narrow_last(estimator: Estimator, indices: Sequence[int]) -> tuple[int, ...]:
    """The layout of a dense temporary, whose rows are then short and whole."""
    return tuple(sorted(indices, key=lambda index: -estimator.log_sizes[index]))
