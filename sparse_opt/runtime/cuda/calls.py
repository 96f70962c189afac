"""One call of a program that uses a GPU."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable
from typing import Any

from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda import driver
from sparse_opt.runtime.cuda.devices import Device, device
from sparse_opt.runtime.cuda.memory import DeviceBuffer, ManagedBuffer, Registration
from sparse_opt.runtime.cuda.modules import Modules
from sparse_opt.runtime.cuda.resources import Resource
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM, Stream

running: dict[int, Call] = {}
"""The innermost call of each thread, by the thread's identifier."""
_handles = itertools.count(8, 8)


class Call:
    """Native code calls the mgpu functions within `with Call(...):`, in the device's context.

    The end frees all that the call has made, but for what was taken from it. That is queued on
    `stream`, and waits for the device only if the call has failed.
    """

    def __init__(self, device: Device, modules: Modules, stream: Stream = DEFAULT_STREAM) -> None:
        self.device = device
        self.modules = modules
        self.stream = stream
        """What the program means by the null stream."""
        self.buffers: dict[int, DeviceBuffer] = {}
        """By address."""
        self.resources: dict[int, Resource] = {}
        """By what the program knows them by."""
        self.registrations: dict[Registration, int] = {}
        """With how often the program has registered memory in each."""
        self.handles: dict[int, object] = {}
        """What the program's handles for the sparse libraries stand for."""
        self._outer: Call | None = None

    def __enter__(self) -> Call:
        self.device.__enter__()
        self.thread = threading.get_ident()
        self._outer = running.get(self.thread)
        running[self.thread] = self
        return self

    def __exit__(self, failure: Any, *_: object) -> None:
        try:
            if not driver.is_forked():
                self._free(has_failed=failure is not None)
        finally:
            if self._outer is None:
                del running[self.thread]
            else:
                running[self.thread] = self._outer
            self.device.__exit__()

    def _free(self, *, has_failed: bool) -> None:
        if has_failed:  # Queued work may use what the caller is about to drop.
            cu.cuStreamSynchronize(self.stream.raw)
        for resource in (*self.registrations, *self.resources.values()):
            with resource.device:
                resource.close()
        while self.buffers:
            self.free(self.buffers.popitem()[1])

    def allocate(self, size: int) -> DeviceBuffer:
        """A temporary, unless it is taken."""
        buffer = DeviceBuffer(self.device, size, self.stream)
        self.buffers[buffer.address] = buffer
        return buffer

    def take(self, address: int) -> DeviceBuffer | None:
        """The buffer that starts there, if the call has one. It now lives until it is collected."""
        return self.buffers.pop(address, None)

    def free(self, buffer: DeviceBuffer) -> None:
        """After the work that is queued."""
        if buffer.device is self.device:
            buffer.free_on(self.stream)
        else:
            self.stream.synchronize()
            with buffer.device:
                buffer.close()

    def hold(self, value: object) -> int:
        handle = next(_handles)
        self.handles[handle] = value
        return handle

    def release_host_memory(self) -> None:
        """Waits for work that may use registered memory, which a failing program frees at once."""
        if self.registrations:
            self.stream.synchronize()

    def move_to(self, other: Device) -> None:
        if other is self.device:
            return
        if self.stream is not DEFAULT_STREAM or self.thread != threading.get_ident():
            raise driver.device_error(f"the program cannot move from {self.device} to {other} here")
        self.stream.synchronize()
        driver.checked(cu.cuCtxSetCurrent, other.context)
        self.device = other


def within_calls(entry: Callable[..., int]) -> Callable[..., int]:
    """For the entry of a program whose operands are on the host, and that uses a GPU by itself."""
    modules = Modules()

    def run(arguments: bytes, results: Iterable[int], threads: int) -> int:
        with Call(device(), modules) as call:
            status = entry(arguments, results, threads)
            if not status:
                call.stream.synchronize()  # A kernel that was not waited for may have faulted.
                _refuse_device_results(call, results)
        return status

    return run


def _refuse_device_results(call: Call, words: Iterable[int]) -> None:
    for word in words:
        if word in call.buffers or isinstance(call.resources.get(word), ManagedBuffer):
            raise driver.device_error(
                "the program returns memory of gpu.alloc, which the end of its call frees;"
                " copy it to memory of the host"
            )
