"""Between the sparse formats of libraries for GPUs and the encodings that store the same."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from sparse_opt.formats import Encoding
from sparse_opt.notation.formats import encoding_named
from sparse_opt.runtime.data.on_device import DeviceArray, DeviceTensor
from sparse_opt.runtime.data.scipy_arrays import twin_of
from sparse_opt.runtime.data.scipy_checks import INDEX_TYPES
from sparse_opt.runtime.errors import UnfitError


def over_device_arrays(
    format: str,
    shape: tuple[int, ...],
    indices: Sequence[DeviceArray],
    values: DeviceArray,
    *,
    is_matrix: bool = False,
) -> DeviceTensor:
    """`indices` are those of SciPy's format of that name. Kernels check what they hold."""
    dtype = indices[0].dtype
    for array in indices:
        if array.dtype != dtype or len(array.shape) != 1 or dtype not in INDEX_TYPES:
            raise UnfitError("is malformed: its indices must be vectors, all of int32 or of int64")
    if len(values.shape) != (3 if format == "bsr" else 1):
        raise UnfitError(f"is malformed: its data has shape {values.shape}")
    # Code takes a negative index of 32 bits for one from 2 ** 31 on.
    if dtype.itemsize < 8 and max(*shape, values.shape[0]) > 2**31:
        raise UnfitError("is too large for indices of int32; make them int64")
    name = "bsr{}x{}".format(*values.shape[1:]) if format == "bsr" else format
    positions = [np.array([0, values.size], dtype)] if format == "coo" else []
    encoding = _encoding(name, len(shape), dtype.itemsize)
    arrays = *positions, *indices, values
    return DeviceTensor(shape, encoding, arrays, is_sealed=False, is_matrix=is_matrix)


@cache
def _encoding(name: str, rank: int, index_bytes: int) -> Encoding:
    encoding, width = encoding_named(name, rank), 8 * index_bytes % 64
    assert encoding is not None
    return encoding.replace(pos_width=width, crd_width=width)


def usual_parts(tensor: DeviceTensor) -> tuple[str, list[Any], DeviceArray] | None:
    """SciPy's name for the format of a result, its indices in one signed type, and its data.

    None unless it is in such a format, sorted and without repeats.
    """
    twin = twin_of(tensor.encoding)
    if not (twin and twin.is_canonical):
        return None
    *indices, values = tensor.arrays
    if twin.format == "coo":
        rank, first = tensor.ndim, indices[1]
        indices = [first[n::rank] for n in range(rank)] if twin.is_interleaved else indices[1:]
    sizes = {array.itemsize for array in indices}
    if not (sizes == {8} or (sizes == {4} and max(values.size, *tensor.shape) < 2**31)):
        indices = [array.view(f"u{array.itemsize}").astype(np.int64) for array in indices]
    if twin.blocks:
        values = values.reshape([indices[1].size, *twin.blocks])
    return twin.format, [array.contiguous() for array in indices], values
