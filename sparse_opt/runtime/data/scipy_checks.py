"""Checks the index arrays of SciPy's formats, which SciPy itself mostly takes on trust.

No verdict is kept, and none of SciPy's flags is believed: the arrays may change at any time.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from sparse_opt.runtime.data.elements import Array
from sparse_opt.runtime.data.packing import (
    Entries,
    check_range,
    is_strictly_sorted,
    largest_index,
    level_sizes,
)
from sparse_opt.runtime.data.tensor import SparseTensor
from sparse_opt.runtime.errors import UnfitError

COMPRESSED_FORMATS = ("csr", "csc", "bsr")
INDEX_TYPES = np.dtype(np.int32), np.dtype(np.int64)


def _index_arrays(matrix: Any) -> tuple[Array, ...]:
    return tuple(matrix.coords) if matrix.format == "coo" else (matrix.indptr, matrix.indices)


def has_usual_arrays(matrix: Any) -> bool:
    """Whether the arrays of CSR, CSC, BSR or COO are of the kinds that SciPy makes."""
    format, shape, data = matrix.format, matrix.shape, matrix.data
    arrays = _index_arrays(matrix)
    for array in arrays:
        if type(array) is not np.ndarray or array.ndim != 1 or array.dtype not in INDEX_TYPES:
            return False
    if format == "coo":
        are_whole = len(arrays) == len(shape) and all(a.shape == data.shape for a in arrays)
    elif format == "bsr":
        are_whole = not any(map(int.__mod__, map(int, shape), data.shape[1:]))
    else:
        are_whole = data.ndim == 1
    # Code takes a negative index of 32 bits for one from 2 ** 31 on.
    has_sign = max(shape) > 2**31 and any(array.itemsize < 8 for array in arrays)
    return are_whole and not has_sign and (format == "coo" or len(arrays[0]) > 0)


def check_indices(matrix: Any) -> None:
    """Refuses an array in CSR, CSC, BSR or COO whose indices lead outside it."""
    arrays = _index_arrays(matrix)
    if not all(isinstance(a, np.ndarray) and a.ndim == 1 and a.dtype.kind in "iu" for a in arrays):
        raise UnfitError("is malformed: its indices must be arrays of integers, of one dimension")
    if matrix.data.ndim != (3 if matrix.format == "bsr" else 1):
        raise UnfitError(f"is malformed: its data has shape {matrix.data.shape}")
    if matrix.format != "coo":
        _check_compressed(matrix)
    elif len(arrays) != len(matrix.shape):
        raise UnfitError(f"is malformed: it has coords for {len(arrays)} dimensions")
    else:
        Entries(matrix.shape, arrays, matrix.data).check_ranges()


def _check_compressed(matrix: Any) -> None:
    shape = (1, *matrix.shape)[-2:]
    if matrix.format == "bsr":
        shape = tuple(size // block for size, block in zip(shape, matrix.blocksize, strict=True))
    major, minor = shape[::-1] if matrix.format == "csc" else shape
    positions = matrix.indptr
    if positions.shape != (major + 1,) or positions[0] or (positions[1:] < positions[:-1]).any():
        raise UnfitError(f"is malformed: its indptr must be {major + 1} numbers that rise from 0")
    count = int(positions[-1])
    if count > min(len(matrix.indices), len(matrix.data)):
        raise UnfitError(f"is malformed: its indptr counts {count} entries, more than it has")
    check_range(matrix.indices[:count], minor, 0 if matrix.format == "csc" else matrix.ndim - 1)


def is_canonical(matrix: Any) -> bool:
    """Whether the entries ascend, without repeats. For an array that `check_indices` has passed."""
    if matrix.format == "coo":
        return is_strictly_sorted(matrix.coords)
    positions = matrix.indptr
    indices = matrix.indices[: positions[-1]]
    ascends = np.ones(len(indices) + 1, bool)
    np.greater(indices[1:], indices[:-1], out=ascends[1:-1])
    ascends[positions] = True
    return bool(ascends.all())


def is_in_range(tensor: SparseTensor) -> bool:
    """Whether the coordinates are, of a tensor in one of SciPy's formats."""
    sizes = zip(level_sizes(tensor.encoding, tensor.shape), tensor.encoding.lvl_types, strict=True)
    return all(
        largest_index(tensor.coordinates(level)) < size
        for level, (size, type) in enumerate(sizes)
        if type.is_sparse
    )
