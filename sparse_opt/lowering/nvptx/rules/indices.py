"""Where a thread stands. Each register comes with its range, so that LLVM narrows arithmetic."""

from __future__ import annotations

from sparse_opt.dialects import gpu, nvvm
from sparse_opt.dialects.nvvm import WARP_SIZE
from sparse_opt.ir import DenseArrayAttr, Op, Value, i32
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.function import Lowering, lowers_on_device

_LARGEST_BOUND = 2**31 - 2
_REGISTERS: dict[type[Op], tuple[str, str]] = {
    gpu.ThreadIdOp: ("tid", "block"),
    gpu.BlockDimOp: ("ntid", "block"),
    gpu.BlockIdOp: ("ctaid", "grid"),
    gpu.GridDimOp: ("nctaid", "grid"),
    gpu.ClusterIdOp: ("clusterid", ""),
    gpu.ClusterDimOp: ("nclusterid", ""),
    gpu.ClusterBlockIdOp: ("cluster.ctaid", "cluster"),
    gpu.ClusterDimBlocksOp: ("cluster.nctaid", "cluster"),
}
"""With the known size that bounds each."""
SIZES = (gpu.BlockDimOp, gpu.GridDimOp, gpu.ClusterDimOp, gpu.ClusterDimBlocksOp)


def known_sizes(op: Op, of: str) -> tuple[int, ...] | None:
    """Of the block, the grid or the cluster, if the function around `op` promises them."""
    for function in op.ancestors():
        if isinstance(sizes := function.attributes.get(f"gpu.known_{of}_size"), DenseArrayAttr):
            return tuple(sizes.values)
    return None


def _register(c: Code, name: str, least: int = 0, count: int | None = None) -> Value:
    is_bounded = count is not None and 0 < count <= _LARGEST_BOUND
    bounds = nvvm.constant_range(least, least + count) if count and is_bounded else None
    return c.value(nvvm.register(name), type=i32, attributes={"range": bounds})


def _along(c: Code, op: Op, kind: type[Op], axis: int, bound: int | None = None) -> Value:
    name, of = _REGISTERS[kind]
    if bound is None and (sizes := known_sizes(op, of)):
        bound = sizes[axis]
    return _register(c, f"{name}.{gpu.AXES[axis]}", int(kind in SIZES), bound)


def lane(c: Code) -> Value:
    """This and the next two are i32."""
    return _register(c, "laneid", 0, WARP_SIZE)


def _block_sizes(c: Code, op: Op) -> list[Value]:
    if sizes := known_sizes(op, "block"):
        return [c.number(size, i32) for size in sizes]
    return [_along(c, op, gpu.BlockDimOp, axis) for axis in range(3)]


def thread_in_block(c: Code, op: Op) -> Value:
    """In the order in which threads fill warps."""
    x, y, z = (_along(c, op, gpu.ThreadIdOp, axis) for axis in range(3))
    width, height, _ = _block_sizes(c, op)
    return c.op("add", x, c.op("mul", width, c.op("add", y, c.op("mul", height, z))))


def block_size(c: Code, op: Op) -> Value:
    width, height, depth = _block_sizes(c, op)
    return c.op("mul", c.op("mul", width, height), depth)


def warp_of(c: Code, thread: Value) -> Value:
    return c.op("udiv", thread, c.number(WARP_SIZE, i32))


def warp_count(c: Code, op: Op) -> Value:
    return warp_of(c, c.op("add", block_size(c, op), c.number(WARP_SIZE - 1, i32)))


@lowers_on_device(*_REGISTERS)
def _axis_index(c: Lowering, op: gpu.AxisIndexOp) -> Value:
    bound = op.upper_bound.value if op.upper_bound else None
    return c.resize(_along(c, op, type(op), op.axis, bound), c.index)


@lowers_on_device(gpu.GlobalIdOp)
def _global_id(c: Lowering, op: gpu.GlobalIdOp) -> Value:
    block, thread = (
        c.resize(_along(c, op, kind, op.axis), c.index) for kind in (gpu.BlockIdOp, gpu.ThreadIdOp)
    )
    size = c.resize(_block_sizes(c, op)[op.axis], c.index)
    return c.op("add", thread, c.op("mul", block, size))


@lowers_on_device(gpu.LaneIdOp)
def _lane_id(c: Lowering, op: gpu.LaneIdOp) -> Value:
    bound = min(op.upper_bound.value, WARP_SIZE) if op.upper_bound else WARP_SIZE
    return c.resize(_register(c, "laneid", 0, bound), c.index)


@lowers_on_device(gpu.SubgroupIdOp)
def _subgroup_id(c: Lowering, op: Op) -> Value:
    """Not %warpid, which may change while a thread runs."""
    return c.resize(warp_of(c, thread_in_block(c, op)), c.index)


@lowers_on_device(gpu.SubgroupSizeOp)
def _subgroup_size(c: Lowering, op: Op) -> Value:
    return c.word(WARP_SIZE)


@lowers_on_device(gpu.NumSubgroupsOp)
def _num_subgroups(c: Lowering, op: Op) -> Value:
    return c.resize(warp_count(c, op), c.index)
