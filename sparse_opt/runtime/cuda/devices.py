"""The cards, each with the context that CuPy and PyTorch use too."""

from __future__ import annotations

import threading
from ctypes import byref, c_void_p
from typing import Any

from cuda.bindings import driver as cu

from sparse_opt.forks import delaying_forks
from sparse_opt.runtime.cuda import driver
from sparse_opt.runtime.cuda.driver import checked, device_error
from sparse_opt.runtime.cuda.ledger import Ledger, Step
from sparse_opt.runtime.cuda.libraries import DRIVER

# The pool keeps this much of the card's memory for later calls, and leaves the rest to others.
_POOLED_SHARE = 1 / 8

_devices: dict[int, Device] = {}
_lock = threading.RLock()


class Device:
    """Within `with device:` its context is current on this thread, and afterwards the former."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal = ordinal
        self._handle = checked(cu.cuDeviceGet, ordinal)
        self.name: str = checked(cu.cuDeviceGetName, 256, self._handle).split(b"\0")[0].decode()
        self.memory: int = checked(cu.cuDeviceTotalMem, self._handle)
        self.capability = (
            self.attribute(cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
            self.attribute(cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        )
        if not self.attribute(cu.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED):
            raise device_error(f"{self} cannot be used: it has no stream-ordered allocation")
        self.context = checked(cu.cuDevicePrimaryCtxRetain, self._handle)
        self.push: Step = DRIVER.cuCtxPushCurrent_v2, c_void_p(int(self.context))
        self.pop: Step = DRIVER.cuCtxPopCurrent_v2, byref(c_void_p())
        visit = Ledger()
        try:
            self.enter(visit)
            self.pool = int(self._new_pool())
        except BaseException:
            visit.close()
            cu.cuDevicePrimaryCtxRelease(self._handle)
            raise
        visit.close()

    def _new_pool(self) -> Any:
        """Ours alone, since the settings of the default pool would affect other libraries."""
        properties = cu.CUmemPoolProps()
        properties.allocType = cu.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = self.ordinal
        pool = checked(cu.cuMemPoolCreate, properties)
        kept = cu.cuuint64_t(int(self.memory * _POOLED_SHARE))
        threshold = cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        checked(cu.cuMemPoolSetAttribute, pool, threshold, kept)
        return pool

    def __str__(self) -> str:
        major, minor = self.capability
        return f"cuda:{self.ordinal} ({self.name}, sm_{major}{minor}, {self.memory >> 20} MiB)"

    def is_current(self) -> bool:
        return bool(int(cu.cuCtxGetCurrent()[1] or 0) == self.push[1].value)

    def enter(self, visit: Ledger) -> None:
        """Until `visit` is closed. Unlike a `with`, this holds under Ctrl-C."""
        driver.refuse_if_forked()
        if status := visit.attempt(self.push, [self.pop]):
            raise driver.failure(status, "cuCtxPushCurrent")

    def __enter__(self) -> Device:
        driver.refuse_if_forked()
        checked(cu.cuCtxPushCurrent, self.context)
        return self

    def __exit__(self, *_: object) -> None:
        cu.cuCtxPopCurrent()

    def attribute(self, attribute: Any) -> int:
        return int(checked(cu.cuDeviceGetAttribute, attribute, self._handle))

    def trim(self) -> None:
        """Returns to the driver what the pool keeps for later. It needs the context."""
        checked(cu.cuCtxSynchronize)
        checked(cu.cuMemPoolTrimTo, self.pool, 0)


def device(ordinal: int | None = None) -> Device:
    """By default that of this thread's current context, or else the first."""
    driver.start()
    if ordinal is None:
        ordinal = int(checked(cu.cuCtxGetDevice)) if int(checked(cu.cuCtxGetCurrent)) else 0
    return _devices.get(ordinal) or _open(ordinal)


def _open(ordinal: int) -> Device:
    with delaying_forks(), _lock:
        if ordinal not in _devices:
            count = checked(cu.cuDeviceGetCount)
            if not count:
                raise driver.failure(cu.CUresult.CUDA_ERROR_NO_DEVICE, "")
            if not 0 <= ordinal < count:
                raise device_error(f"there is no GPU number {ordinal}; the last is {count - 1}")
            _devices[ordinal] = Device(ordinal)
        return _devices[ordinal]


def device_holding(address: int) -> Device:
    """The card whose memory has the address."""
    driver.start()
    attribute = cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    status, ordinal = cu.cuPointerGetAttribute(attribute, address)
    if status == cu.CUresult.CUDA_ERROR_INVALID_VALUE:
        raise device_error(f"no GPU has memory at {address:#x}")
    if status:
        raise driver.failure(status, "cuPointerGetAttribute")
    return device(int(ordinal))
