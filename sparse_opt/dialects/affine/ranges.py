"""Simplifies expressions by the ranges of the loop indices in them."""

from __future__ import annotations

from collections.abc import Mapping
from math import gcd

from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.scope import induction_loop
from sparse_opt.ir import AffineBinary, AffineConstant, AffineExpr
from sparse_opt.ir.affine_expr import combine
from sparse_opt.ir.affine_simplify import linear_terms

Ranges = Mapping[AffineExpr, range]


def _ranges(applied: Applied) -> Ranges:
    return {
        name: indices
        for name, value in applied.inputs.items()
        if (indices := getattr(induction_loop(value), "indices", None))
    }


def simplify_by_ranges(applied: Applied) -> Applied:
    ranges = _ranges(applied)
    return applied.with_results(_simplify(result, ranges) for result in applied.map.results)


def simplify_extremum(applied: Applied, *, largest: bool) -> Applied:
    """Without the results that another always beats; one with a single value becomes that."""
    ranges, results, spans = _ranges(applied), [], []
    for given in applied.map.results:
        span = _bounds(given, ranges)
        result = AffineConstant(span[0]) if span and span[0] == span[1] else given
        if result not in results:
            results.append(result)
            spans.append(span and (span if largest else (-span[1], -span[0])))
    return applied.with_results(
        result
        for n, (result, span) in enumerate(zip(results, spans, strict=True))
        if not (
            span and any(m != n and other and other[0] >= span[1] for m, other in enumerate(spans))
        )
    )


def _multiple_and_rest(
    expr: AffineExpr, ranges: Ranges
) -> tuple[AffineExpr, int, AffineExpr] | None:
    """For a sum of a multiple of some number and an index below it: those three."""
    if isinstance(expr, AffineBinary) and expr.kind == "+":
        for multiple, rest in ((expr.lhs, expr.rhs), (expr.rhs, expr.lhs)):
            indices, unit = ranges.get(multiple), multiple.known_divisor
            unit = gcd(indices.start, indices.step) if indices else unit
            span = None if isinstance(rest, AffineBinary) else _bounds(rest, ranges)
            if span and 0 <= span[0] <= span[1] < unit:
                return multiple, unit, rest
    return None


def _simplify(expr: AffineExpr, ranges: Ranges) -> AffineExpr:
    if not isinstance(expr, AffineBinary):
        return expr
    lhs, rhs = _simplify(expr.lhs, ranges), _simplify(expr.rhs, ranges)
    if expr.kind not in ("+", "*") and isinstance(rhs, AffineConstant) and rhs.value > 0:
        if expr.kind == "mod" and lhs in ranges:
            indices = ranges[lhs]
            if indices.start % rhs.value == 0 == indices.step % rhs.value:
                return AffineConstant(0)
        if bounds := _bounds(lhs, ranges):
            least, most = (combine(expr.kind, AffineConstant(bound), rhs) for bound in bounds)
            if expr.kind != "mod" and least is most:
                return least
            if expr.kind == "mod" and bounds[0] >= 0 and bounds[1] < rhs.value:
                return lhs
        if split := _multiple_and_rest(lhs, ranges):
            multiple, unit, rest = split
            if expr.kind == "floordiv" and rhs.value % unit == 0:
                return _quotient(multiple, unit, rhs.value)
            if expr.kind == "mod" and unit % rhs.value == 0:
                return rest % rhs.value
    return combine(expr.kind, lhs, rhs)


def _quotient(multiple: AffineExpr, unit: int, divisor: int) -> AffineExpr:
    if isinstance(multiple, AffineBinary) and multiple is multiple.lhs * unit:
        return combine("floordiv", multiple.lhs, AffineConstant(divisor // unit))
    return combine("floordiv", multiple, AffineConstant(divisor))


def _bounds(expr: AffineExpr, ranges: Ranges) -> tuple[int, int] | None:
    """The least and the greatest value that `expr` can have."""
    if isinstance(expr, AffineConstant):
        return expr.value, expr.value
    if not isinstance(expr, AffineBinary):
        return (ranges[expr][0], ranges[expr][-1]) if expr in ranges else None
    if expr.kind in ("+", "*") and linear_terms(expr) is None:
        return None
    left, right = _bounds(expr.lhs, ranges), _bounds(expr.rhs, ranges)
    if right is None or (expr.kind not in ("+", "*") and right[0] <= 0):
        return None
    if expr.kind == "mod":
        return 0, right[1] - 1
    if left is None:
        return None
    corners = [
        combine(expr.kind, AffineConstant(a), AffineConstant(b)).evaluate(())
        for a in left
        for b in right
    ]
    return min(corners), max(corners)
