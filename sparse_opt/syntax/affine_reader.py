"""Makes affine expressions, maps and sets from their parse trees."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.ir import (
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    IntegerSet,
    Malformed,
    suggest,
)
from sparse_opt.ir.affine_expr import combine
from sparse_opt.syntax.tokens import Token, Tree

Resolver = Callable[[Token, bool], AffineExpr]
"""Gives the meaning of a name or value. The flag says that it stood in `symbol(...)`."""


def read_affine_expr(tree: Tree, resolve: Resolver) -> AffineExpr:
    """From the grammar's `affine_expr`."""
    match tree:
        case Token():
            return resolve(tree, False)
        case int():
            if tree >> 63:
                raise Malformed(f"{tree} is too large for an affine expression")
            return AffineConstant(tree)
        case ["symbol", value]:
            return resolve(value, True)
        # The least number is printed so, and has no positive twin.
        case ["negate", int(number)] if number == 2**63:
            return AffineConstant(-number)
        case ["subtract", left, int(number)] if number == 2**63:
            return read_affine_expr(left, resolve) + AffineConstant(-number)
        case ["negate", operand]:
            return -read_affine_expr(operand, resolve)
    operator, left, right = tree
    lhs, rhs = read_affine_expr(left, resolve), read_affine_expr(right, resolve)
    if operator in ("add", "subtract"):
        return lhs + rhs if operator == "add" else lhs - rhs
    if rhs.dims and (operator != "multiply" or lhs.dims):
        action = "multiply two dimensions" if operator == "multiply" else "divide by a dimension"
        raise Malformed(f"an affine expression cannot {action}", _first_offset(right))
    return combine("*" if operator == "multiply" else operator, lhs, rhs)


def _first_offset(tree: Tree) -> int | None:
    if isinstance(tree, list):
        return next(filter(None, map(_first_offset, tree)), None)
    return tree.offset if isinstance(tree, Token) else None


def declare_inputs(dims: Sequence[Token] | None, symbols: Sequence[Token] | None) -> Resolver:
    """The resolver for `(dims)[symbols]`."""
    meanings: dict[str, AffineExpr] = {}
    for names, kind in ((dims, AffineDim), (symbols, AffineSymbol)):
        for position, name in enumerate(names or ()):
            if name.text in meanings:
                raise name.error(f"'{name.text}' is declared twice")
            meanings[name.text] = kind(position)

    def resolve(name: Token, _: bool) -> AffineExpr:
        if name.text not in meanings:
            hint = suggest(name.text, meanings)
            raise name.error(f"'{name.text}' is not a dimension or symbol of this map{hint}")
        return meanings[name.text]

    return resolve


def read_affine_map(inputs: Tree, results: Sequence[Tree] | None) -> AffineMap:
    dims, symbols = inputs
    resolve = declare_inputs(dims, symbols)
    expressions = tuple(read_affine_expr(result, resolve) for result in results or ())
    return AffineMap(len(dims or ()), len(symbols or ()), expressions)


def read_integer_set(inputs: Tree, constraints: Sequence[Tree] | None) -> IntegerSet:
    dims, symbols = inputs
    resolve = declare_inputs(dims, symbols)
    read: list[tuple[AffineExpr, bool]] = []
    for relation, left, right in constraints or [("equal", 0, 0)]:
        lhs, rhs = read_affine_expr(left, resolve), read_affine_expr(right, resolve)
        read.append((rhs - lhs if relation == "at_most" else lhs - rhs, relation == "equal"))
    return IntegerSet(len(dims or ()), len(symbols or ()), tuple(read))
