"""Allocation, copies, and host memory that kernels use."""

from __future__ import annotations

import ctypes

from sparse_opt.runtime.cuda.calls import Call
from sparse_opt.runtime.cuda.driver import device_error
from sparse_opt.runtime.cuda.memory import ManagedBuffer
from sparse_opt.runtime.cuda.wrappers.table import wrapper


@wrapper("mgpuMemAlloc")
def _allocate(call: Call, size: int, stream: int, is_host_shared: int) -> int:
    if not is_host_shared:
        return call.allocate(size).address
    buffer = ManagedBuffer(call.device, size)
    call.resources[buffer.address] = buffer
    return buffer.address


@wrapper("mgpuMemFree")
def _free(call: Call, address: int, stream: int) -> None:
    if buffer := call.take(address):
        call.free(buffer)
    elif isinstance(call.resources.get(address), ManagedBuffer):
        call.resources.pop(address).close()
    elif address:
        raise device_error("the program faulted: it frees device memory that it does not have")


@wrapper("mgpuMemcpy")
def _copy(call: Call, target: int, source: int, size: int, stream: int) -> None:
    call.stream.copy(target, source, size)


@wrapper("mgpuMemset16")
def _fill16(call: Call, target: int, bits: int, count: int, stream: int) -> None:
    call.stream.fill(target, bits, count, 2)


@wrapper("mgpuMemset32")
def _fill32(call: Call, target: int, bits: int, count: int, stream: int) -> None:
    call.stream.fill(target, bits, count, 4)


@wrapper("mgpuMemHostRegister")
def _register(call: Call, start: int, size: int) -> None:
    """Registrations may not overlap, so those that would become one."""
    if size <= 0:
        return
    stop, uses = start + size, 1
    for other, other_uses in list(call.registrations.items()):
        if other.address < stop and start < other.address + other.size:
            start, stop = min(start, other.address), max(stop, other.address + other.size)
            uses += other_uses
            call.unpin(other)
    if call.pin(start, stop - start, uses=uses).device_address != start:
        raise device_error(f"{call.device} cannot use host memory by the host's addresses")


@wrapper("mgpuMemHostUnregister")
def _unregister(call: Call, address: int) -> None:
    for registration in list(call.registrations):
        if 0 <= address - registration.address < registration.size:
            call.registrations[registration] -= 1
            if not call.registrations[registration]:
                call.unpin(registration)


def _span(rank: int, descriptor: int, element_size: int) -> tuple[int, int]:
    """The first address of a memref, and the bytes from there to its end."""
    _, aligned, offset, *rest = (ctypes.c_int64 * (3 + 2 * rank)).from_address(descriptor)
    if 0 in rest[:rank]:
        return 0, 0
    reaches = [(size - 1) * stride for size, stride in zip(rest, rest[rank:], strict=False)]
    first = offset + sum(min(reach, 0) for reach in reaches)
    return aligned + first * element_size, (1 + sum(map(abs, reaches))) * element_size


@wrapper("mgpuMemHostRegisterMemRef")
def _register_memref(call: Call, rank: int, descriptor: int, element_size: int) -> None:
    _register(call, *_span(rank, descriptor, element_size))


@wrapper("mgpuMemHostUnregisterMemRef")
def _unregister_memref(call: Call, rank: int, descriptor: int, element_size: int) -> None:
    _unregister(call, _span(rank, descriptor, element_size)[0])
