"""One call of a program that uses a GPU."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda import driver
from sparse_opt.runtime.cuda.devices import Device, device
from sparse_opt.runtime.cuda.ledger import Ledger
from sparse_opt.runtime.cuda.memory import DeviceBuffer, ManagedBuffer, Registration
from sparse_opt.runtime.cuda.modules import Modules
from sparse_opt.runtime.cuda.resources import Resource
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM, Stream

_P = ParamSpec("_P")
_Result = TypeVar("_Result")

running: dict[int, Call] = {}
"""The innermost call of each thread, by the thread's identifier."""
_handles = itertools.count(8, 8)


class Call:
    """Native code calls the mgpu functions within `with Call(...):`, in the device's context.

    The end frees all that the call has made, but for what was taken from it. That is queued on
    `stream`, and waits for the device only if the call has failed. The function that has the
    `with` needs `ending_calls`.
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
        self.thread = threading.get_ident()
        self._outer = running.get(self.thread)
        self._visit = Ledger()

    def __enter__(self) -> Call:
        running[self.thread] = self
        self.device.enter(self._visit)
        return self

    def __exit__(self, failure: Any, *_: object) -> None:
        """Only a signal makes it raise, and then it can be repeated."""
        if not driver.is_forked():
            if failure is not None:  # Queued work may use what the caller is about to drop.
                cu.cuStreamSynchronize(self.stream.raw)
            for resource in (*self.registrations, *self.resources.values()):
                resource.close()
            for buffer in self.buffers.values():
                self.free(buffer)
        self._visit.close()
        if self._outer is None:
            del running[self.thread]
        else:
            running[self.thread] = self._outer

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
            cu.cuStreamSynchronize(self.stream.raw)
            buffer.close()

    def pin(self, start: int, size: int, owner: object = None, uses: int = 1) -> Registration:
        """It is listed first, so that the caller's memory is never pinned beyond the call."""
        registration = Registration(self.device, start, size, owner)
        self.registrations[registration] = uses
        registration.pin()
        return registration

    def unpin(self, registration: Registration) -> None:
        registration.close()
        del self.registrations[registration]

    def hold(self, value: object) -> int:
        handle = next(_handles)
        self.handles[handle] = value
        return handle

    def move_to(self, other: Device) -> None:
        if other is self.device:
            return
        if self.stream is not DEFAULT_STREAM or self.thread != threading.get_ident():
            raise driver.device_error(f"the program cannot move from {self.device} to {other} here")
        self.stream.synchronize()
        driver.checked(cu.cuCtxSetCurrent, other.context)
        self.device = other


def ending_calls(function: Callable[_P, _Result]) -> Callable[_P, _Result]:
    """Ends the calls that an exception has left open, by coming as a `with` starts or ends."""

    @functools.wraps(function)
    def guarded(*arguments: _P.args, **keywords: _P.kwargs) -> _Result:
        thread = threading.get_ident()
        outer = running.get(thread)
        try:
            return function(*arguments, **keywords)
        except BaseException as failure:
            impatience = None
            while (stray := running.get(thread)) and stray is not outer:
                try:
                    stray.__exit__(failure)
                except KeyboardInterrupt as again:
                    impatience = again
            if impatience:
                raise impatience from None
            raise

    return guarded


def within_calls(entry: Callable[..., int]) -> Callable[..., int]:
    """For the entry of a program whose operands are on the host, and that uses a GPU by itself."""
    modules = Modules()

    @ending_calls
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
