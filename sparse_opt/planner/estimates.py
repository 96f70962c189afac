"""How many points of its loops a product visits, and how many entries its result has.

The operands are taken to be independent, but for their largest rows and columns, which are taken to
meet. Counts are held as their logarithms, so that no size overflows.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import expm1, log2

from sparse_opt.algebra.at_zero import DIVISIONS
from sparse_opt.algebra.expression import zero_of
from sparse_opt.planner.tensors import Dimension
from sparse_opt.planner.terms import Apply, Read, Term, bits, members

_MOST_BITS = 400
_UNDER_A_MASK = 0.1
"""At least this share of a mask is hit: it is seldom independent of the product."""
_OVERLAP = 1
"""In meshes and graphs, neighbours have neighbours in common: two paths give about one entry."""


def count(logarithm: float) -> float:
    return float(2.0 ** min(logarithm, _MOST_BITS))


class Support:
    """The points outside of which a term is zero."""

    __slots__ = ("entries", "indices", "order", "peaks", "spreads")

    def __init__(self, order: Sequence[int], entries: float, peaks: dict[int, float]) -> None:
        self.order, self.indices = order, bits(order)
        self.entries = entries
        """The logarithm of their number."""
        self.peaks = peaks
        """For each index, as in a `Tensor`."""
        self.spreads: dict[int, float] = {}
        """The logarithm of how much more often two entries share an index than if even."""


class Estimator:
    """For the indices of one plan."""

    def __init__(self, dimensions: Sequence[Dimension]) -> None:
        self.dimensions = dimensions
        self.log_sizes = [log2(max(dimension.size, 1)) for dimension in dimensions]
        self._spaces: dict[int, float] = {}
        self._supports: dict[Term, tuple[Support, ...]] = {}

    def space(self, indices: int) -> float:
        """The logarithm of the number of their points."""
        found = self._spaces.get(indices)
        if found is None:
            found = self._spaces[indices] = sum(self.log_sizes[n] for n in members(indices))
        return found

    def places(self, indices: int) -> float:
        return count(self.space(indices))

    def supports(self, factors: Iterable[Term]) -> list[Support]:
        return list(dict.fromkeys(support for term in factors for support in self._of(term)))

    def _of(self, term: Term) -> tuple[Support, ...]:
        if term not in self._supports:
            self._supports[term] = tuple(self._find(term))
        return self._supports[term]

    def _find(self, term: Term) -> list[Support]:
        if isinstance(term, Read):
            return self._stored(term)
        if not isinstance(term, Apply):
            return self.supports(term.operands)
        op = term.op.scalar
        if factors := (0,) if op.name in DIVISIONS else op.at_zero.absorbing:
            return self.supports(term.operands[n] for n in factors)
        varying = [self._of(operand) for operand in term.operands if operand.constant is None]
        if not (varying and all(varying)):
            return []
        zeros = [operand.constant or zero_of(operand.type) for operand in term.operands]
        is_zero = op.compute(zeros) == 0 if op.compute else bool(op.at_zero.needs_one_of)
        return self._union(varying) if is_zero else []

    def _stored(self, read: Read) -> list[Support]:
        tensor, dims = read.tensor, [*read.tensor.order]
        while dims and not tensor.compressed[dims[-1]]:
            dims.pop()
        if not dims:
            return []
        order = [*dict.fromkeys(read.subscripts[dim] for dim in dims)]
        entries = log2(max(tensor.entries, 1)) - self.space(read.indices & ~bits(order))
        return [
            self._support(order, entries, dict(zip(read.subscripts, tensor.peaks, strict=True)))
        ]

    def _support(self, order: Sequence[int], entries: float, peaks: dict[int, float]) -> Support:
        support = Support(order, entries, peaks)
        for index in order if len(order) > 1 else ():
            spread = log2(1 + peaks[index] ** 2 / count(self.log_sizes[index]))
            if spread > 0.1:
                support.spreads[index] = spread
        return support

    def _union(self, choices: Sequence[Sequence[Support]]) -> list[Support]:
        if common := [s for s in choices[0] if all(s in choice for choice in choices)]:
            return common
        every = [support for choice in choices for support in choice]
        order = [*dict.fromkeys(index for support in every for index in support.order)]
        entries = sum(count(self.points(choice, bits(order))) for choice in choices)
        peaks = dict(zip(order, self.peaks(every, order), strict=True))
        return [self._support(order, log2(max(entries, 1)), peaks)]

    def density(self, support: Support, indices: int) -> float:
        """The logarithm of the share of the points of these indices at which it has an entry."""
        own = support.indices & indices
        return min(support.entries - self.space(own), 0) if own else 0

    def points(self, supports: Sequence[Support], indices: int) -> float:
        """The logarithm of the number of points of these indices that lie in all supports."""
        even = self.space(indices) + sum(self.density(support, indices) for support in supports)
        return even + self.skew(supports, indices)

    def skew(self, supports: Sequence[Support], indices: int) -> float:
        """What long rows add: by Cauchy and Schwarz, and at most what the longest would."""
        uneven = 0
        for support in supports:
            if support.spreads:
                uneven |= bits(support.spreads)
        total = 0.0
        for index in members(uneven & indices):
            bit = 1 << index
            joined = [s for s in supports if s.indices & bit and s.indices & indices != bit]
            if len(joined) > 1:
                peaks = sorted(log2(support.peaks[index]) for support in joined)
                total += min(sum(s.spreads.get(index, 0) for s in joined) / 2, sum(peaks[:-1]))
        return total

    def entries(self, supports: Sequence[Support], kept: int) -> float:
        """Of the sum of a product over all but the indices `kept`."""
        listed = bits(index for support in supports for index in support.order)
        room = self.space(listed & kept) + min((self.density(s, kept) for s in supports), default=0)
        paths = self.points(supports, listed)
        if sum(len(s.order) > 1 and bool(s.indices & ~kept) for s in supports) > 1:
            paths -= _OVERLAP
        filled = -expm1(-count(paths - room))
        if any(len(s.order) > 1 and s.indices == listed & kept for s in supports):
            filled = max(filled, _UNDER_A_MASK)
        return max(count(room + self.space(kept & ~listed)) * filled, 1)

    def peaks(self, supports: Sequence[Support], indices: Iterable[int]) -> tuple[float, ...]:
        return tuple(max((s.peaks.get(n, 1.0) for s in supports), default=1.0) for n in indices)
