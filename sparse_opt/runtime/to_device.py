"""Puts an array on a GPU, for calls that are to find it there."""

from __future__ import annotations

from typing import Any

import numpy as np

from sparse_opt.forks import delaying_forks
from sparse_opt.ir import DYNAMIC, TensorType
from sparse_opt.runtime.data.elements import element_of
from sparse_opt.runtime.data.foreign import unwrapped
from sparse_opt.runtime.data.on_device import DEVICE_CLASSES, DeviceArray, DeviceTensor
from sparse_opt.runtime.data.operands import converter
from sparse_opt.runtime.data.tensor import SparseTensor, as_array, is_scipy
from sparse_opt.runtime.errors import UnfitError, operand_error
from sparse_opt.runtime.placement import placement_of


def to_device(
    array: Any, device: str = "cuda", *, transfer: str | None = None
) -> DeviceArray | DeviceTensor:
    """A copy on a GPU of any operand. Its `get()` gives a copy on the host.

    The indices of a sparse one are checked and put in order now, and by no call after that.
    """
    placement = placement_of(device, transfer)
    if placement is None:
        raise operand_error("to_device takes a GPU; for a copy on the host, call get()")
    with delaying_forks():
        from sparse_opt.runtime.device import fitting, routines  # noqa: PLC0415 - an extra

    value = unwrapped(array, "the array")
    try:
        if isinstance(value, DEVICE_CLASSES):
            return fitting.sealed_copy(value, placement.ordinal)
        copy: DeviceArray | DeviceTensor = routines.uploaded(_tidy(value), *placement)
    except UnfitError as problem:
        raise problem.about("the array") from None
    if isinstance(copy, DeviceTensor):
        copy.is_matrix = is_scipy(value) and type(value).__name__.endswith("_matrix")
    return copy


def _tidy(value: Any) -> Any:
    if isinstance(value, SparseTensor):
        return value
    if not is_scipy(value):
        dense = as_array(value)
        element_of(dense.dtype)
        return np.asarray(dense, dense.dtype.newbyteorder("="), order="C")
    from sparse_opt.runtime.data.scipy_arrays import encoding_for  # noqa: PLC0415 - slow to import

    type = TensorType((DYNAMIC,) * value.ndim, element_of(value.dtype), encoding_for(value))
    return converter(type).convert(value)
