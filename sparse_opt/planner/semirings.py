"""The reductions whose terms may be regrouped, and the products that distribute over them."""

from __future__ import annotations

from math import inf, nan
from typing import NamedTuple

from sparse_opt.algebra.at_zero import TABLE
from sparse_opt.ir.spelling import Type
from sparse_opt.ir.types import ComplexType, FloatType, IndexType, IntegerType

EXACT_SUM = "arith.addi nsw"
"""A sum of integers that does not wrap. One that does would not keep their order."""

_PRODUCTS = {
    "arith.addf": ("arith.mulf",),
    "arith.addi": ("arith.muli", "arith.muli nsw"),
    "complex.add": ("complex.mul",),
    "arith.ori": ("arith.andi",),
    "arith.xori": ("arith.andi",),
    "arith.andi": ("arith.ori",),
    "arith.minimumf": ("arith.addf", "arith.maximumf"),
    "arith.maximumf": ("arith.addf", "arith.minimumf"),
    "arith.minnumf": ("arith.addf",),
    "arith.maxnumf": ("arith.addf",),
    "arith.minsi": (EXACT_SUM, "arith.maxsi"),
    "arith.maxsi": (EXACT_SUM, "arith.minsi"),
    "arith.minui": ("arith.maxui",),
    "arith.maxui": ("arith.minui",),
}
_IDENTITIES = {
    "arith.minimumf": inf,
    "arith.maximumf": -inf,
    "arith.minnumf": nan,
    "arith.maxnumf": nan,
    "arith.andi": -1,
    "arith.minui": -1,
}


def is_reduction(combiner: str) -> bool:
    return combiner in _PRODUCTS


def has_nan(type: Type) -> bool:
    return isinstance(type, FloatType | ComplexType)


class Reduction(NamedTuple):
    combiner: str
    type: Type
    is_custom: bool = False
    """Whether it is a sparse_tensor.reduce, which leaves out the absent terms."""

    @property
    def skips_absent(self) -> bool:
        return self.is_custom or self.starts_from_zero

    @property
    def starts_from_zero(self) -> bool:
        """Whether an absent term, a zero and no term at all come to the same."""
        return not self.is_custom and TABLE[self.combiner].accumulates

    @property
    def identity(self) -> float:
        """An integer is signed."""
        if self.combiner in ("arith.minsi", "arith.maxsi"):
            assert isinstance(self.type, IntegerType | IndexType)
            half = 1 << self.type.width - 1
            return half - 1 if self.combiner == "arith.minsi" else -half
        return _IDENTITIES.get(self.combiner, 0)

    def takes_factors_of(self, product: str, *, absorbs: bool) -> bool:
        """`absorbs` tells if the product is absent where a factor is."""
        part = self.type.element if isinstance(self.type, ComplexType) else self.type
        if isinstance(part, FloatType) and part.width < 32:
            return False  # A partial sum would overflow too soon.
        return product in _PRODUCTS[self.combiner] and absorbs == self.skips_absent
