"""The loops of a kernel as a plain value, and the ways to rearrange them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.formats import DimPart, Encoding, dim_part
from sparse_opt.ir import AffineConstant, AffineDim, AffineExpr, AffineMap
from sparse_opt.rewrite import NoMatch


class LoopNest(NamedTuple):
    maps: tuple[AffineMap, ...]
    """For each operand, its subscripts."""
    kinds: tuple[str, ...]
    """For each loop, its iterator type."""
    original: AffineMap
    """The loops that the nest started with, which linalg.index means, in terms of these."""

    @staticmethod
    def of(maps: Sequence[AffineMap], kinds: Sequence[str]) -> LoopNest:
        return LoopNest(tuple(maps), tuple(kinds), AffineMap.identity(len(kinds)))

    def reordered(self, loops: Sequence[int]) -> LoopNest:
        """With these loops, outermost first."""
        return self.split([DimPart(loop) for loop in loops])

    def split(self, parts: Sequence[DimPart]) -> LoopNest:
        """With a loop for each part, which is a whole loop, its blocks or the places in one."""
        old: list[AffineExpr] = [AffineConstant(0)] * len(self.kinds)
        known: dict[AffineExpr, AffineExpr] = {}
        for position, part in sorted(enumerate(parts), key=lambda item: item[1].kind):
            loop = AffineDim(position)
            old[part.dim] += loop * part.block if part.kind == "floordiv" else loop
            if part.kind == "mod" and part.block > 1:
                known.update({loop // part.block: AffineConstant(0), loop % part.block: loop})

        def translate(map: AffineMap) -> AffineMap:
            results = (result.substitute(known) for result in map.substitute(old))
            return AffineMap(len(parts), 0, tuple(results))

        kinds = tuple(self.kinds[part.dim] for part in parts)
        return LoopNest(tuple(map(translate, self.maps)), kinds, translate(self.original))


def over_levels(nest: LoopNest, encodings: Sequence[Encoding | None]) -> LoopNest | NoMatch:
    """The nest that subscripts levels in place of dimensions, with a loop for each blocked level.

        (i, j) -> (i, j)    on    (i floordiv 2, i mod 2, j)

    becomes (a, b, j) -> (a, b, j), and the other operands get a * 2 + b for i.
    """
    maps = list(nest.maps)
    for operand, encoding in enumerate(encodings):
        if encoding is not None:
            if obstacle := _obstacle(encoding, maps[operand]):
                return NoMatch(f"operand {operand} {obstacle}")
            maps[operand] = encoding.dim_to_lvl.compose(maps[operand])
    nest = nest._replace(maps=tuple(maps))
    split_count = 0  # The loops that came of splitting stand first.
    for operand, encoding in enumerate(encodings):
        if encoding is None or encoding.is_permutation:
            continue
        levels = zip(nest.maps[operand].results, encoding.dim_to_lvl.results, strict=True)
        divided = [s for s, level in levels if not isinstance(level, AffineDim) and _is_compound(s)]
        if any(loop < split_count for subscript in divided for loop in subscript.dims):
            return NoMatch(
                f"operand {operand} has other block sizes than an operand before it; "
                "convert them to one block size"
            )
        parts = list(dict.fromkeys(filter(None, map(dim_part, divided))))
        split_loops = {part.dim for part in parts}
        if len(parts) != 2 * len(split_loops):
            return NoMatch(f"operand {operand} cuts one loop into blocks of two sizes")
        whole = [DimPart(loop) for loop in range(len(nest.kinds)) if loop not in split_loops]
        nest = nest.split([*parts, *whole])
        split_count += len(parts)
    stored = nest.maps[-1].results if encodings[-1] else ()
    if any(_is_compound(s) and min(s.dims) < split_count for s in stored):
        return NoMatch("its sparse output lacks the blocks of an input; give both the same blocks")
    return nest


def _is_compound(subscript: AffineExpr) -> bool:
    return not isinstance(subscript, AffineDim) and bool(subscript.dims)


def _obstacle(encoding: Encoding, subscripts: AffineMap) -> str | None:
    if encoding.lvl_to_dim is None:
        return "has symbols in its encoding, which cannot be lowered; use fixed numbers"
    for part in map(dim_part, encoding.dim_to_lvl.results):
        if part and part.kind != "whole" and _is_compound(subscripts.results[part.dim]):
            return (
                f"has the subscript {subscripts.results[part.dim]} on a blocked dimension; "
                "convert it to an encoding without blocks"
            )
    return None
