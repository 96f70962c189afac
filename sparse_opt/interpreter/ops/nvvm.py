"""The nvvm ops that kernels have before their lowering."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sparse_opt.dialects import nvvm
from sparse_opt.dialects.scalar_table.integers import wrap_unsigned
from sparse_opt.interpreter.device.frames import ThreadFrame, meets, on_device
from sparse_opt.interpreter.device.races import synchronize
from sparse_opt.interpreter.device.threads import WARP, Arrival, Exit, Run, Thread
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.ir import Op


@meets(nvvm.SyncWarpOp)
def _sync_warp(op: Op, frame: ThreadFrame) -> Callable[..., Run]:
    def settle(lanes: dict[Thread, Any]) -> Function:
        synchronize(lanes)
        return lambda _: ()

    def run(mask: int) -> Run:
        thread, lanes = frame.code.thread, wrap_unsigned(mask, WARP)
        if not lanes >> thread.lane & 1:
            raise Fault(f"has the mask {lanes:#010x}, and lane {thread.lane} runs it")
        # As in PTX, the lanes may come to different ops with the same mask.
        return (yield Arrival(op, op.name, thread.in_block(lanes), settle))

    return run


@runs(nvvm.ExitOp)
def _exit(op: Op, frame: Frame) -> Function:
    on_device(frame)

    def leave() -> None:
        raise Exit

    return leave
