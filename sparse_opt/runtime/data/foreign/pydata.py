"""The arrays of pydata/sparse. Its dense arrays are NumPy's."""

from __future__ import annotations

from typing import Any

import numpy as np
import sparse

from sparse_opt.runtime.data.scipy_arrays import over_arrays, sorted_twin
from sparse_opt.runtime.errors import UnfitError

_COMPRESSED_AXES = {"csr": (0,), "csc": (1,)}


def is_on_a_gpu(value: Any) -> bool:
    return False


def unwrap(array: Any) -> Any:
    if not array.ndim:
        return np.asarray(array.todense())
    if array.fill_value != 0:
        raise UnfitError(f"has the fill value {array.fill_value}, but an absent entry is zero here")
    if isinstance(array, sparse.GCXS) and array.ndim == 2:
        format = "csr" if tuple(array.compressed_axes) == _COMPRESSED_AXES["csr"] else "csc"
        return over_arrays(format, array.shape, (array.indptr, array.indices), array.data)
    listed = array if isinstance(array, sparse.COO) else array.asformat("coo")
    return over_arrays("coo", listed.shape, listed.coords, listed.data)


def writable(array: Any) -> Any:
    raise UnfitError("is an array of pydata/sparse, which cannot be written in place")


def wrap(result: Any) -> Any:
    matrix = sorted_twin(result)
    if matrix is None or matrix.format == "bsr":
        return result
    if matrix.format == "coo":
        coordinates = np.stack(matrix.coords)
        return sparse.COO(coordinates, matrix.data, matrix.shape, has_duplicates=False, sorted=True)
    arrays = matrix.data, matrix.indices, matrix.indptr
    return sparse.GCXS(arrays, matrix.shape, compressed_axes=_COMPRESSED_AXES[matrix.format])
