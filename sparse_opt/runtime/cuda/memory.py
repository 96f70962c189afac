"""Memory on the device, and host memory that the device can reach."""

from __future__ import annotations

from ctypes import byref, c_uint64, c_void_p

from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.driver import checked, failure
from sparse_opt.runtime.cuda.libraries import DRIVER
from sparse_opt.runtime.cuda.resources import Resource
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM, Stream

_OUT_OF_MEMORY = int(cu.CUresult.CUDA_ERROR_OUT_OF_MEMORY)


def _padded(size: int) -> int:
    """To whole words, since an atomic update of a narrower element reads one."""
    return size + -size % 4 or 1


class Memory(Resource):
    address: int
    size: int


class DeviceBuffer(Memory):
    """From the device's pool, for work that `stream` gets from now on. Its address is never 0."""

    def __init__(self, device: Device, size: int, stream: Stream = DEFAULT_STREAM) -> None:
        Resource.__init__(self, device)
        self.size = size
        self.stream = stream
        self._pointer = pointer = c_uint64()
        self._undo = [device.push, (DRIVER.cuMemFreeAsync, pointer, stream.pointer), device.pop]
        if not stream.is_lasting:
            self.used_on(None)
        status = _OUT_OF_MEMORY
        if 0 <= size <= device.memory:
            allocate = DRIVER.cuMemAllocFromPoolAsync
            step = allocate, byref(pointer), _padded(size), device.pool, stream.pointer
            status = self.attempt(step, self._undo)
            if status == _OUT_OF_MEMORY:
                device.trim()
                status = self.attempt(step, self._undo)
        if status:
            raise failure(status, f"a buffer of {size % 2**64} bytes")
        self.address = pointer.value

    def used_on(self, stream: Stream | None) -> None:
        """Tells of work on it in another stream, or with None in any, which freeing must await."""
        if stream is None or stream.handle != self.stream.handle:
            free = DRIVER.cuMemFreeAsync, self._pointer, DEFAULT_STREAM.pointer
            self._undo[1:-1] = (DRIVER.cuCtxSynchronize,), free

    def free_on(self, stream: Stream) -> None:
        """Frees it after the work that `stream` has now, which must follow all other use of it."""
        self._undo[1:-1] = [(DRIVER.cuMemFreeAsync, self._pointer, stream.pointer)]
        self.close()


class ManagedBuffer(Memory):
    """Memory that moves to whichever of the host and the device touches it."""

    def __init__(self, device: Device, size: int) -> None:
        super().__init__(device)
        self.size, pointer = size, c_uint64()
        subject = f"a buffer of {size % 2**64} bytes"
        if not 0 <= size <= device.memory:
            raise failure(_OUT_OF_MEMORY, subject)
        flags = int(cu.CUmemAttach_flags.CU_MEM_ATTACH_GLOBAL)
        step = DRIVER.cuMemAllocManaged, byref(pointer), _padded(size), flags
        self._make(subject, step, (DRIVER.cuCtxSynchronize,), (DRIVER.cuMemFree_v2, pointer))
        self.address = pointer.value


class _HostMemory(Memory):
    """Copies need no staging for it, and kernels see it at `device_address`.

    Pinning is slow, and closing it waits for the device.
    """

    def _map(self, status: int) -> None:
        if status == _OUT_OF_MEMORY:
            raise MemoryError(f"cannot pin {self.size} bytes of host memory")
        if status:
            raise failure(status, "pinning host memory")
        self.device_address = int(checked(cu.cuMemHostGetDevicePointer, self.address, 0))


class PinnedBuffer(_HostMemory):
    def __init__(self, device: Device, size: int) -> None:
        super().__init__(device)
        pointer, flags = c_void_p(), cu.CU_MEMHOSTALLOC_PORTABLE | cu.CU_MEMHOSTALLOC_DEVICEMAP
        step = DRIVER.cuMemHostAlloc, byref(pointer), _padded(size), flags
        status = self._try(step, (DRIVER.cuCtxSynchronize,), (DRIVER.cuMemFreeHost, pointer))
        self.address, self.size = pointer.value or 0, size
        self._map(status)


class Registration(_HostMemory):
    """Of memory that `owner` keeps alive. It is not empty, and overlaps no other."""

    def __init__(self, device: Device, address: int, size: int, owner: object = None) -> None:
        super().__init__(device)
        self.address, self.size, self._owner = address, size, owner

    def pin(self) -> None:
        flags = cu.CU_MEMHOSTREGISTER_PORTABLE | cu.CU_MEMHOSTREGISTER_DEVICEMAP
        step = DRIVER.cuMemHostRegister_v2, self.address, self.size
        undo = (DRIVER.cuCtxSynchronize,), (DRIVER.cuMemHostUnregister, self.address)
        status = self._try((*step, flags), *undo)
        if status in _PERHAPS_READ_ONLY:
            status = self._try((*step, flags | cu.CU_MEMHOSTREGISTER_READ_ONLY), *undo)
        self._map(status)


_PERHAPS_READ_ONLY = (cu.CUresult.CUDA_ERROR_INVALID_VALUE, cu.CUresult.CUDA_ERROR_OPERATING_SYSTEM)
