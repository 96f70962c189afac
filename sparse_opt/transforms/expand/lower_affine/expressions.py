"""Computes affine expressions with arith ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial, reduce

from sparse_opt.dialects import affine, arith
from sparse_opt.ir import AffineBinary, AffineConstant, AffineExpr, Builder, Value, error

NO_SIGNED_WRAP = {"overflowFlags": arith.OverflowFlags(("nsw",))}


def _modulo(b: Builder, lhs: Value, rhs: Value) -> Value:
    rest = arith.remsi(b, lhs, rhs)
    is_negative = arith.cmpi(b, "slt", rest, arith.index_constant(b, 0))
    return arith.select(b, is_negative, arith.addi(b, rest, rhs), rest)


def _floor_quotient(b: Builder, lhs: Value, rhs: Value) -> Value:
    """For a negative lhs it is -1 - (-1 - lhs) / rhs."""
    zero, minus_one = arith.index_constants(b, (0, -1))
    is_negative = arith.cmpi(b, "slt", lhs, zero)
    quotient = arith.divsi(b, arith.select(b, is_negative, arith.subi(b, minus_one, lhs), lhs), rhs)
    return arith.select(b, is_negative, arith.subi(b, minus_one, quotient), quotient)


def _ceiling_quotient(b: Builder, lhs: Value, rhs: Value) -> Value:
    """It is (lhs - 1) / rhs + 1 for a positive lhs, and else -(-lhs / rhs)."""
    zero, one = arith.index_constants(b, (0, 1))
    flips = arith.cmpi(b, "sle", lhs, zero)
    dividend = arith.select(b, flips, arith.subi(b, zero, lhs), arith.subi(b, lhs, one))
    quotient = arith.divsi(b, dividend, rhs)
    return arith.select(b, flips, arith.subi(b, zero, quotient), arith.addi(b, quotient, one))


_OPERATORS: dict[str, Callable[[Builder, Value, Value], Value]] = {
    "+": arith.addi,
    "*": partial(arith.muli, attributes=NO_SIGNED_WRAP),
    "mod": _modulo,
    "floordiv": _floor_quotient,
    "ceildiv": _ceiling_quotient,
}


def compute(b: Builder, expr: AffineExpr, inputs: Mapping[AffineExpr, Value]) -> Value:
    if isinstance(expr, AffineConstant):
        return arith.index_constant(b, expr.value)
    if not isinstance(expr, AffineBinary):
        return inputs[expr]
    if expr.kind not in ("+", "*") and isinstance(expr.rhs, AffineConstant) and expr.rhs.value <= 0:
        raise error(f"cannot compute {expr}: the divisor must be positive", b.loc)
    return _OPERATORS[expr.kind](b, compute(b, expr.lhs, inputs), compute(b, expr.rhs, inputs))


def compute_all(b: Builder, applied: affine.Applied) -> list[Value]:
    inputs = applied.inputs
    return [compute(b, result, inputs) for result in applied.map.results]


def largest(b: Builder, applied: affine.Applied) -> Value:
    return reduce(partial(arith.maxsi, b), compute_all(b, applied))


def smallest(b: Builder, applied: affine.Applied) -> Value:
    return reduce(partial(arith.minsi, b), compute_all(b, applied))
