"""What threads do together. Of these ops only the barrier orders their accesses to memory."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from sparse_opt.dialects import gpu
from sparse_opt.interpreter.combining import combiner
from sparse_opt.interpreter.device.frames import ThreadFrame, meets
from sparse_opt.interpreter.device.threads import WARP, Arrival, Run, Thread
from sparse_opt.interpreter.elements import array_of, number_of
from sparse_opt.interpreter.faults import Fault
from sparse_opt.interpreter.machine import Function
from sparse_opt.ir import Op, Type, VectorType

_Brought = dict[Thread, Any]
_SOURCE_LANES: dict[str, Callable[[int, int], int]] = {
    "xor": operator.xor,
    "up": operator.sub,
    "down": operator.add,
    "idx": lambda _, offset: offset,
}


def _whole_block(frame: ThreadFrame) -> int:
    return (1 << math.prod(frame.code.block)) - 1


@meets(gpu.BarrierOp)
def _barrier(op: Op, frame: ThreadFrame) -> Callable[..., Run]:
    def settle(threads: _Brought) -> Function:
        next(iter(threads)).block.barriers += 1
        return lambda _: ()

    def run() -> Run:
        return (yield Arrival(op, op, _whole_block(frame), settle))

    return run


def _for_each(taken: Any) -> Function:
    return lambda _: taken


def _share_by_lane(brought: _Brought) -> Function:
    return _for_each({thread.lane: value for thread, value in brought.items()}.get)


def _exchange(op: Op, frame: ThreadFrame, value: Any, source: int, width: int) -> Run:
    """A lane that takes no part gives junk, and gets junk."""
    thread, width = frame.code.thread, min(width, WARP)
    junk = number_of(frame.memory.junk, op.results[0].type)
    if thread.lane >= width:
        return junk, 0
    members = thread.in_block((1 << width) - 1)
    value_of = yield Arrival(op, op, members, _share_by_lane, value)
    return value_of(source, junk), int(0 <= source < width)


@meets(gpu.ShuffleOp)
def _shuffle(op: gpu.ShuffleOp, frame: ThreadFrame) -> Callable[..., Run]:
    code, source = frame.code, _SOURCE_LANES[op.mode.value]
    return lambda value, offset, width: _exchange(
        op, frame, value, source(code.thread.lane, offset), width
    )


@meets(gpu.RotateOp)
def _rotate(op: gpu.RotateOp, frame: ThreadFrame) -> Callable[..., Run]:
    code, offset, width = frame.code, op.offset.value, op.width.value
    return lambda value: _exchange(op, frame, value, (code.thread.lane + offset) % width, width)


@meets(gpu.SubgroupBroadcastOp)
def _broadcast(op: gpu.SubgroupBroadcastOp, frame: ThreadFrame) -> Callable[..., Run]:
    def settle(brought: _Brought) -> Function:
        values = {thread.lane: value for thread, (value, _) in brought.items()}
        lane, *others = {min(values) if lane is None else lane for _, lane in brought.values()}
        if others:
            raise Fault("is given different lanes to read by the threads of one subgroup")
        if lane not in values:
            frame.memory.leave_open(f"{op.name} gives poison: lane {lane} is not active")
        return _for_each([values.get(lane, values[min(values)])])

    def run(value: Any, lane: int | None = None) -> Run:
        return (yield Arrival(op, op, None, settle, (value, lane)))

    return run


def _combiner(operation: gpu.ReduceOperation, type: Type) -> Function:
    if not isinstance(type, VectorType):
        return combiner(operation.value, type)
    combine = combiner(operation.value, type.element)
    return lambda a, b: array_of(map(combine, a.tolist(), b.tolist()), type.element)


def _reduction(op: Op, combine: Function, members: Callable[[], int]) -> Callable[..., Run]:
    def settle(brought: _Brought) -> Function:
        """In a tree, as shuffles do it."""
        values = list(brought.values())
        while len(values) > 1:
            values = [reduce(combine, values[n : n + 2]) for n in range(0, len(values), 2)]
        return _for_each(values)

    def run(value: Any) -> Run:
        return (yield Arrival(op, op, members(), settle, value))

    return run


@meets(gpu.AllReduceOp)
def _all_reduce(op: gpu.AllReduceOp, frame: ThreadFrame) -> Callable[..., Run]:
    if op.operation:
        return _reduction(op, _combiner(op.operation, op.output.type), lambda: _whole_block(frame))
    body = frame.body(op.body)
    return _reduction(op, lambda *pair: body(pair)[0], lambda: _whole_block(frame))


@meets(gpu.SubgroupReduceOp)
def _subgroup_reduce(op: gpu.SubgroupReduceOp, frame: ThreadFrame) -> Callable[..., Run]:
    size, stride = op.cluster_size.value if op.cluster_size else WARP, op.cluster_stride.value
    if size * stride > WARP:
        raise Fault(f"has clusters that span {size * stride} lanes, but a subgroup has {WARP}")
    first_cluster, within = sum(1 << n * stride for n in range(size)), (size - 1) * stride

    def members() -> int:
        return first_cluster << (frame.code.thread.number & ~within)

    return _reduction(op, _combiner(op.operation, op.output.type), members)
