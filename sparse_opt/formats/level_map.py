"""Maps from dimensions to levels.

An invertible map gives each dimension either one level, or two that cut it into blocks:

    (i, j) -> (j, i floordiv 2, i mod 2)    has the inverse    (l0, l1, l2) -> (l1 * 2 + l2, l0)
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from sparse_opt.ir import DYNAMIC, AffineBinary, AffineConstant, AffineDim, AffineExpr, AffineMap
from sparse_opt.ir.memos import remembered


class DimPart(NamedTuple):
    """What of a dimension a level holds: all, the number of a block, or the place within it."""

    dim: int
    kind: Literal["whole", "floordiv", "mod"] = "whole"
    block: int = 1


def dim_part(expr: AffineExpr) -> DimPart | None:
    """`expr` as a part of a dimension, if it is `d`, `d floordiv c` or `d mod c`."""
    match expr:
        case AffineDim():
            return DimPart(expr.position)
        case AffineBinary(
            kind="floordiv" | "mod" as kind, lhs=AffineDim() as dim, rhs=AffineConstant() as block
        ) if block.value > 0:
            return DimPart(dim.position, kind, block.value)
    return None


@remembered
def invert(dim_to_lvl: AffineMap) -> AffineMap | None:
    """The map from levels back to dimensions, if `dim_to_lvl` only permutes and blocks."""
    if dim_to_lvl.symbol_count:
        return None
    holders: list[list[tuple[AffineExpr, DimPart]]] = [[] for _ in range(dim_to_lvl.dim_count)]
    for level, expr in enumerate(dim_to_lvl.results):
        part = dim_part(expr)
        if part is None:
            return None
        holders[part.dim].append((AffineDim(level), part))
    dims: list[AffineExpr] = []
    for held in holders:
        match held:
            case [(whole, DimPart(kind="whole"))]:
                dims.append(whole)
            case [(outer, DimPart(_, "floordiv", a)), (inner, DimPart(_, "mod", b))] if a == b:
                dims.append(outer * a + inner)
            case _:
                return None
    return AffineMap(len(dim_to_lvl.results), 0, tuple(dims))


def translate_shape(map: AffineMap, shape: Sequence[int]) -> tuple[int, ...]:
    """The sizes of the results of `map`, or of its inverse, given those of its inputs."""
    return tuple(_extent(expr, map.symbol_count, shape) for expr in map.results)


def _extent(expr: AffineExpr, symbol_count: int, shape: Sequence[int]) -> int:
    part = dim_part(expr)
    if part is not None and part.kind != "floordiv":
        return part.block if part.kind == "mod" else shape[part.dim]
    if symbol_count or any(shape[dim] == DYNAMIC for dim in expr.dims):
        return DYNAMIC
    return expr.evaluate([size - 1 for size in shape]) + 1
