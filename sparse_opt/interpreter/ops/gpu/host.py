"""What the host asks of the device: memory, copies, launches and waits."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias, TypeVar

from sparse_opt.dialects import builtin, gpu
from sparse_opt.interpreter.device.frames import ThreadFrame
from sparse_opt.interpreter.device.grid import Kernel, Launch, Sizes
from sparse_opt.interpreter.device.streams import Device, Work, device_of
from sparse_opt.interpreter.faults import Fault, Unsupported
from sparse_opt.interpreter.machine import Frame, Function, Values, is_on_device, runs
from sparse_opt.interpreter.memory import View, spell_shape
from sparse_opt.interpreter.ops.memref import allocate, copy
from sparse_opt.ir import MemRefType, Op, Value

Task: TypeAlias = Callable[..., Values | None]
"""From the `Work` and the operands but for tokens, to the results but for a token."""
_HandlerT = TypeVar("_HandlerT", bound=Callable[..., Task])


def queues(*kinds: type[gpu.AsyncOp]) -> Callable[[_HandlerT], _HandlerT]:
    """Registers a handler that gives a `Task`, and need not mind the order of work."""

    def register(handler: _HandlerT) -> _HandlerT:
        runs(*kinds, listed=True)(lambda op, frame: _queued(op, frame, handler(op, frame)))
        return handler

    return register


def _device(frame: Frame) -> Device:
    if isinstance(frame, ThreadFrame):
        raise Fault("runs on the device, but only the host can queue work or wait for it")
    return device_of(frame.machine)


def _queued(op: gpu.AsyncOp, frame: Frame, task: Task) -> Function:
    device, count = _device(frame), len(op.async_dependencies)
    has_token = op.async_token is not None
    is_on_stream = not has_token and is_on_device(op)

    def run(*operands: Any) -> Values:
        after = reduce(operator.or_, operands[:count], device.stream if is_on_stream else 0)
        with device.working(op, after) as work:
            results = task(work, *operands[count:]) or ()
        if has_token:
            return *results, after | work.own
        if is_on_stream:
            device.stream = after | work.own
        else:
            device.wait(after | work.own)
        return results

    return run


@runs(gpu.WaitOp, listed=True)
def _wait(op: gpu.WaitOp, frame: Frame) -> Function:
    device, is_for_stream = _device(frame), not op.operands and is_on_device(op)

    def wait(*tokens: int) -> Values:
        device.wait(device.stream if is_for_stream else reduce(operator.or_, tokens, 0))
        return ()

    return wait if op.async_token is None else lambda *tokens: [reduce(operator.or_, tokens, 0)]


@queues(gpu.AllocOp)
def _alloc(op: gpu.AllocOp, frame: Frame) -> Task:
    sizes, type = frame.sizes(op.memref, op.dynamic_sizes), op.memref.typed(MemRefType)
    return lambda *_: [
        allocate(frame.memory, type, sizes(), "host-shared" if op.host_shared else "device")
    ]


@queues(gpu.DeallocOp)
def _dealloc(op: gpu.DeallocOp, frame: Frame) -> Task:
    return lambda work, view: work.device.free(op, view.buffer)


@queues(gpu.MemcpyOp)
def _memcpy(op: gpu.MemcpyOp, frame: Frame) -> Task:
    def run(work: Work, target: View, source: View) -> None:
        work.is_copy = True
        copy(source, target)

    return run


@queues(gpu.MemsetOp)
def _memset(op: gpu.MemsetOp, frame: Frame) -> Task:
    return lambda work, view, value: view.write(value)


@runs(gpu.HostRegisterOp)
def _register(op: Op, frame: Frame) -> Function:
    return _device(frame).register


@runs(gpu.HostUnregisterOp)
def _unregister(op: Op, frame: Frame) -> Function:
    return _device(frame).unregister


@runs(gpu.SetDefaultDeviceOp)
def _set_default_device(op: Op, frame: Frame) -> Function:
    def choose(number: int) -> None:
        if number:
            raise Unsupported(f"chooses device {number}, but the interpreter has only device 0")

    return choose


def _sizes(op: gpu.LaunchLikeOp, frame: Frame) -> Callable[[], Sizes]:
    grid, block, cluster = map(frame.reader, (op.grid_size, op.block_size, op.cluster_size))
    shared = frame.reader([op.dynamic_shared_memory_size or 0])
    return lambda: Sizes(grid(), block(), cluster(), *shared())


def _captured(launch: gpu.LaunchOp) -> list[Value]:
    inner = launch.walk()[1:]
    own: set[Value] = {result for op in inner for result in op.results}
    for op in (launch, *inner):
        own.update(a for region in op.regions for block in region.blocks for a in block.arguments)
    return [*dict.fromkeys(value for op in inner for value in op.operands if value not in own)]


@queues(gpu.LaunchOp)
def _launch(op: gpu.LaunchOp, frame: Frame) -> Task:
    captured, sizes = _captured(op), _sizes(op, frame)
    kernel, inputs = Kernel(frame.machine, op, captured), frame.reader(captured)
    return lambda work, *_: Launch(work, kernel, sizes(), inputs()).run()


@queues(gpu.LaunchFuncOp)
def _launch_func(op: gpu.LaunchFuncOp, frame: Frame) -> Task:
    function = frame.machine.symbols.lookup(op.enclosing(builtin.ModuleOp) or op, op.kernel)
    if not isinstance(function, gpu.FuncOp) or op.async_object is not None:
        raise Unsupported("launches a kernel that is lowered already")
    kernel = Kernel(frame.machine, function, function.arguments)
    sizes, inputs = _sizes(op, frame), frame.reader(op.kernel_operands)
    promises = function.known_grid_size, function.known_block_size, function.known_cluster_size

    def run(work: Work, *_: Any) -> None:
        given = sizes()
        for what, actual, known in zip(given._fields, given[:3], promises, strict=False):
            if known and known.values != (actual or (1, 1, 1)):
                raise Fault(
                    f"has a {what} of {spell_shape(actual)}, "
                    f"but {op.kernel} is known to have {spell_shape(known.values)}"
                )
        Launch(work, kernel, given, inputs()).run()

    return run
