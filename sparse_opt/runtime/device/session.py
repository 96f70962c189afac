"""The card, the stream and the memory of some work on arrays, which follow from those arrays."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from itertools import starmap
from typing import Any

from sparse_opt.runtime.cuda.calls import Call, running
from sparse_opt.runtime.cuda.devices import Device, device, device_holding
from sparse_opt.runtime.cuda.memory import DeviceBuffer
from sparse_opt.runtime.cuda.modules import Modules
from sparse_opt.runtime.cuda.streams import DEFAULT_STREAM, Stream
from sparse_opt.runtime.data.elements import DType
from sparse_opt.runtime.data.on_device import DeviceArray, DeviceLibrary, Home, Queue
from sparse_opt.runtime.errors import operand_error

_NO_MODULES = Modules()
_DEFAULT_QUEUE = Queue()
_pinning = threading.RLock()


class _LibraryBuffer(DeviceBuffer):
    """Its library frees it, in the order of the stream, once nothing refers to its owner."""

    def __init__(self, device: Device, size: int, library: DeviceLibrary) -> None:
        self.device = device
        try:
            if not 0 <= size <= device.memory:
                raise MemoryError
            self.address, self.owner = library.allocate(size or 1, device.ordinal)
        except MemoryError:
            message = f"the GPU has too little memory for a buffer of {size % 2**64} bytes"
            raise MemoryError(message) from None
        self.size = size

    def free_on(self, stream: Stream) -> None:
        self.owner = None


class Session(Call):
    """Its work follows all that is queued on the arrays, and precedes all that comes later.

    The stream is the current one of the arrays' first library, or else that of the first array.
    """

    def __init__(
        self,
        arrays: Sequence[DeviceArray],
        ordinal: int | None = None,
        modules: Modules = _NO_MODULES,
    ) -> None:
        card = _card_of(arrays, ordinal)
        self.waits = False
        """Whether its end waits for its work."""
        libraries: list[DeviceLibrary] = []
        queues: dict[int, Queue] = {}
        for array in arrays:
            _, _, queue, library, is_lent, _ = array.home
            self.waits |= is_lent
            if library and library not in libraries:
                libraries.append(library)
            if queue and queue.handle not in queues:
                queues[queue.handle] = queue
        self._library = libraries[0] if libraries else None
        for library in reversed(libraries):
            current = library.current_stream(card.ordinal)
            queues.pop(current.handle, None)
            queues = {current.handle: current, **queues}
        self._queue, *others = queues.values() or [_DEFAULT_QUEUE]
        self._others = [*starmap(Stream, others)] if others else []
        stream = Stream(*self._queue) if self._queue.handle else DEFAULT_STREAM
        Call.__init__(self, card, modules, stream)

    def __enter__(self) -> Session:
        running[self.thread] = self
        if not self.device.is_current():
            self.device.enter(self._visit)
        for other in self._others:
            self.stream.follow(other, self.device)
        return self

    def __exit__(self, failure: Any, *_: object) -> None:
        if failure is None and self.waits:
            self.stream.synchronize()
        elif failure is None:
            for other in self._others:
                other.follow(self.stream, self.device)
        Call.__exit__(self, failure)

    def await_turn_to_pin(self) -> None:
        """It lasts to the end. Else it might rely on memory that another is about to unpin."""
        self._visit.attempt((_pinning.acquire,), [(_pinning.release,)], success=[True])

    def allocate(self, size: int) -> DeviceBuffer:
        if self._library is None:
            buffer = DeviceBuffer(self.device, size, self.stream)
        else:
            buffer = _LibraryBuffer(self.device, size, self._library)
        self.buffers[buffer.address] = buffer
        return buffer

    def home_of(self, address: int) -> Home | None:
        """That of the buffer of this session that starts there."""
        buffer = self.buffers.get(address)
        if buffer is None:
            return None
        if isinstance(buffer, _LibraryBuffer):
            return Home(buffer.owner, self.device.ordinal, self._queue, self._library)
        # A stream that is known only by its handle may be destroyed. Its arrays are lent, so the
        # session waits.
        queue = self._queue if self.stream.is_lasting else _DEFAULT_QUEUE
        return Home(buffer, self.device.ordinal, queue)

    def empty(self, shape: tuple[int, ...], dtype: DType) -> DeviceArray:
        """It is freed at the end, unless it is kept."""
        address = self.allocate(math.prod(shape) * dtype.itemsize).address
        home = self.home_of(address)
        assert home is not None
        return DeviceArray(address, shape, dtype, home)

    def copy_of(self, array: DeviceArray) -> DeviceArray:
        """Of a contiguous one."""
        copy = self.empty(array.shape, array.dtype)
        self.stream.copy(copy.address, array.address, array.nbytes)
        return copy

    def keep(self, array: DeviceArray) -> DeviceArray:
        """One that starts a buffer of this session now lives until it is collected."""
        self.take(array.address)
        return array


def _card_of(arrays: Sequence[DeviceArray], ordinal: int | None) -> Device:
    is_named = ordinal is not None
    for array in arrays:
        card = array.home.card
        if card is None and array.size:
            card = device_holding(array.address).ordinal
        if ordinal is None:
            ordinal = card
        elif card not in (None, ordinal):
            other = "the kernel is for" if is_named else "another is on"
            raise operand_error(
                f"an operand is on cuda:{card}, but {other} cuda:{ordinal}; copy it there"
            )
    return device(ordinal)
