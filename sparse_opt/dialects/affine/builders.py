"""Builders for affine ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.ops import ApplyOp, MaxOp, MinOp
from sparse_opt.ir import (
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    Builder,
    Value,
    index,
)


def apply(b: Builder, map: AffineMap, operands: Sequence[Value]) -> Value:
    return b.value(ApplyOp, operands, type=index, attributes={"map": map})


def min_(b: Builder, map: AffineMap, operands: Sequence[Value]) -> Value:
    return b.value(MinOp, operands, type=index, attributes={"map": map})


def max_(b: Builder, map: AffineMap, operands: Sequence[Value]) -> Value:
    return b.value(MaxOp, operands, type=index, attributes={"map": map})


def folded_apply(b: Builder, map: AffineMap, operands: Sequence[Value | int]) -> Value | int:
    """The one result of the map, composed with what feeds it; it makes an op only if it must."""
    dims: list[Value] = []
    symbols: list[Value] = []

    def name(
        operand: Value | int, values: list[Value], kind: type[AffineDim | AffineSymbol]
    ) -> AffineExpr:
        if isinstance(operand, int):
            return AffineConstant(operand)
        values.append(operand)
        return kind(len(values) - 1)

    results = map.substitute(
        [name(operand, dims, AffineDim) for operand in operands[: map.dim_count]],
        [name(operand, symbols, AffineSymbol) for operand in operands[map.dim_count :]],
    )
    applied = Applied.join(results, dims, symbols).composed()
    (result,) = applied.map.results
    if isinstance(result, AffineConstant):
        return result.value
    return applied.inputs.get(result) or apply(b, *applied)
