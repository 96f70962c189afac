"""CuPy's arrays, and the matrices of `cupyx.scipy.sparse`."""

from __future__ import annotations

import sys
from typing import Any, cast

import cupy

from sparse_opt.runtime.data.foreign.device_sparse import over_device_arrays, usual_parts
from sparse_opt.runtime.data.on_device import (
    DeviceArray,
    DeviceLibrary,
    DeviceTensor,
    Home,
    Queue,
)
from sparse_opt.runtime.errors import UnfitError

_LIBRARY = cast(DeviceLibrary, sys.modules[__name__])
_SPARSE_ELEMENTS = "?fdFD"


def is_on_a_gpu(value: Any) -> bool:
    return True


def unwrap(value: Any) -> DeviceArray | DeviceTensor:
    if isinstance(value, cupy.ndarray):
        return _array(value)
    matrices = sys.modules["cupyx.scipy.sparse"]  # Which has made the value.
    is_matrix, shape = isinstance(value, matrices.spmatrix), tuple(value.shape)
    if len(shape) == 1:
        value = value.tocoo()
    elif value.format not in ("csr", "csc", "coo"):
        value = value.tocsr()
    if value.format == "coo":
        indices = (value.row, value.col)[-len(shape) :]
    else:
        indices = value.indptr, value.indices
    arrays = [*map(_array, indices)], _array(value.data)
    return over_device_arrays(value.format, shape, *arrays, is_matrix=is_matrix)


def writable(value: Any) -> DeviceArray:
    if not isinstance(value, cupy.ndarray):
        raise UnfitError("is a sparse array on a GPU, which cannot be written in place")
    return _array(value)


def _array(array: Any) -> DeviceArray:
    memory = array.data
    home = Home(array, memory.device_id, None, _LIBRARY)
    return DeviceArray(memory.ptr, array.shape, array.dtype, home, array.strides)


def current_stream(card: int) -> Queue:
    stream = cupy.cuda.get_current_stream(card)
    return Queue(stream.ptr, stream)


def allocate(size: int, card: int) -> tuple[int, object]:
    with cupy.cuda.Device(card):
        memory = cupy.cuda.alloc(size)
    return memory.ptr, memory


def wrap(result: Any) -> Any:
    if isinstance(result, DeviceArray):
        memory = result.home.owner
        start = memory if result.address == memory.ptr else memory + (result.address - memory.ptr)
        strides = None if result.is_contiguous else result.strides
        return cupy.ndarray(result.shape, result.dtype, memptr=start, strides=strides)
    if not isinstance(result, DeviceTensor):
        return result
    parts = usual_parts(result) if result.ndim == 2 else None
    if parts is None or parts[0] == "bsr" or result.dtype.char not in _SPARSE_ELEMENTS:
        return result
    import cupyx.scipy.sparse  # noqa: PLC0415 - slow to import

    format, indices, values = parts
    kind = getattr(cupyx.scipy.sparse, f"{format}_matrix")
    if not result.is_matrix:  # Older releases have only matrices.
        kind = getattr(cupyx.scipy.sparse, f"{format}_array", kind)
    first, second, data = map(wrap, (*indices, values))
    arrays = (data, (first, second)) if format == "coo" else (data, second, first)
    with cupy.cuda.Device(values.home.card):
        matrix = kind(arrays, shape=result.shape, copy=False)
    matrix.has_canonical_format = True
    return matrix
