"""Affine subscripts as sums of loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.ir.affine_expr import AffineBinary, AffineConstant, AffineDim, AffineExpr
from sparse_opt.ir.types import DYNAMIC


class Term(NamedTuple):
    loop: int
    stride: int


class LinearSubscript(NamedTuple):
    terms: tuple[Term, ...]
    """Outermost loop first."""
    offset: int

    @property
    def ascends(self) -> bool:
        """Whether it starts at zero or later and grows with each of its loops."""
        return self.offset >= 0 and all(term.stride > 0 for term in self.terms)

    def extent(self, sizes: Sequence[int]) -> int:
        """One more than the largest value, which may be `DYNAMIC`."""
        if any(sizes[term.loop] == DYNAMIC for term in self.terms):
            return DYNAMIC
        return self.offset + 1 + sum(stride * (sizes[loop] - 1) for loop, stride in self.terms)

    def gaps(self, sizes: Sequence[int]) -> list[int] | None:
        """How many values each loop skips; None unless all points get different values."""
        gaps, reach = [], 1
        for loop, stride in sorted(self.terms, key=lambda t: (abs(t.stride), sizes[t.loop] != 1)):
            if reach == DYNAMIC or abs(stride) < reach:
                return None
            gaps.append(abs(stride) - reach)
            reach = DYNAMIC if sizes[loop] == DYNAMIC else reach + abs(stride) * (sizes[loop] - 1)
        return gaps


def linear(subscript: AffineExpr) -> LinearSubscript | None:
    """None for a subscript with a division, a remainder or a symbol."""
    strides: dict[int, int] = {}
    offset = 0
    pending = [(subscript, 1)]
    while pending:
        expr, factor = pending.pop()
        match expr:
            case AffineConstant():
                offset += factor * expr.value
            case AffineDim():
                strides[expr.position] = strides.get(expr.position, 0) + factor
            case AffineBinary(kind="+"):
                pending += [(expr.lhs, factor), (expr.rhs, factor)]
            case AffineBinary(kind="*", rhs=AffineConstant() as scale):
                pending.append((expr.lhs, factor * scale.value))
            case _:
                return None
    terms = (Term(loop, stride) for loop, stride in sorted(strides.items()) if stride)
    return LinearSubscript(tuple(terms), offset)
