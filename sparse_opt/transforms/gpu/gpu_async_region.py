"""The gpu-async-region pass."""

from __future__ import annotations

from sparse_opt.dialects import gpu
from sparse_opt.ir import Block, Builder, Op, Value, before, i32_array
from sparse_opt.ir.effects import is_effect_free
from sparse_opt.ir.traits import TERMINATOR
from sparse_opt.passes import Pass


class GpuAsyncRegion(Pass, anchor="func.func", title="GpuAsyncRegionPass"):
    """Chain the gpu ops of each block by tokens, so that the host waits only where it must."""

    def run(self, op: Op) -> None:
        for launch in op.find_all(gpu.LaunchOp):
            raise launch.error("cannot be made asynchronous; run --gpu-kernel-outlining first")
        for owner in op.walk():
            for region in owner.regions:
                for block in region.blocks:
                    _chain(block)


def _chain(block: Block) -> None:
    token: Value | None = None
    for op in block:
        b = Builder(before(op), op.loc)
        if isinstance(op, gpu.WaitOp):
            if token:
                _depend(op, token)
            token = op.async_token
        elif isinstance(op, gpu.AsyncOp):
            _depend(op, token or gpu.wait_async(b))
            token = op.async_token or _add_token(op)
        elif token and (TERMINATOR in op.traits or not is_effect_free(op)):
            gpu.wait(b, [token])
            token = None


def _depend(op: gpu.AsyncOp, token: Value) -> None:
    if token not in op.async_dependencies:
        op.async_dependencies = [token, *op.async_dependencies]


def _add_token(op: gpu.AsyncOp) -> Value:
    if isinstance(op, gpu.SpMMBufferSizeOp):
        op.result_segments = i32_array([len(op.results), 1])
    return op.add_result(gpu.ASYNC_TOKEN)
