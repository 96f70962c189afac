"""The statistics of an operand, in a small part of the time that a kernel takes on it.

The indices of a SciPy array may not have been checked yet, so nothing here relies on them.
Those on a GPU are read there.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_opt.formats import FieldKind, field_index
from sparse_opt.planner.statistics import Statistics
from sparse_opt.runtime.data.on_device import DeviceArray, DeviceTensor, computed
from sparse_opt.runtime.data.packing import level_coordinates
from sparse_opt.runtime.data.tensor import SparseTensor

_SAMPLE = 4096


def measure(operand: Any) -> Statistics:
    if not isinstance(operand, SparseTensor | DeviceTensor):
        return Statistics(operand.shape)
    encoding, entries = operand.encoding, operand.values.size
    is_packed = all(t.is_packed and not t.is_padded for t in encoding.lvl_types)
    if not (entries and is_packed and encoding.is_permutation):
        return Statistics(operand.shape, entries)
    dims = encoding.dim_to_lvl.positions or ()
    sizes = [operand.shape[dim] for dim in dims]
    largest = [0] * len(dims)
    for level, dim in enumerate(dims):
        average = -(-entries // max(sizes[level], 1))
        largest[dim] = min(max(_largest(operand, level, sizes), average), entries)
    return Statistics(operand.shape, entries, tuple(largest))


def _largest(tensor: SparseTensor | DeviceTensor, level: int, sizes: list[int]) -> int:
    """The most entries that share a coordinate of a level. 0 where they are spread evenly."""
    type = tensor.encoding.lvl_types[level]
    if not level and type.unique:
        return _largest_subtree(tensor, sizes)
    if not type.is_sparse:
        return 0
    coordinates = level_coordinates(tensor.encoding, tensor.arrays, level)
    if not coordinates.size:
        return 0
    return _commonest_count(coordinates) * tensor.values.size // coordinates.size


def _largest_subtree(tensor: SparseTensor | DeviceTensor, sizes: list[int]) -> int:
    """Follows the bounds of the first level's entries down to the values."""
    bounds: Any = None
    spread = 1
    """What the dense levels since the last positions multiply by."""
    for level, type in list(enumerate(tensor.encoding.lvl_types))[1:]:
        if type.has_positions:
            field = field_index(tensor.encoding, FieldKind.POSITIONS, level)
            positions = tensor.arrays[field][:: max(spread, 1)]
            bounds = positions if bounds is None else _evaluate(_looked_up, positions, bounds)
            spread = 1
        elif not type.is_sparse:
            spread *= sizes[level]
    if bounds is None:
        return spread
    return spread * int(_evaluate(_widest, bounds[:-1], bounds[1:])) if bounds.size > 1 else 0


def _commonest_count(coordinates: Any) -> int:
    """Counts the one that is commonest in a sample. That finds any hub large enough to matter."""
    sample = coordinates[:: coordinates.size // _SAMPLE | 1]
    on_host = sample.get() if isinstance(sample, DeviceArray) else sample
    found, counts = np.unique(on_host, return_counts=True)
    return int(_evaluate(_count, coordinates, np.asarray(found[counts.argmax()])))


def _evaluate(function: Callable[..., Any], *arrays: Any) -> Any:
    return computed(function, *arrays) if isinstance(arrays[0], DeviceArray) else function(*arrays)


def _looked_up(positions: Any, bounds: Any) -> Any:
    return positions[np.clip(bounds.astype(int), 0, len(positions) - 1)]


def _widest(starts: Any, ends: Any) -> Any:
    return (ends - starts).max()


def _count(coordinates: Any, wanted: Any) -> Any:
    return np.count_nonzero(coordinates == wanted)
