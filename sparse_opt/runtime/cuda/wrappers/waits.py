"""Streams, events, and the choice of a device."""

from __future__ import annotations

from sparse_opt.runtime.cuda.calls import Call
from sparse_opt.runtime.cuda.devices import device
from sparse_opt.runtime.cuda.wrappers.table import wrapper

_TOKEN = 8


@wrapper("mgpuStreamCreate", "mgpuEventCreate")
def _create(call: Call) -> int:
    return _TOKEN


@wrapper("mgpuStreamDestroy", "mgpuEventDestroy")
def _destroy(call: Call, token: int) -> None:
    pass


@wrapper("mgpuEventRecord", "mgpuStreamWaitEvent")
def _order(call: Call, first: int, second: int) -> None:
    pass


@wrapper("mgpuStreamSynchronize", "mgpuEventSynchronize")
def _synchronize(call: Call, token: int) -> None:
    call.stream.synchronize()


@wrapper("mgpuSetDefaultDevice")
def _set_device(call: Call, ordinal: int) -> None:
    call.move_to(device(ordinal - (ordinal >> 31 << 32)))
