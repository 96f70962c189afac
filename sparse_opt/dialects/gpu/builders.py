"""Builds gpu ops. In a `with`, the builder stands inside the body of a launch.

    with gpu.launch(b, [blocks], [threads]) as launch:
        memref.store(b, zero, y, [launch.thread_ids[0]])

Ops of the host take `after`, the tokens to wait for. With it, even empty, the op is asynchronous
and has an `async_token`; without it the host waits for the op.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

from sparse_opt.dialects import arith
from sparse_opt.dialects.gpu import collectives, indices, kernels, launches, memory
from sparse_opt.dialects.gpu.asynchronous import ASYNC_TOKEN, AsyncOp, WaitOp
from sparse_opt.dialects.gpu.attributes import Dimension
from sparse_opt.dialects.gpu.binaries import BinaryOp, ObjectAttr, TargetAttr
from sparse_opt.dialects.gpu.sparse_library import SpMMBufferSizeOp
from sparse_opt.ir import (
    UNIT,
    ArrayAttr,
    Attributes,
    Block,
    Builder,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    Region,
    StringAttr,
    SymbolRefAttr,
    Type,
    TypeAttr,
    Value,
    end_of,
    i1,
    i32,
    i32_array,
    index,
    index_attr,
)
from sparse_opt.ir.core import OperandGroup

AsyncOpT = TypeVar("AsyncOpT", bound=AsyncOp)
After: TypeAlias = Sequence[Value] | None

# Device code and its launches


def module(b: Builder, name: str, targets: Sequence[TargetAttr] = ()) -> kernels.ModuleOp:
    """The module around it needs the attribute `CONTAINER_MODULE` once a kernel is launched."""
    listed = ArrayAttr(tuple(targets)) if targets else None
    attributes = {"sym_name": StringAttr(name), "targets": listed}
    return b.create(kernels.ModuleOp, attributes=attributes, regions=[Region(Block())])


def binary(b: Builder, name: str, objects: Sequence[ObjectAttr]) -> BinaryOp:
    attributes = {"sym_name": StringAttr(name), "objects": ArrayAttr(tuple(objects))}
    return b.create(BinaryOp, attributes=attributes)


def function(
    b: Builder,
    name: str,
    inputs: Sequence[Type],
    results: Sequence[Type] = (),
    *,
    kernel: bool = True,
    workgroup: Sequence[Type] = (),
    private: Sequence[Type] = (),
) -> kernels.FuncOp:
    """A function with an empty entry block."""
    attributes = {
        "sym_name": StringAttr(name),
        "function_type": TypeAttr(FunctionType(tuple(inputs), tuple(results))),
        "workgroup_attributions": IntegerAttr(len(workgroup)),
        kernels.KERNEL: UNIT if kernel else None,
    }
    body = Region(Block([*inputs, *workgroup, *private], b.loc))
    return b.create(kernels.FuncOp, attributes=attributes, regions=[body])


def return_(b: Builder, values: Sequence[Value] = ()) -> kernels.ReturnOp:
    return b.create(kernels.ReturnOp, values)


def _launch_sizes(b: Builder, *extents: Sequence[Value]) -> list[Value | None]:
    """Three for each of the grid, a block and a cluster. Axes that are left out have the size 1."""
    is_short = any(0 < len(extent) < 3 for extent in extents)
    type = extents[0][0].type
    assert isinstance(type, IndexType | IntegerType)
    one = arith.constant(b, IntegerAttr(1, type)) if is_short else None
    return [size for sizes in extents for size in [*sizes, *[one if sizes else None] * 3][:3]]


@contextmanager
def launch(
    b: Builder,
    grid: Sequence[Value],
    block: Sequence[Value],
    *,
    cluster: Sequence[Value] = (),
    shared_bytes: Value | None = None,
    workgroup: Sequence[Type] = (),
    private: Sequence[Type] = (),
    after: After = None,
) -> Iterator[launches.LaunchOp]:
    """`grid` and `block` have one to three sizes. The body gets its terminator at the end."""
    body = Block([*[index] * (18 if cluster else 12), *workgroup, *private], b.loc)
    op = b.create(
        launches.LaunchOp,
        after,
        *_launch_sizes(b, grid, block, cluster),
        shared_bytes,
        results=_token(after),
        attributes={"workgroup_attributions": IntegerAttr(len(workgroup))},
        regions=[Region(body)],
    )
    with b.at(end_of(body)):
        yield op
        if not body.is_terminated:
            b.point = end_of(body)
            b.create(launches.TerminatorOp)


def launch_func(
    b: Builder,
    kernel: kernels.FuncOp | SymbolRefAttr,
    grid: Sequence[Value],
    block: Sequence[Value],
    arguments: Sequence[Value] = (),
    *,
    cluster: Sequence[Value] = (),
    shared_bytes: Value | None = None,
    after: After = None,
) -> launches.LaunchFuncOp:
    symbol = kernel if isinstance(kernel, SymbolRefAttr) else kernel.nested_symbol
    operands = *_launch_sizes(b, grid, block, cluster), shared_bytes, arguments
    return enqueue(b, launches.LaunchFuncOp, *operands, attributes={"kernel": symbol}, after=after)


# Ops of the host


def _token(after: After) -> list[Type]:
    return [] if after is None else [ASYNC_TOKEN]


def enqueue(
    b: Builder,
    kind: type[AsyncOpT],
    *operands: OperandGroup,
    results: Sequence[Type] | None = None,
    attributes: Attributes | None = None,
    after: After = None,
) -> AsyncOpT:
    """Any async op, such as those of the sparse library, from its fields after the dependencies.

    `results` leaves out the token, and is needed only where the op does not fix their types.
    """
    if results is None:
        fixed = [field.constraint.only for field in kind.declared.results if field.arity == "one"]
        results = [index] if kind is SpMMBufferSizeOp else [type for type in fixed if type]
    if kind is SpMMBufferSizeOp:
        segments = i32_array([len(results), len(_token(after))])
        attributes = {**(attributes or {}), "resultSegmentSizes": segments}
    return b.create(
        kind, after, *operands, results=[*results, *_token(after)], attributes=attributes
    )


def wait(b: Builder, tokens: Sequence[Value] = ()) -> WaitOp:
    """Holds the host until the tokens are done."""
    return b.create(WaitOp, tokens)


def wait_async(b: Builder, tokens: Sequence[Value] = ()) -> Value:
    """A token that is done when all of these are."""
    return b.value(WaitOp, tokens, type=ASYNC_TOKEN)


def alloc(
    b: Builder,
    type: MemRefType,
    sizes: Sequence[Value] = (),
    *,
    host_shared: bool = False,
    after: After = None,
) -> memory.AllocOp:
    attributes = {"hostShared": UNIT if host_shared else None}
    return enqueue(b, memory.AllocOp, sizes, results=[type], attributes=attributes, after=after)


def dealloc(b: Builder, buffer: Value, *, after: After = None) -> memory.DeallocOp:
    return enqueue(b, memory.DeallocOp, buffer, after=after)


def memcpy(b: Builder, dst: Value, src: Value, *, after: After = None) -> memory.MemcpyOp:
    return enqueue(b, memory.MemcpyOp, dst, src, after=after)


def memset(b: Builder, dst: Value, value: Value, *, after: After = None) -> memory.MemsetOp:
    return enqueue(b, memory.MemsetOp, dst, value, after=after)


def host_register(b: Builder, unranked: Value) -> memory.HostRegisterOp:
    return b.create(memory.HostRegisterOp, unranked)


def host_unregister(b: Builder, unranked: Value) -> memory.HostUnregisterOp:
    return b.create(memory.HostUnregisterOp, unranked)


# Ops of the device


def axis_index(
    b: Builder, kind: type[indices.AxisIndexOp], axis: str = "x", upper_bound: int | None = None
) -> Value:
    bound = None if upper_bound is None else index_attr(upper_bound)
    return b.value(
        kind, type=index, attributes={"dimension": Dimension(axis), "upper_bound": bound}
    )


def thread_id(b: Builder, axis: str = "x") -> Value:
    return axis_index(b, indices.ThreadIdOp, axis)


def block_id(b: Builder, axis: str = "x") -> Value:
    return axis_index(b, indices.BlockIdOp, axis)


def block_dim(b: Builder, axis: str = "x") -> Value:
    return axis_index(b, indices.BlockDimOp, axis)


def grid_dim(b: Builder, axis: str = "x") -> Value:
    return axis_index(b, indices.GridDimOp, axis)


def global_id(b: Builder, axis: str = "x") -> Value:
    return axis_index(b, indices.GlobalIdOp, axis)


def lane_id(b: Builder) -> Value:
    return b.value(indices.LaneIdOp, type=index)


def barrier(b: Builder) -> collectives.BarrierOp:
    return b.create(collectives.BarrierOp)


def shuffle(
    b: Builder, mode: str, value: Value, offset: Value, width: Value
) -> collectives.ShuffleOp:
    """`offset` and `width` are i32. The op's results are `shuffled` and `valid`."""
    attributes = {"mode": collectives.ShuffleMode(mode)}
    return b.create(
        collectives.ShuffleOp, value, offset, width, results=[value.type, i1], attributes=attributes
    )


def all_reduce(b: Builder, operation: str, value: Value, *, uniform: bool = False) -> Value:
    attributes = {
        "op": collectives.ReduceOperation(operation),
        "uniform": UNIT if uniform else None,
    }
    return b.value(collectives.AllReduceOp, value, type=value.type, attributes=attributes)


def subgroup_reduce(
    b: Builder,
    operation: str,
    value: Value,
    *,
    uniform: bool = False,
    cluster_size: int | None = None,
    cluster_stride: int = 1,
) -> Value:
    attributes = {
        "op": collectives.ReduceOperation(operation),
        "uniform": UNIT if uniform else None,
        "cluster_size": None if cluster_size is None else IntegerAttr(cluster_size, i32),
        "cluster_stride": IntegerAttr(cluster_stride, i32),
    }
    return b.value(collectives.SubgroupReduceOp, value, type=value.type, attributes=attributes)


def dynamic_shared_memory(b: Builder) -> Value:
    return b.value(memory.DynamicSharedMemoryOp, type=memory.DYNAMIC_SHARED_MEMORY)


def printf(b: Builder, format: str, arguments: Sequence[Value] = ()) -> kernels.PrintfOp:
    return b.create(kernels.PrintfOp, arguments, attributes={"format": StringAttr(format)})
