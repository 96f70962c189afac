"""Any array with a `__cuda_array_interface__`. Results stay `DeviceArray`s, which have one too."""

from __future__ import annotations

from typing import Any

import numpy as np

from sparse_opt.runtime.data.elements import is_element
from sparse_opt.runtime.data.on_device import DeviceArray, Home, Queue
from sparse_opt.runtime.errors import UnfitError


def is_on_a_gpu(value: Any) -> bool:
    return hasattr(value, "__cuda_array_interface__") and not hasattr(value, "__array_interface__")


def unwrap(value: Any) -> DeviceArray:
    interface = value.__cuda_array_interface__
    try:
        (address, is_read_only), shape = interface["data"], tuple(map(int, interface["shape"]))
        dtype, strides = np.dtype(interface["typestr"]), interface.get("strides")
        stream = Queue(int(interface.get("stream") or 0))
        home = Home(value, None, stream, is_lent=True, is_writable=not is_read_only)
        array = DeviceArray(int(address or 0), shape, dtype, home, strides)
    except (KeyError, TypeError, ValueError) as problem:
        raise UnfitError(f"has a malformed __cuda_array_interface__: {problem!r}") from None
    if interface.get("mask") is not None:
        raise UnfitError("is a masked array; say what its masked elements are")
    if not (dtype.isnative and is_element(dtype)):
        raise UnfitError(f"has elements of type {dtype}, which kernels cannot compute with")
    return array


def writable(value: Any) -> DeviceArray:
    return unwrap(value)


def wrap(result: Any) -> Any:
    return result
