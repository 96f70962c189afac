"""Holds the shapes of arguments to each other, and infers those that are left open."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.ir import AffineExpr
from sparse_opt.runtime.errors import operand_error

Shape = tuple[int, ...]
Unknown = int
"""Stands for a size. Dimensions that must be equally long have the same one."""


class Reach(NamedTuple):
    """A subscript such as `i + j`, which must stay within a dimension."""

    subscript: AffineExpr
    loops: tuple[Unknown, ...]
    dimension: Unknown

    def extremes(self, sizes: dict[Unknown, int]) -> tuple[int, int] | None:
        """Its least and greatest value; None if it is never evaluated, or not known."""
        counts = [sizes.get(loop) for loop in self.loops]
        if 0 in counts or any(counts[loop] is None for loop in self.subscript.dims):
            return None
        corners: list[list[int]] = [[]]
        for loop, count in enumerate(counts):
            ends = (0, count - 1) if count and loop in self.subscript.dims else (0,)
            corners = [[*corner, end] for corner in corners for end in ends]
        values = [self.subscript.evaluate(corner) for corner in corners]
        return min(values), max(values)


class SizeRules(NamedTuple):
    arguments: tuple[tuple[Unknown, ...], ...]
    fixed: dict[Unknown, int]
    reaches: tuple[Reach, ...]

    def check(self, labels: Sequence[str], shapes: Sequence[Shape | None]) -> dict[Unknown, int]:
        """The sizes that the shapes imply. Each shape has the right rank, or is left open."""
        sizes = dict(self.fixed)
        sources: dict[Unknown, str] = {}
        for label, unknowns, shape in zip(labels, self.arguments, shapes, strict=True):
            for axis, (unknown, size) in enumerate(zip(unknowns, shape or (), strict=False)):
                place = f"dimension {axis} of {label}"
                if sizes.setdefault(unknown, size) != size:
                    is_fixed = unknown in self.fixed
                    other = "the kernel needs" if is_fixed else f"{sources[unknown]} has size"
                    raise operand_error(f"{place} has size {size}, but {other} {sizes[unknown]}")
                sources.setdefault(unknown, place)
        for reach in self.reaches:
            extremes, limit = reach.extremes(sizes), sizes.get(reach.dimension)
            if extremes and limit is not None and not 0 <= extremes[0] <= extremes[1] < limit:
                place = sources.get(reach.dimension, "a dimension of a temporary")
                raise operand_error(
                    f"{place} has size {limit}, but with these arguments the subscript"
                    f" {reach.subscript} runs from {extremes[0]} to {extremes[1]}"
                )
        return sizes

    def complete(
        self, labels: Sequence[str], shapes: Sequence[Shape | None]
    ) -> list[tuple[int | None, ...]]:
        """Every shape, with None for each size that nothing determines."""
        sizes = self.check(labels, shapes)
        for reach in self.reaches * 2:
            _solve(reach, sizes)
        return [tuple(map(sizes.get, unknowns)) for unknowns in self.arguments]


def _solve(reach: Reach, sizes: dict[Unknown, int]) -> None:
    """Gives the one open size of `reach`, if there is just one, the value that fits tightly."""
    loops = [reach.loops[loop] for loop in reach.subscript.dims if reach.loops[loop] not in sizes]
    if not loops and (extremes := reach.extremes(sizes)):
        sizes.setdefault(reach.dimension, extremes[1] + 1)
    elif len(loops) == 1 and reach.dimension in sizes:
        low, high = 0, sizes[reach.dimension]
        while low < high:
            middle = (low + high + 1) // 2
            extremes = reach.extremes({**sizes, loops[0]: middle})
            fits = extremes is None or (extremes[0] >= 0 and extremes[1] < sizes[reach.dimension])
            low, high = (middle, high) if fits else (low, middle - 1)
        sizes[loops[0]] = low
