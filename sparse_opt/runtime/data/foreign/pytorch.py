"""PyTorch's tensors on the CPU, dense and sparse."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from sparse_opt.ir import bf16
from sparse_opt.runtime.data.elements import Array, dtype_of
from sparse_opt.runtime.data.scipy_arrays import over_arrays, sorted_twin
from sparse_opt.runtime.errors import UnfitError

_LAYOUTS = {"csr": torch.sparse_csr, "csc": torch.sparse_csc, "bsr": torch.sparse_bsr}
_FORMATS = {layout: format for format, layout in _LAYOUTS.items()}


def unwrap(tensor: Any) -> Any:
    tensor = _detached(tensor)
    if tensor.layout is torch.strided or not tensor.ndim:
        return _array(tensor.to_dense())
    shape, format = tuple(tensor.shape), _FORMATS.get(tensor.layout)
    if format and len(shape) == 2:
        if format == "csc":
            indices = tensor.ccol_indices(), tensor.row_indices()
        else:
            indices = tensor.crow_indices(), tensor.col_indices()
        return over_arrays(format, shape, [*map(_array, indices)], _array(tensor.values()))
    listed = tensor if tensor.layout is torch.sparse_coo else tensor.to_sparse_coo()
    # The public accessors insist on a tensor without repeats, which kernels do not need.
    coordinates, values = [*_array(listed._indices())], _array(listed._values())
    if values.ndim > 1:  # Each entry of a hybrid tensor is a dense block.
        entry, *within = np.indices(values.shape).reshape(values.ndim, -1)
        coordinates = [*(column[entry] for column in coordinates), *within]
    return over_arrays("coo", shape, coordinates, values.reshape(-1))


def writable(tensor: Any) -> Array:
    if tensor.layout is not torch.strided or tensor.is_conj() or tensor.is_neg():
        raise UnfitError("is a sparse or lazily negated tensor, which cannot be written in place")
    array = _array(_detached(tensor))
    torch.autograd.graph.increment_version(tensor)  # A saved copy of it is now out of date.
    return array


def _detached(tensor: Any) -> Any:
    if tensor.device.type != "cpu":
        raise UnfitError(f"is on the device {tensor.device}; move it with .cpu()")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise UnfitError("requires a gradient, which no kernel records; pass its .detach()")
    if tensor.is_nested:
        raise UnfitError("is a nested tensor, which has no shape")
    return tensor.detach()


def _array(tensor: Any) -> Array:
    if tensor.dtype is torch.bfloat16:
        return _array(tensor.resolve_neg().view(torch.int16)).view(dtype_of(bf16))
    try:
        array: Array = tensor.numpy(force=True)
    except TypeError:
        raise UnfitError(f"has elements of type {tensor.dtype}, which NumPy lacks") from None
    return array


def wrap(result: Any) -> Any:
    if isinstance(result, np.ndarray | np.generic):
        return _tensor(np.asarray(result))
    matrix = sorted_twin(result)
    if matrix is None:
        return result
    values, shape = _tensor(matrix.data), matrix.shape
    if matrix.format == "coo":
        indices = _tensor(np.stack(matrix.coords, dtype=np.int64))
        return torch.sparse_coo_tensor(
            indices, values, shape, is_coalesced=True, check_invariants=False
        )
    arrays = _tensor(matrix.indptr), _tensor(matrix.indices), values
    layout = _LAYOUTS[matrix.format]
    return torch.sparse_compressed_tensor(*arrays, shape, layout=layout, check_invariants=False)


def _tensor(array: Array) -> Any:
    if array.dtype.name == "bfloat16":
        return _tensor(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array if array.flags.writeable else array.copy())
