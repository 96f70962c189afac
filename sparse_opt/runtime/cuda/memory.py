"""Memory on the device, and host memory that the device can reach."""

from __future__ import annotations

from typing import Any

from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.driver import Function, checked, failure
from sparse_opt.runtime.cuda.resources import Resource
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM, Stream

_OUT_OF_MEMORY = cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY


def _padded(size: int) -> int:
    """To whole words, since an atomic update of a narrower element reads one."""
    return size + -size % 4 or 1


class Memory(Resource):
    address: int
    size: int


class DeviceBuffer(Memory):
    """From the device's pool, for work that `stream` gets from now on. Its address is never 0."""

    def __init__(self, device: Device, size: int, stream: Stream = DEFAULT_STREAM) -> None:
        super().__init__(device)
        self.size = size
        self.stream = stream
        self._is_used_elsewhere = False
        status = _OUT_OF_MEMORY
        if 0 <= size <= device.memory:
            status, address = self._allocate()
            if status == _OUT_OF_MEMORY:
                device.trim()
                status, address = self._allocate()
        if status:
            raise failure(status, f"a buffer of {size % 2**64} bytes")
        self.address = int(address)

    def _allocate(self) -> tuple[Any, ...]:
        size = _padded(self.size)
        return self._try(cu.cuMemAllocFromPoolAsync, size, self.device.pool, self.stream.raw)

    def used_on(self, stream: Stream | None) -> None:
        """Tells of work on it in another stream, or with None in any, which freeing must await."""
        if stream is None or stream.handle != self.stream.handle:
            self._is_used_elsewhere = True

    def free_on(self, stream: Stream) -> None:
        """Frees it after the work that `stream` has now, which must follow all other use of it."""
        if self._outcomes:
            self._outcomes = []  # No signal is handled between this and the call.
            cu.cuMemFreeAsync(self.address, stream.raw)
        self._mark_closed()

    def _destroy(self, *handle: Any) -> None:
        stream = self.stream
        if self._is_used_elsewhere or not stream.is_lasting:
            cu.cuCtxSynchronize()
            stream = DEFAULT_STREAM
        cu.cuMemFreeAsync(handle[0], stream.raw)


class ManagedBuffer(Memory):
    """Memory that moves to whichever of the host and the device touches it."""

    def __init__(self, device: Device, size: int) -> None:
        super().__init__(device)
        self.size = size
        status = _OUT_OF_MEMORY
        if 0 <= size <= device.memory:
            flags = int(cu.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL)
            status, address = self._try(cu.cuMemAllocManaged, _padded(size), flags)
        if status:
            raise failure(status, f"a buffer of {size % 2**64} bytes")
        self.address = int(address)

    def _destroy(self, *handle: Any) -> None:
        cu.cuCtxSynchronize()
        cu.cuMemFree(handle[0])


class PinnedBuffer(Memory):
    """Host memory that copies need no staging for, and that kernels see at `device_address`.

    Making and freeing it is slow, and freeing waits for the device.
    """

    def __init__(self, device: Device, size: int) -> None:
        super().__init__(device)
        self.size = size
        flags = cu.CU_MEMHOSTALLOC_PORTABLE | cu.CU_MEMHOSTALLOC_DEVICEMAP
        status, address = self._try(cu.cuMemHostAlloc, _padded(size), flags)
        if status == _OUT_OF_MEMORY:
            raise MemoryError(f"cannot pin {size} bytes of host memory")
        if status:
            raise failure(status, "pinning host memory")
        self.address = int(address)
        self.device_address = int(checked(cu.cuMemHostGetDevicePointer, self.address, 0))

    def _destroy(self, *handle: Any) -> None:
        cu.cuCtxSynchronize()
        cu.cuMemFreeHost(handle[0])


class Registration(Memory):
    """Pins host memory where it is, which `owner` keeps alive. Kernels see it at `device_address`.

    It is not empty, and overlaps no other. Closing it waits for the device.
    """

    def __init__(self, device: Device, address: int, size: int, owner: object = None) -> None:
        super().__init__(device)
        self.address, self.size, self._owner = address, size, owner
        flags = cu.CU_MEMHOSTREGISTER_PORTABLE | cu.CU_MEMHOSTREGISTER_DEVICEMAP
        (status,) = self._try(cu.cuMemHostRegister, address, size, flags)
        if status in _PERHAPS_READ_ONLY:
            flags |= cu.CU_MEMHOSTREGISTER_READ_ONLY
            (status,) = self._try(cu.cuMemHostRegister, address, size, flags)
        if status == _OUT_OF_MEMORY:
            raise MemoryError(f"cannot pin {size} bytes of host memory")
        if status:
            raise failure(status, "pinning host memory")
        self.device_address = int(checked(cu.cuMemHostGetDevicePointer, address, 0))

    def _try(self, function: Function, *arguments: object) -> tuple[Any, ...]:
        """For a call without results the bindings run bytecode, so Ctrl-C can lose its outcome."""
        count = len(self._outcomes)
        try:
            return super()._try(function, *arguments)
        except BaseException:
            is_lost = len(self._outcomes) == count
            if is_lost and not cu.cuMemHostGetDevicePointer(self.address, 0)[0]:
                self._destroy()
            raise

    def _destroy(self, *handle: Any) -> None:
        try:
            cu.cuCtxSynchronize()
        finally:  # Ctrl-C is likely to come during a wait.
            cu.cuMemHostUnregister(self.address)


_PERHAPS_READ_ONLY = (cu.CUresult.CUDA_ERROR_INVALID_VALUE, cu.CUresult.CUDA_ERROR_OPERATING_SYSTEM)
