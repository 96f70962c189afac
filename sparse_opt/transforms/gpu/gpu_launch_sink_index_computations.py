"""The gpu-launch-sink-index-computations pass."""

from __future__ import annotations

from collections.abc import Collection

from sparse_opt.dialects import arith, gpu, memref
from sparse_opt.ir import Builder, Op, Value, start_of
from sparse_opt.ir.traits import CONSTANT_LIKE
from sparse_opt.passes import Pass
from sparse_opt.transforms.gpu._captures import captured_values


class GpuLaunchSinkIndexComputations(Pass, title="GpuLaunchSinkIndexComputationsPass"):
    """Copy constants, sizes, comparisons and selects into each launch that uses them."""

    def run(self, op: Op) -> None:
        for launch in op.find_all(gpu.LaunchOp, post_order=True):
            _sink_into(launch)


def _sink_into(launch: gpu.LaunchOp) -> None:
    captured = dict.fromkeys(captured_values(launch))
    can_sink: dict[Op, bool] = {}
    for value in captured:
        if value.op:
            _judge(value.op, captured, can_sink)
    inside = set(launch.body.walk())
    b = Builder(start_of(launch.body.entry))
    copies: dict[Value, Value] = {}
    for op in filter(can_sink.get, can_sink):
        b.clone(op, copies)
        for result in op.results:
            result.replace_uses(copies[result], [user for user in result.users if user in inside])


def _is_cheap(op: Op) -> bool:
    return CONSTANT_LIKE in op.traits or isinstance(
        op, memref.DimOp | arith.SelectOp | arith.CmpIOp
    )


def _judge(root: Op, captured: Collection[Value], can_sink: dict[Op, bool]) -> None:
    """Adds `root` to `can_sink`, after its sources. An op sinks if it needs no new capture."""
    path = [root]
    while path:
        op = path[-1]
        verdict = _is_cheap(op)
        for value in op.operands if verdict else ():
            if value.op and value.op not in can_sink and value.op not in path:
                path.append(value.op)
                break
            if value not in captured and not (value.op and can_sink.get(value.op)):
                verdict = False
                break
        if path[-1] is op:
            can_sink.setdefault(path.pop(), verdict)
