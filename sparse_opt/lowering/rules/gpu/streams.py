"""A token becomes the stream that its op was queued on.

An op goes to the stream of its first dependency, so chains of ops share one. A chain that stays in
one block gets a new stream, destroyed after its last op. Any other uses the null stream, which
nobody has to destroy, so that its tokens can go through loops, branches and calls.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

from sparse_opt.dialects import gpu, llvm
from sparse_opt.ir import Op, Value
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.function import RULES, Lowered, Lowering, lowers
from sparse_opt.targets.gpu import ON_DEVICE

QueuedRule: TypeAlias = Callable[[Lowering, Any, Value], Sequence[Lowered] | None]
"""Takes the stream too, and gives what stands for the results before the token."""


def null(c: Code) -> Value:
    return c.op("mlir.zero", type=llvm.ptr)


def has_one_stream(c: Code) -> bool:
    """Whether ops without tokens are queued on the caller's stream, and not waited for."""
    return ON_DEVICE in c.program.module.attributes


def _last_of_chain(first: gpu.AsyncOp) -> Op | None:
    """None if one of its tokens goes anywhere but to a later op of the block."""
    last, chain = first, [first]
    for op in chain:
        for user in op.async_token.users if op.async_token else ():
            is_lowered_too = isinstance(user, gpu.AsyncOp) and not user.regions
            if not is_lowered_too or user.block is not first.block:
                return None
            assert isinstance(user, gpu.AsyncOp)
            if list(user.async_dependencies[:1]) == [op.async_token] and not isinstance(
                user, gpu.WaitOp
            ):
                chain.append(user)
            last = user if last.is_before(user) else last
    return last


def _new_stream(c: Lowering, first: gpu.AsyncOp) -> Value:
    if has_one_stream(c) or (last := _last_of_chain(first)) is None:
        return null(c)
    (stream,) = c.call_library("mgpuStreamCreate", result=llvm.ptr)
    c.streams.setdefault(last, []).append(stream)
    return stream


def _record(c: Code, stream: Value) -> Value:
    (event,) = c.call_library("mgpuEventCreate", result=llvm.ptr)
    c.call_library("mgpuEventRecord", event, stream)
    return event


def _await(c: Code, stream: Value, events: Sequence[Value]) -> None:
    for event in events:
        c.call_library("mgpuStreamWaitEvent", stream, event)
    for event in events:
        c.call_library("mgpuEventDestroy", event)


def _streams_awaited(c: Lowering, op: gpu.AsyncOp) -> list[Value]:
    return list(dict.fromkeys(c.all(op.async_dependencies)))


def _destroy_streams(c: Lowering, op: Op) -> None:
    """The work on them goes on."""
    for stream in c.streams.pop(op, ()):
        c.call_library("mgpuStreamDestroy", stream)


def lower_queued(rule: QueuedRule, c: Lowering, op: gpu.AsyncOp) -> list[Lowered]:
    if op.async_dependencies:
        stream, *others = _streams_awaited(c, op)
        _await(c, stream, [_record(c, other) for other in others])
    else:
        stream = _new_stream(c, op) if op.async_token else null(c)
    results = [*(rule(c, op, stream) or ())]
    if op.async_token:
        results.append(stream)
    elif not has_one_stream(c):
        c.call_library("mgpuStreamSynchronize", stream)
    _destroy_streams(c, op)
    return results


def queued(*kinds: type[gpu.AsyncOp]) -> Callable[[QueuedRule], QueuedRule]:
    def register(rule: QueuedRule) -> QueuedRule:
        RULES.update((kind.name, partial(lower_queued, rule)) for kind in kinds)
        return rule

    return register


@lowers(gpu.WaitOp)
def _wait(c: Lowering, op: gpu.WaitOp) -> list[Value]:
    streams, results = _streams_awaited(c, op), []
    if op.async_token:
        events = [_record(c, stream) for stream in streams]
        results.append(_new_stream(c, op))
        _await(c, results[0], events)
    else:
        for stream in [null(c)] if has_one_stream(c) else streams:
            c.call_library("mgpuStreamSynchronize", stream)
            if stream in (ending := c.streams.get(op, [])):
                ending.remove(stream)
                c.call_library("mgpuStreamDestroy", stream)
    _destroy_streams(c, op)
    return results
