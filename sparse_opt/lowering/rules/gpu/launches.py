"""A launch stays a gpu.launch_func, on llvm types. `runtime_launches` makes calls of that."""

from __future__ import annotations

from sparse_opt.dialects import gpu
from sparse_opt.ir import MemRefType, UnrankedMemRefType, Value
from sparse_opt.lowering.abi import to_arguments
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.rules.gpu.streams import has_one_stream, lower_queued
from sparse_opt.lowering.types import ConflictError, Convention, size_of


def _arguments(c: Lowering, op: gpu.LaunchFuncOp) -> list[Value]:
    options = c.program.options
    convention = Convention(options.index_type, options.bare_kernel_pointers)
    arguments = []
    for value in op.kernel_operands:
        if isinstance(value.type, UnrankedMemRefType):
            raise ConflictError(f"cannot pass {value.type}: its shape is in the host's memory")
        convention.value_type(value.type)  # Refuses what has no bare pointer.
        arguments += to_arguments(c, convention, [value.type], [c.lowered[value]])
        if options.kernel_sizes and isinstance(value.type, MemRefType):
            memref = c.memref(value)
            arguments.append(c.word(c.product([*memref.sizes, size_of(memref.element)])))
    return arguments


def _launch_on(c: Lowering, op: gpu.LaunchFuncOp, stream: Value | None) -> None:
    cluster = [*c.all(op.cluster_size), None, None, None][:3]
    shared = op.dynamic_shared_memory_size and c[op.dynamic_shared_memory_size]
    sizes = *c.all(op.grid_size), *c.all(op.block_size), *cluster, shared
    attributes = {"kernel": op.kernel}
    c.create(gpu.LaunchFuncOp, [], *sizes, _arguments(c, op), stream, attributes=attributes)


@lowers(gpu.LaunchFuncOp)
def _launch(c: Lowering, op: gpu.LaunchFuncOp) -> list[Lowered] | None:
    """Without a stream, it is synchronous."""
    if op.async_object is None and (op.async_token or op.async_dependencies or has_one_stream(c)):
        return lower_queued(_launch_on, c, op)
    _launch_on(c, op, op.async_object and c[op.async_object])
    return None
