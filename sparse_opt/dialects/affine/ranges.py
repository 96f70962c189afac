"""Simplifies quotients and remainders by the range of their dividend."""

from __future__ import annotations

from collections.abc import Mapping

from sparse_opt.dialects.affine.control_ops import ForOp
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.scope import induction_loop
from sparse_opt.ir import AffineBinary, AffineConstant, AffineExpr
from sparse_opt.ir.affine_expr import combine
from sparse_opt.ir.affine_simplify import linear_terms

Ranges = Mapping[AffineExpr, range]


def simplify_by_ranges(applied: Applied) -> Applied:
    ranges = {
        name: loop.indices
        for name, value in applied.inputs.items()
        if isinstance(loop := induction_loop(value), ForOp) and loop.indices
    }
    return applied.with_results(_simplify(result, ranges) for result in applied.map.results)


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
    return combine(expr.kind, lhs, rhs)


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
