"""How affine ops spell a map with its operands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.ir import (
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    IntegerSet,
    Malformed,
    Value,
)
from sparse_opt.ir.diagnostics import plural
from sparse_opt.syntax import Directive, Printer, Reader, Token, Tree
from sparse_opt.syntax.affine_reader import read_affine_expr

MapT = TypeVar("MapT", AffineMap, IntegerSet)


def read_application(tree: Tree, kind: type[MapT]) -> tuple[MapT, list[Token]]:
    map = tree[0]
    dims: list[Token] = tree[1] or []
    symbols: list[Token] = tree[2] or []
    if not isinstance(map, kind):
        raise Malformed(f"expected an affine {'map' if kind is AffineMap else 'set'}, not {map}")
    if (len(dims), len(symbols)) != (map.dim_count, map.symbol_count):
        raise Malformed(
            f"{map} takes {plural(map.dim_count, 'dimension')} in (...) "
            f"and {plural(map.symbol_count, 'symbol')} in [...]"
        )
    return map, [*dims, *symbols]


def spell_application(p: Printer, map: AffineMap | IntegerSet, operands: Sequence[Value]) -> str:
    symbols = p.names(operands[map.dim_count :])
    return f"{p(map)}({p.names(operands[: map.dim_count])}){symbols and f'[{symbols}]'}"


class Application(Directive):
    """`#map(%i)[%n]`"""

    rule = "affine_application"

    def read(self, r: Reader, tree: Tree) -> tuple[AffineMap | IntegerSet, list[Token]]:
        return read_application(tree, self.field.kind)

    def write(self, p: Printer, map: AffineMap | IntegerSet, operands: Sequence[Value]) -> str:
        return spell_application(p, map, operands)


def read_subscripts(
    subscripts: Sequence[Tree] | None, *, as_written: bool = False
) -> tuple[AffineMap, list[Token]]:
    """A value is a dimension or a symbol as at its first mention, unless `as_written`."""
    dims: list[Token] = []
    symbols: list[Token] = []
    meanings: dict[tuple[str, bool], AffineExpr] = {}

    def resolve(use: Token, is_symbol: bool) -> AffineExpr:
        if not use.text.startswith("%"):
            raise use.error(f"expected a value such as %i, but found '{use.text}'")
        key = use.text, as_written and is_symbol
        if key not in meanings:
            meanings[key] = AffineSymbol(len(symbols)) if is_symbol else AffineDim(len(dims))
            (symbols if is_symbol else dims).append(use)
        return meanings[key]

    results = tuple(read_affine_expr(subscript, resolve) for subscript in subscripts or ())
    return AffineMap(len(dims), len(symbols), results), [*dims, *symbols]


def spell_subscripts(p: Printer, map: AffineMap, indices: list[Value]) -> str:
    names = {
        name: p.name(value) if isinstance(name, AffineDim) else f"symbol({p.name(value)})"
        for name, value in Applied(map, indices).inputs.items()
    }
    return ", ".join(result.spell(names) for result in map.results)


class Subscripts(Directive):
    """`%i + 1, symbol(%n)`"""

    rule = "[affine_exprs]"

    def read(self, r: Reader, subscripts: list[Tree] | None) -> tuple[AffineMap, list[Token]]:
        return read_subscripts(subscripts)

    def write(self, p: Printer, map: AffineMap, indices: list[Value]) -> str:
        return spell_subscripts(p, map, indices)
