"""One call of a program that uses a GPU."""

from __future__ import annotations

import threading
from typing import Any

from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda import driver
from sparse_opt.runtime.cuda.devices import Device
from sparse_opt.runtime.cuda.memory import DeviceBuffer
from sparse_opt.runtime.cuda.modules import Modules
from sparse_opt.runtime.cuda.resources import Resource
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM, Stream

running: dict[int, Call] = {}
"""The innermost call of each thread, by the thread's identifier."""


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
        """All else, by what the program knows it by."""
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
        if has_failed or self.resources:  # Queued work may use what the caller is about to drop.
            cu.cuCtxSynchronize()
        while self.resources:
            self.resources.popitem()[1].close()
        while self.buffers:
            self.buffers.popitem()[1].free_on(self.stream)

    def allocate(self, size: int, stream: Stream | None = None) -> DeviceBuffer:
        """A temporary, unless it is taken."""
        buffer = DeviceBuffer(self.device, size, stream or self.stream)
        self.buffers[buffer.address] = buffer
        return buffer

    def take(self, address: int) -> DeviceBuffer | None:
        """The buffer that starts there, if the call has one. It now lives until it is collected."""
        return self.buffers.pop(address, None)
