"""Moves arrays of the host to the device, and results back."""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cuda.bindings import driver as cu

from sparse_opt.runtime.cuda.driver import DeviceError
from sparse_opt.runtime.cuda.memory import PinnedBuffer
from sparse_opt.runtime.data.elements import Array, address_of
from sparse_opt.runtime.data.on_device import DeviceArray, Home
from sparse_opt.runtime.device.session import Session
from sparse_opt.runtime.placement import Transfer


class _Pinned(NamedTuple):
    """Where the host and where kernels find the contents of an array."""

    address: int
    device_address: int


class Transfers:
    """Those of one session, whose end then waits for them. All arrays are contiguous."""

    def __init__(self, session: Session, strategy: Transfer) -> None:
        self._session, self._strategy = session, strategy
        self._pinned: dict[int, _Pinned] = {}
        """By the identity of the array."""
        self._uploaded: dict[tuple[int, int], DeviceArray] = {}

    def expect(self, arrays: Sequence[Array]) -> None:
        """Tells of all that will be uploaded. Those that share a page are pinned together."""
        self._session.waits = True
        if self._strategy is not Transfer.REGULAR_DMA:
            self._pin(arrays)
            for array in arrays:
                if array.size and (staged := self._source(array)) != address_of(array):
                    ctypes.memmove(staged, address_of(array), array.nbytes)

    def to_read(self, array: Array) -> DeviceArray:
        """An array that comes twice travels once."""
        if self._strategy is Transfer.ZERO_COPY and array.size:
            address = self._pinned[id(array)].device_address
            home = Home(array, self._session.device.ordinal, None, is_lent=True)
        else:
            key = address_of(array), array.nbytes
            if key not in self._uploaded:
                self._uploaded[key] = self.to_write(array)
            address, home = self._uploaded[key].address, self._uploaded[key].home
        return DeviceArray(address, array.shape, array.dtype, home)

    def to_write(self, array: Array) -> DeviceArray:
        copy = self._session.empty(array.shape, array.dtype)
        self._session.stream.copy(copy.address, self._source(array), array.nbytes)
        return copy

    def download(self, pairs: Sequence[tuple[DeviceArray, Array]]) -> None:
        """From each first to its second. It waits."""
        stream = self._session.stream
        if self._strategy is not Transfer.REGULAR_DMA:
            self._pin([target for _, target in pairs])
        for source, target in pairs:
            stream.copy(self._source(target), source.address, target.nbytes)
        stream.synchronize()
        self._session.waits = False
        for _, target in pairs if self._pinned else ():
            if (staged := self._source(target)) != address_of(target):
                ctypes.memmove(address_of(target), staged, target.nbytes)

    def _source(self, array: Array) -> int:
        pinned = self._pinned.get(id(array))
        return pinned.address if pinned else address_of(array)

    def _pin(self, arrays: Sequence[Array]) -> None:
        self._session.await_turn_to_pin()
        pageable = []
        for array in arrays:
            if array.size and (mapped := _mapped_already(address_of(array), array.nbytes)):
                self._pinned[id(array)] = _Pinned(address_of(array), mapped)
            elif array.size:
                pageable.append(array)
        for start, end, group in _sharing_pages(pageable):
            try:
                registration = self._session.pin(start, end - start, group)
            except DeviceError:  # A part is pinned by others, or it maps a file, say.
                for array in group:
                    self._stage(array)
                continue
            shift = registration.device_address - start
            for array in group:
                self._pinned[id(array)] = _Pinned(address_of(array), address_of(array) + shift)

    def _stage(self, array: Array) -> None:
        buffer = PinnedBuffer(self._session.device, array.nbytes)
        self._session.resources[buffer.address] = buffer
        self._pinned[id(array)] = _Pinned(buffer.address, buffer.device_address)


def _mapped_already(address: int, size: int) -> int:
    """Where kernels see this memory of the host, if all of it is pinned as one piece; or 0."""
    status, mapped = cu.cuMemHostGetDevicePointer(address, 0)
    if status:
        return 0
    status, start, length = cu.cuMemGetAddressRange(mapped)
    return int(mapped) if not status and int(mapped) + size <= int(start) + length else 0


def _sharing_pages(arrays: Sequence[Array]) -> Iterator[tuple[int, int, list[Array]]]:
    """Ranges of addresses that have no page in common, each with its arrays."""
    start = end = 0
    group: list[Array] = []
    for array in sorted(arrays, key=address_of):
        address = address_of(array)
        if group and address // mmap.PAGESIZE > (end - 1) // mmap.PAGESIZE:
            yield start, end, group
            group = []
        if not group:
            start = address
        end = max(end, address + array.nbytes)
        group.append(array)
    if group:
        yield start, end, group
