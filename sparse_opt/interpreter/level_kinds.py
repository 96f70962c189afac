"""The interpreter's own account of where each level type keeps the entries of a parent."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sparse_opt.formats import Encoding
from sparse_opt.interpreter.elements import Array, Shape
from sparse_opt.interpreter.entries import points_of
from sparse_opt.interpreter.faults import Fault

_NONE = np.zeros(0, np.int64)


class Packed(NamedTuple):
    places: Array
    """The position of each entry in this level."""
    length: int
    """How many positions the level has."""
    coordinates: Array = _NONE
    positions: Array = _NONE


class Dense:
    """Also what the others build on: each parent has `width` positions."""

    def __init__(self, encoding: Encoding, level: int, size: int) -> None:
        self.type, self.below = encoding.lvl_types[level], encoding.lvl_types[level + 1 :]
        self.level, self.size = level, size

    @property
    def width(self) -> int:
        return self.size

    def pack(self, points: Array, parents: Array, count: int) -> Packed:
        """`points` are in order, and `parents` has the position of each among `count` above."""
        return Packed(parents * self.size + points[:, self.level], count * self.size)

    def ranges(self, parents: Array, positions: Callable[[Array], Array]) -> tuple[Array, Array]:
        """Where the entries of each parent start and end."""
        return parents * self.width, (parents + 1) * self.width

    def lengths(self, count: int, ends: Array) -> tuple[int, int]:
        """Of its array of positions, and of the level, under `count` parents."""
        return 0, count * self.width


class Batch(Dense):
    def lengths(self, count: int, ends: Array) -> tuple[int, int]:
        return 0, count


class Compressed(Dense):
    def pack(self, points: Array, parents: Array, count: int) -> Packed:
        own, opens = points[:, self.level], np.ones(len(points), bool)
        if self.type.unique:
            opens[1:] = (parents[1:] != parents[:-1]) | (own[1:] != own[:-1])
        elif any(below.is_dense for below in self.below):
            # Entries share a block, or its zeros would be duplicates. Duplicates cannot.
            end = self.level + 1 + sum(below.is_branchless for below in self.below)
            differs = points[1:] != points[:-1]
            opens[1:] = differs[:, :end].any(axis=1) | ~differs.any(axis=1)
        positions = self._positions(np.bincount(parents[opens], minlength=count))
        return Packed(np.cumsum(opens) - 1, int(opens.sum()), own[opens], positions)

    def _positions(self, lengths: Array) -> Array:
        return np.concatenate([[0], np.cumsum(lengths)])

    def ranges(self, parents: Array, positions: Callable[[Array], Array]) -> tuple[Array, Array]:
        return positions(parents), positions(parents + 1)

    def lengths(self, count: int, ends: Array) -> tuple[int, int]:
        return count + 1, int(ends.max(initial=0))


class LooseCompressed(Compressed):
    def _positions(self, lengths: Array) -> Array:
        ends = np.cumsum(lengths)
        ranges = np.stack([ends - lengths, ends], 1) * (lengths > 0)[:, None]
        return np.concatenate([ranges.ravel(), [0]])

    def ranges(self, parents: Array, positions: Callable[[Array], Array]) -> tuple[Array, Array]:
        return positions(2 * parents), positions(2 * parents + 1)

    def lengths(self, count: int, ends: Array) -> tuple[int, int]:
        return 2 * count, int(ends.max(initial=0))


class Groups(Dense):
    """A parent with too few entries gets stored zeros at its first free coordinates."""

    @property
    def width(self) -> int:
        return self.type.sizes[0] if self.type.sizes else 1

    def pack(self, points: Array, parents: Array, count: int) -> Packed:
        own, width = points[:, self.level], self.width
        if width == 1 and np.array_equal(parents, np.arange(count)):
            return Packed(parents, count, own)
        if count and self.size < width:
            raise Fault(f"has a level of size {self.size}, which is too short for {self.type}")
        groups: list[set[int]] = [set() for _ in range(count)]
        pairs = list(zip(parents.tolist(), own.tolist(), strict=True))
        for parent, coordinate in pairs:
            groups[parent].add(coordinate)
        rows = []
        for group in groups:
            if len(group) > width:
                raise Fault(f"stores {len(group)} entries where a {self.type} level holds {width}")
            free = (n for n in itertools.count() if n not in group)
            rows.append(sorted([*group, *itertools.islice(free, width - len(group))]))
        places = [parent * width + rows[parent].index(coordinate) for parent, coordinate in pairs]
        return Packed(np.array(places, np.int64), count * width, points_of(rows, width).ravel())


_KINDS = {
    "dense": Dense,
    "batch": Batch,
    "compressed": Compressed,
    "loose_compressed": LooseCompressed,
    "singleton": Groups,
    "structured": Groups,
}


def kind_of(encoding: Encoding, level: int, shape: Shape) -> Dense:
    return _KINDS[encoding.lvl_types[level].keyword](encoding, level, shape[level])
