"""A tensor as the list of its stored entries, whatever its encoding."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sparse_opt.dialects.scalar_table import Function
from sparse_opt.interpreter.elements import Array, Shape, array_of, caster
from sparse_opt.ir import AffineMap, Type


def points_of(rows: Sequence[Any], rank: int) -> Array:
    return np.array(rows, np.int64).reshape(len(rows), rank)


def apply_map(map: AffineMap, points: Array) -> Array:
    """The image of each row of `points`."""
    images = np.empty((len(points), len(map.results)), np.int64)
    for column, image in enumerate(map.evaluate(list(points.T))):
        images[:, column] = image
    return images


def lexicographic_order(points: Array) -> Array:
    """The stable order of the rows."""
    return np.lexsort(points.T[::-1]) if points.size else np.arange(len(points))


class Entries(NamedTuple):
    shape: Shape
    coordinates: Array
    """A row for each entry."""
    values: Array

    @staticmethod
    def of_all(array: Array) -> Entries:
        return Entries(array.shape, np.argwhere(np.ones(array.shape, bool)), array.flatten())

    @staticmethod
    def of_nonzeros(array: Array) -> Entries:
        kept = array != 0
        return Entries(array.shape, np.argwhere(kept), array[kept])

    @staticmethod
    def of_dict(shape: Shape, stored: dict[Shape, Any], element: Type) -> Entries:
        points = points_of(list(stored), len(shape))
        return Entries(shape, points, array_of(stored.values(), element))

    def take(self, chosen: Array) -> Entries:
        """By a mask, or by a list of entries."""
        return Entries(self.shape, self.coordinates[chosen], self.values[chosen])

    def nonzeros(self) -> Entries:
        return self.take(self.values != 0)

    def sorted(self) -> Entries:
        return self.take(lexicographic_order(self.coordinates))

    def joined(self, *others: Entries) -> Entries:
        _, coordinates, values = zip(self, *others, strict=True)
        return Entries(self.shape, np.concatenate(coordinates), np.concatenate(values))

    def items(self) -> list[tuple[Shape, Any]]:
        return list(zip(map(tuple, self.coordinates.tolist()), self.values.tolist(), strict=True))

    def to_dict(self, combine: Function) -> dict[Shape, Any]:
        """`combine` makes one value of two that have the same coordinates."""
        stored: dict[Shape, Any] = {}
        for point, value in self.items():
            stored[point] = combine(stored[point], value) if point in stored else value
        return stored

    def sums(self, element: Type) -> dict[Shape, Any]:
        """Of the entries at each point, rounded once. For i1 that is their disjunction."""
        stored, cast = self.to_dict(operator.add), caster(element)
        if len(stored) == len(self.values):
            return stored
        return {point: cast(total) for point, total in stored.items()}

    def toarray(self) -> Array:
        """With zeros where nothing is stored, and the sum where several entries are."""
        dtype = self.values.dtype
        array = np.zeros(
            self.shape, np.promote_types(dtype, float) if dtype.kind in "fc" else dtype
        )
        addresses = (
            np.ravel_multi_index(tuple(self.coordinates.T), self.shape) if array.size else []
        )
        np.add.at(array.reshape(-1), np.asarray(addresses, np.int64), self.values)
        return array.astype(dtype, copy=False)
