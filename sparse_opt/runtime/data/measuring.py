"""The statistics of an operand, in a small part of the time that a kernel takes on it.

The indices of a SciPy array may not have been checked yet, so nothing here relies on them.
"""

from __future__ import annotations

import numpy as np

from sparse_opt.planner.statistics import Statistics
from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.operands import Operand
from sparse_opt.runtime.data.tensor import SparseTensor

_SAMPLE = 4096


def measure(operand: Operand) -> Statistics:
    if not isinstance(operand, SparseTensor):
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


def _largest(tensor: SparseTensor, level: int, sizes: list[int]) -> int:
    """The most entries that share a coordinate of a level. 0 where they are spread evenly."""
    type = tensor.encoding.lvl_types[level]
    if not level and type.unique:
        return _largest_subtree(tensor, sizes)
    if not type.is_sparse or not (coordinates := tensor.coordinates(level)).size:
        return 0
    return _commonest_count(coordinates) * tensor.values.size // coordinates.size


def _largest_subtree(tensor: SparseTensor, sizes: list[int]) -> int:
    """Follows the bounds of the first level's entries down to the values."""
    bounds: Array | None = None
    spread = 1
    """What the dense levels since the last positions multiply by."""
    for level, type in list(enumerate(tensor.encoding.lvl_types))[1:]:
        if type.has_positions:
            positions = tensor.positions(level)[:: max(spread, 1)]
            bounds = (
                positions if bounds is None else positions.take(bounds.astype(int), mode="clip")
            )
            spread = 1
        elif not type.is_sparse:
            spread *= sizes[level]
    return spread * (1 if bounds is None else int((bounds[1:] - bounds[:-1]).max(initial=0)))


def _commonest_count(coordinates: Array) -> int:
    """Counts the one that is commonest in a sample. That finds any hub large enough to matter."""
    sample = coordinates[:: coordinates.size // _SAMPLE | 1]
    found, counts = np.unique(sample, return_counts=True)
    return int(np.count_nonzero(coordinates == found[counts.argmax()]))
