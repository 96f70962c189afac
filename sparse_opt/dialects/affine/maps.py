"""An affine map together with its operands, and the ways to simplify the pair."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from sparse_opt.dialects.affine.scope import is_only_dimension, is_symbol
from sparse_opt.ir import AffineConstant, AffineDim, AffineExpr, AffineMap, AffineSymbol, Op, Value
from sparse_opt.ir.affine_simplify import simplify_map

_MOST_PARTS = 150
"""Composition stops at this size: a chain of remainders doubles the expression with each link."""


class Applied(NamedTuple):
    map: AffineMap
    operands: list[Value]
    """The dimensions, then the symbols."""

    @staticmethod
    def of(op: Op) -> Applied:
        """What an affine.apply, min or max computes."""
        map = op.attributes["map"]
        assert isinstance(map, AffineMap)
        return Applied(map, list(op.operands))

    @staticmethod
    def join(
        results: Iterable[AffineExpr], dims: Sequence[Value], symbols: Sequence[Value]
    ) -> Applied:
        return Applied(AffineMap(len(dims), len(symbols), tuple(results)), [*dims, *symbols])

    @property
    def dims(self) -> list[Value]:
        return self.operands[: self.map.dim_count]

    @property
    def symbols(self) -> list[Value]:
        return self.operands[self.map.dim_count :]

    @property
    def inputs(self) -> dict[AffineExpr, Value]:
        """The operand that each dimension and symbol stands for."""
        names = [
            *map(AffineDim, range(self.map.dim_count)),
            *map(AffineSymbol, range(self.map.symbol_count)),
        ]
        return dict(zip(names, self.operands, strict=True))

    def with_results(self, results: Iterable[AffineExpr]) -> Applied:
        return Applied(self.map.replace(results=tuple(results)), self.operands)

    def substituted(self, replacements: dict[AffineExpr, AffineExpr]) -> list[AffineExpr]:
        return [result.substitute(replacements) for result in self.map.results]

    def appended_to(self, dims: list[Value], symbols: list[Value]) -> tuple[AffineExpr, ...]:
        """Adds the operands to these lists, and gives the results in terms of them."""
        results = self.map.substitute(
            [AffineDim(len(dims) + n) for n in range(self.map.dim_count)],
            [AffineSymbol(len(symbols) + n) for n in range(self.map.symbol_count)],
        )
        dims += self.dims
        symbols += self.symbols
        return results

    def with_constants(self) -> Applied:
        """The same operands, with each result that uses only constant ones worked out."""
        known: dict[AffineExpr, AffineExpr] = {
            name: AffineConstant(constant)
            for name, value in self.inputs.items()
            if (constant := value.constant_int) is not None
        }
        if not known:
            return self
        pairs = zip(self.map.results, self.substituted(known), strict=True)
        return self.with_results(
            new if isinstance(new, AffineConstant) else old for old, new in pairs
        )

    def constants(self) -> list[int] | None:
        """The results, if they are all known."""
        results = self.with_constants().map.results
        found = [result.value for result in results if isinstance(result, AffineConstant)]
        return found if len(found) == len(results) else None

    def canonical(self) -> Applied:
        """With symbols wherever they may be, and no constant, repeated or unused operand."""
        promoted = self._regrouped(is_symbol, lambda _: False)
        legal = promoted._regrouped(lambda _: False, is_only_dimension)
        used = {part for result in legal.map.results for part in result.walk()}
        dims: dict[Value, int] = {}
        symbols: dict[Value, int] = {}
        renamed: dict[AffineExpr, AffineExpr] = {}
        for name, value in legal.inputs.items():
            if name not in used:
                continue
            if isinstance(name, AffineDim):
                renamed[name] = AffineDim(dims.setdefault(value, len(dims)))
            elif (constant := value.constant_int) is not None:
                renamed[name] = AffineConstant(constant)
            else:
                renamed[name] = AffineSymbol(symbols.setdefault(value, len(symbols)))
        return Applied.join(legal.substituted(renamed), list(dims), list(symbols))

    def _regrouped(
        self, promote: Callable[[Value], bool], demote: Callable[[Value], bool]
    ) -> Applied:
        """Moves some dimensions to the end of the symbols, and some symbols the other way."""
        inputs = self.inputs
        moved = [
            name
            for name, value in inputs.items()
            if (promote if isinstance(name, AffineDim) else demote)(value)
        ]
        if not moved:
            return self
        dims: list[Value] = []
        symbols: list[Value] = []
        renamed: dict[AffineExpr, AffineExpr] = {}
        for name in sorted(inputs, key=moved.__contains__):
            if isinstance(name, AffineDim) != (name in moved):
                renamed[name] = AffineDim(len(dims))
                dims.append(inputs[name])
            else:
                renamed[name] = AffineSymbol(len(symbols))
                symbols.append(inputs[name])
        return Applied.join(self.substituted(renamed), dims, symbols)

    def composed(self) -> Applied:
        """With the affine.apply ops among the operands written into the map; canonical."""
        current = self
        while _is_small(current.map) and (
            found := next((item for item in current.inputs.items() if _is_applied(item[1])), None)
        ):
            current = current._inlined(*found)
        current = current.canonical()
        return Applied(simplify_map(current.map), current.operands)

    def _inlined(self, name: AffineExpr, value: Value) -> Applied:
        assert value.op is not None and isinstance(name, AffineDim | AffineSymbol)
        dims, symbols = self.dims, self.symbols
        (inner,) = Applied.of(value.op).canonical().appended_to(dims, symbols)
        results = self.substituted({name: inner})
        kind, values = type(name), dims if isinstance(name, AffineDim) else symbols
        del values[name.position]
        shifted: dict[AffineExpr, AffineExpr] = {
            kind(n + 1): kind(n) for n in range(name.position, len(values))
        }
        return Applied.join((result.substitute(shifted) for result in results), dims, symbols)


def _is_applied(value: Value) -> bool:
    op = value.op
    return op is not None and op.name == "affine.apply" and _is_small(Applied.of(op).map)


def _is_small(map: AffineMap) -> bool:
    parts = (part for result in map.results for part in result.walk())
    return next(islice(parts, _MOST_PARTS, None), None) is None
