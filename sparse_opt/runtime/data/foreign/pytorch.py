"""PyTorch's tensors, dense and sparse, on the CPU or on one of NVIDIA's GPUs."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any, cast

import numpy as np
import torch

from sparse_opt.ir import bf16
from sparse_opt.runtime.data.elements import Array, DType, dtype_of, is_element
from sparse_opt.runtime.data.foreign.device_sparse import over_device_arrays, usual_parts
from sparse_opt.runtime.data.on_device import (
    DeviceArray,
    DeviceLibrary,
    DeviceTensor,
    Home,
    Queue,
)
from sparse_opt.runtime.data.scipy_arrays import over_arrays, sorted_twin
from sparse_opt.runtime.errors import UnfitError

_LIBRARY = cast(DeviceLibrary, sys.modules[__name__])
_LAYOUTS = {"csr": torch.sparse_csr, "csc": torch.sparse_csc, "bsr": torch.sparse_bsr}
_FORMATS = {layout: format for format, layout in _LAYOUTS.items()}


def is_on_a_gpu(value: Any) -> bool:
    return bool(value.is_cuda)


def unwrap(tensor: Any) -> Any:
    tensor = _detached(tensor)
    if tensor.layout is torch.strided:
        return _array(tensor)
    if not tensor.ndim:
        return _array(tensor.to_dense())
    shape, format = tuple(tensor.shape), _FORMATS.get(tensor.layout)
    over: Any = over_device_arrays if tensor.is_cuda else over_arrays
    if format and len(shape) == 2:
        if format == "csc":
            indices = tensor.ccol_indices(), tensor.row_indices()
        else:
            indices = tensor.crow_indices(), tensor.col_indices()
        return over(format, shape, [*map(_array, indices)], _array(tensor.values()))
    listed = tensor if tensor.layout is torch.sparse_coo else tensor.to_sparse_coo()
    # The public accessors insist on a tensor without repeats, which kernels do not need.
    coordinates, values = [*map(_array, listed._indices())], _array(listed._values())
    if tensor.is_cuda:
        if values.ndim > 1:
            raise UnfitError("is a hybrid tensor on a GPU; make all of its dimensions sparse")
        return over_device_arrays("coo", shape, coordinates, values)
    if values.ndim > 1:  # Each entry of a hybrid tensor is a dense block.
        entry, *within = np.indices(values.shape).reshape(values.ndim, -1)
        coordinates = [*(column[entry] for column in coordinates), *within]
    return over_arrays("coo", shape, coordinates, values.reshape(-1))


def writable(tensor: Any) -> Any:
    if tensor.layout is not torch.strided or tensor.is_conj() or tensor.is_neg():
        raise UnfitError("is a sparse or lazily negated tensor, which cannot be written in place")
    array = _array(_detached(tensor))
    torch.autograd.graph.increment_version(tensor)  # A saved copy of it is now out of date.
    return array


def _detached(tensor: Any) -> Any:
    if not tensor.is_cuda and tensor.device.type != "cpu":
        raise UnfitError(f"is on the device {tensor.device}; move it with .cpu()")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise UnfitError("requires a gradient, which no kernel records; pass its .detach()")
    if tensor.is_nested:
        raise UnfitError("is a nested tensor, which has no shape")
    return tensor.detach()


def _array(tensor: Any) -> Any:
    if tensor.is_cuda:
        is_lazy = tensor.is_conj() or tensor.is_neg()
        return _device_array(tensor.resolve_conj().resolve_neg() if is_lazy else tensor)
    if tensor.dtype is torch.bfloat16:
        return _array(tensor.resolve_neg().view(torch.int16)).view(dtype_of(bf16))
    try:
        array: Array = tensor.numpy(force=True)
    except TypeError:
        raise UnfitError(f"has elements of type {tensor.dtype}, which NumPy lacks") from None
    return array


def _device_array(tensor: Any) -> DeviceArray:
    dtype, home = _dtype(tensor.dtype), Home(tensor, tensor.get_device(), None, _LIBRARY)
    strides = None if tensor.is_contiguous() else [n * dtype.itemsize for n in tensor.stride()]
    return DeviceArray(tensor.data_ptr(), tuple(tensor.shape), dtype, home, strides)


@cache
def _dtype(element: Any) -> DType:
    if element is torch.bfloat16:
        return dtype_of(bf16)
    kind = np.sctypeDict.get(str(element).removeprefix("torch."))
    if kind is None or not is_element(np.dtype(kind)):
        raise UnfitError(f"has elements of type {element}, which NumPy lacks")
    return np.dtype(kind)


@cache
def _element(dtype: DType) -> Any:
    """NumPy takes microseconds to work out a name."""
    return getattr(torch, dtype.name)


def current_stream(card: int) -> Queue:
    stream = torch.cuda.current_stream(card)
    return Queue(stream.cuda_stream, stream)


@cache
def _device(card: int) -> Any:
    return torch.device("cuda", card)


def allocate(size: int, card: int) -> tuple[int, object]:
    try:
        memory = torch.empty(size, dtype=torch.uint8, device=_device(card))
    except torch.cuda.OutOfMemoryError:
        raise MemoryError from None
    return memory.data_ptr(), memory


def wrap(result: Any) -> Any:
    if isinstance(result, np.ndarray | np.generic):
        return _tensor(np.asarray(result))
    if isinstance(result, DeviceArray):
        return _tensor(result)
    if isinstance(result, DeviceTensor):
        parts: Any = usual_parts(result)
    elif (matrix := sorted_twin(result)) is not None:
        indices = matrix.coords if matrix.format == "coo" else (matrix.indptr, matrix.indices)
        parts = matrix.format, indices, matrix.data
    else:
        parts = None
    return result if parts is None else _sparse_tensor(result.shape, *parts)


def _sparse_tensor(shape: tuple[int, ...], format: str, indices: Any, data: Any) -> Any:
    *arrays, values = map(_tensor, (*indices, data))
    settings = {"device": values.device, "check_invariants": False}
    if format == "coo":
        listed = torch.stack(arrays).to(torch.int64)
        return torch.sparse_coo_tensor(listed, values, shape, is_coalesced=True, **settings)
    layout = _LAYOUTS[format]
    return torch.sparse_compressed_tensor(*arrays, values, shape, layout=layout, **settings)


def _tensor(array: Array | DeviceArray) -> Any:
    if isinstance(array, DeviceArray):
        if not array.is_contiguous and min(array.strides) < 0:  # PyTorch has no such views.
            array = array.contiguous()
        memory, size = array.home.owner, array.itemsize
        start, strides = (array.address - memory.data_ptr()) // size, array.strides
        tensor = torch.empty(0, dtype=_element(array.dtype), device=memory.device)
        steps = [stride // size for stride in strides]
        return tensor.set_(memory.untyped_storage(), start, array.shape, steps)
    if array.dtype.name == "bfloat16":
        return _tensor(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array if array.flags.writeable else array.copy())
