"""The memory that a kernel has of its own: each thread's, each block's, and globals."""

from __future__ import annotations

from sparse_opt.dialects import gpu, memref
from sparse_opt.ir import IntegerAttr, MemRefType, Op, i8, i32
from sparse_opt.lowering.descriptors import Descriptor
from sparse_opt.lowering.function import Lowering, lowers_on_device
from sparse_opt.lowering.nvptx import spaces
from sparse_opt.lowering.nvptx.rules.shuffles import intrinsic
from sparse_opt.lowering.rules.memref.allocation import contiguous, extent_of, on_stack
from sparse_opt.lowering.types import ConflictError


@lowers_on_device(memref.AllocaOp)
def _alloca(c: Lowering, op: memref.AllocaOp) -> Descriptor:
    type = op.memref.typed(MemRefType)
    if op.dynamic_sizes:
        raise ConflictError(
            "needs a static shape on a GPU; use gpu.dynamic_shared_memory, or pass a buffer"
        )
    alignment = op.alignment.value if op.alignment else 0
    if spaces.space_of(type) == spaces.SHARED:
        count = extent_of(c, type, type.shape)
        assert isinstance(count, int)
        place = spaces.shared_array(c, "shared", c.llvm_type(type.element), count, alignment)
        return contiguous(c, type, place, place, type.shape)
    if type.element is i8:
        op.alignment = IntegerAttr(max(alignment, spaces.ALIGNMENT))
    return on_stack(c, op)


@lowers_on_device(memref.GetGlobalOp)
def _get_global(c: Lowering, op: memref.GetGlobalOp) -> Descriptor:
    type = op.memref.typed(MemRefType)
    place = spaces.generic_address(c, op.symbol, spaces.global_space(type))
    return contiguous(c, type, place, place, type.shape)


@lowers_on_device(gpu.DynamicSharedMemoryOp)
def _dynamic_shared_memory(c: Lowering, op: gpu.DynamicSharedMemoryOp) -> Descriptor:
    place = spaces.shared_array(c, "dynamic_shared", i8, None)
    size = c.resize(intrinsic(c, "read.ptx.sreg.dynamic_smem_size", i32), c.index, "zext")
    return contiguous(c, op.memref.typed(MemRefType), place, place, [size])


@lowers_on_device(memref.PrefetchOp)
def _prefetch(c: Lowering, op: Op) -> None:
    """A hint for a CPU's caches. Other warps run while one waits."""


@lowers_on_device(memref.AllocOp, memref.ReallocOp, memref.DeallocOp)
def _heap(c: Lowering, op: Op) -> None:
    raise ConflictError(
        "cannot run on a GPU, where kernels have no heap; "
        "use memref.alloca, or gpu.alloc before the launch"
    )
