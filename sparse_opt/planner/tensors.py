"""What the planner knows or assumes of a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING, NamedTuple

from sparse_opt.formats import Encoding
from sparse_opt.ir.spelling import Type
from sparse_opt.planner.statistics import Statistics

if TYPE_CHECKING:
    from sparse_opt.planner.steps import Step
    from sparse_opt.planner.terms import Read

LARGE, SMALL = 100_000, 32
"""The sizes that are assumed: the second for what looks like the width of a dense matrix."""
_ENTRIES_IN_A_ROW = 8
_PEAK = 4.0
_MOST_PLACES = 1e120
"""So that the work on any tensor is a finite number."""


class Dimension(NamedTuple):
    size: float
    is_affordable: bool = True
    """False if its size is a guess, and it may be too long for any array."""


@dataclass(eq=False)
class Tensor:
    element: Type
    order: tuple[int, ...]
    """Its dimensions, as they are stored."""
    compressed: tuple[bool, ...]
    """For each dimension, whether only some of its coordinates are stored."""
    entries: float
    peaks: tuple[float, ...]
    """For each dimension, the most entries at one coordinate, over their mean."""
    step: Step | None = None
    """What computes it, if it is a temporary of a plan."""
    reads: dict[tuple[int, ...], Read] = field(default_factory=dict)

    @property
    def is_sparse(self) -> bool:
        return any(self.compressed)

    @classmethod
    def given(
        cls, element: Type, encoding: Encoding | None, sizes: Sequence[float], known: Statistics
    ) -> Tensor:
        dims, places = range(len(sizes)), min(max(prod(sizes), 1), _MOST_PLACES)
        levels = (
            zip(encoding.dim_to_lvl.results, encoding.lvl_types, strict=True) if encoding else ()
        )
        stored = [(dim, type.is_sparse) for level, type in levels for dim in level.dims]
        order = tuple(dict.fromkeys([*(dim for dim, _ in stored), *dims]))
        compressed = tuple((dim, True) in stored for dim in dims)
        if not any(compressed):
            return cls(element, order, compressed, places, (1.0,) * len(sizes))
        assumed = min(places / _ENTRIES_IN_A_ROW, _ENTRIES_IN_A_ROW * max(sizes))
        entries = max(min(assumed if known.entries is None else known.entries, places), 1)
        peaks = [_PEAK] * len(sizes)
        for dim, largest in enumerate(known.largest or ()):
            peaks[dim] = max(min(largest, entries) * sizes[dim] / entries, 1)
        return cls(element, order, compressed, entries, tuple(peaks))
