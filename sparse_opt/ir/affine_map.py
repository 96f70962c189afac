"""Affine maps and integer sets, which are attributes themselves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import ClassVar

from sparse_opt.ir.affine_expr import AffineDim, AffineExpr, AffineSymbol
from sparse_opt.ir.spelling import Attribute, Speller


def _spell_inputs(dim_count: int, symbol_count: int) -> str:
    dims = ", ".join(f"d{n}" for n in range(dim_count))
    symbols = ", ".join(f"s{n}" for n in range(symbol_count))
    return f"({dims})[{symbols}]" if symbols else f"({dims})"


class AffineMap(Attribute):
    alias: ClassVar[str | None] = "map"

    dim_count: int
    symbol_count: int
    results: tuple[AffineExpr, ...]

    @staticmethod
    def identity(rank: int) -> AffineMap:
        return AffineMap.projection(rank, range(rank))

    @staticmethod
    def projection(dim_count: int, positions: Iterable[int]) -> AffineMap:
        """The map that picks those dimensions, in that order."""
        return AffineMap(dim_count, 0, tuple(map(AffineDim, positions)))

    @cached_property
    def positions(self) -> tuple[int, ...] | None:
        """The dimension that each result is, if all are plain dimensions."""
        plain = tuple(e.position for e in self.results if isinstance(e, AffineDim))
        return plain if len(plain) == len(self.results) else None

    @cached_property
    def is_identity(self) -> bool:
        return self.positions == tuple(range(self.dim_count))

    @cached_property
    def is_projected_permutation(self) -> bool:
        if self.positions is None or self.symbol_count:
            return False
        return len(set(self.positions)) == len(self.positions)

    @property
    def is_permutation(self) -> bool:
        return self.is_projected_permutation and len(self.results) == self.dim_count

    def inverse_permutation(self) -> AffineMap | None:
        """The map from results back to dimensions, if each dimension is some plain result."""
        dims = [AffineDim(n) for n in range(self.dim_count)]
        if not all(dim in self.results for dim in dims):
            return None
        return AffineMap.projection(len(self.results), map(self.results.index, dims))

    def substitute(
        self, dims: Sequence[AffineExpr], symbols: Sequence[AffineExpr] = ()
    ) -> tuple[AffineExpr, ...]:
        """The results with each dimension and symbol replaced."""
        replacements: dict[AffineExpr, AffineExpr] = {AffineDim(n): e for n, e in enumerate(dims)}
        replacements.update((AffineSymbol(n), e) for n, e in enumerate(symbols))
        return tuple(result.substitute(replacements) for result in self.results)

    def compose(self, inner: AffineMap) -> AffineMap:
        """`self(inner(...))`, whose symbols are this map's and then `inner`'s."""
        shifted = [AffineSymbol(self.symbol_count + n) for n in range(inner.symbol_count)]
        results = self.substitute(inner.substitute((), shifted))
        return AffineMap(inner.dim_count, self.symbol_count + inner.symbol_count, results)

    def evaluate(self, dims: Sequence[int], symbols: Sequence[int] = ()) -> tuple[int, ...]:
        return tuple(result.evaluate(dims, symbols) for result in self.results)

    @cached_property
    def text(self) -> str:
        """`(d0)[s0] -> (d0 + s0)`, without `affine_map<>` around it."""
        results = ", ".join(map(str, self.results))
        return f"{_spell_inputs(self.dim_count, self.symbol_count)} -> ({results})"

    def spell(self, sp: Speller) -> str:
        return f"affine_map<{self.text}>"


class IntegerSet(Attribute):
    alias: ClassVar[str | None] = "set"

    dim_count: int
    symbol_count: int
    constraints: tuple[tuple[AffineExpr, bool], ...]
    """Each is (e, True) for `e == 0` or (e, False) for `e >= 0`."""

    def spell(self, sp: Speller) -> str:
        constraints = ", ".join(f"{e} {'==' if equal else '>='} 0" for e, equal in self.constraints)
        return f"affine_set<{_spell_inputs(self.dim_count, self.symbol_count)} : ({constraints})>"
