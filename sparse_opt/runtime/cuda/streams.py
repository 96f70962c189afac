"""Queues of work, and the events that order them. All of it needs a current context."""

from __future__ import annotations

from ctypes import byref, c_void_p

from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.driver import checked
from sparse_opt.runtime.cuda.libraries import DRIVER
from sparse_opt.runtime.cuda.resources import Resource

_LEGACY_HANDLE = 1
_PER_THREAD_HANDLE = 2


class Stream:
    """A stream by its handle. `owner` is an object that keeps it from being destroyed."""

    def __init__(self, handle: int = 0, owner: object = None) -> None:
        self.handle = 0 if handle == _LEGACY_HANDLE else handle
        # An environment variable can make 0 the thread's own stream, for the bindings alone.
        self.raw = cu.CUstream(self.handle or _LEGACY_HANDLE)
        self.pointer = c_void_p(self.handle or _LEGACY_HANDLE)
        self._owner = owner
        self.is_lasting = not self.handle or (owner is not None and handle != _PER_THREAD_HANDLE)
        """Whether its handle is good on any thread, for as long as this lives."""

    def synchronize(self) -> None:
        checked(cu.cuStreamSynchronize, self.raw)

    def wait(self, event: Event) -> None:
        checked(cu.cuStreamWaitEvent, self.raw, event.handle, 0)

    def follow(self, earlier: Stream, device: Device) -> None:
        """What is queued here from now on waits for what `earlier` has now. The host does not."""
        if earlier.handle != self.handle:
            event = Event(device)
            event.record(earlier)
            self.wait(event)
            event.close()

    def copy(self, target: int, source: int, size: int) -> None:
        """Queues a copy of `size` bytes. Either address may be the host's or the device's."""
        if size:
            checked(cu.cuMemcpyAsync, target, source, size, self.raw)

    def fill(self, target: int, bits: int, count: int, width: int = 1) -> None:
        """Queues the setting of `count` elements of device memory, of 1, 2 or 4 bytes each."""
        if not count:
            return
        if width == 4:
            checked(cu.cuMemsetD32Async, target, bits, count, self.raw)
        elif width == 2:
            checked(cu.cuMemsetD16Async, target, bits, count, self.raw)
        else:
            checked(cu.cuMemsetD8Async, target, bits, count, self.raw)


DEFAULT_STREAM = Stream()


class Event(Resource):
    def __init__(self, device: Device, *, is_timed: bool = False) -> None:
        super().__init__(device)
        flags = 0 if is_timed else int(cu.CUevent_flags.CU_EVENT_DISABLE_TIMING)
        handle = c_void_p()
        step = DRIVER.cuEventCreate, byref(handle), flags
        self._make("cuEventCreate", step, (DRIVER.cuEventDestroy_v2, handle))
        self.handle = handle.value

    def record(self, stream: Stream) -> None:
        checked(cu.cuEventRecord, self.handle, stream.raw)

    def synchronize(self) -> None:
        checked(cu.cuEventSynchronize, self.handle)

    def seconds_since(self, start: Event) -> float:
        """Waits for it. Both are timed, and have been recorded."""
        self.synchronize()
        return float(checked(cu.cuEventElapsedTime, start.handle, self.handle)) / 1000
