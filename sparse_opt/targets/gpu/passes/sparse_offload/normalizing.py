"""Leaves fewer kinds of op for the placement to know, and refuses those that it cannot follow."""

from __future__ import annotations

from contextlib import nullcontext

from sparse_opt.bufferize.sharing import is_buffer
from sparse_opt.dialects import arith, func, memref, scf
from sparse_opt.dialects.scf.forall import ForallOp
from sparse_opt.dialects.shaped.sizes import Mixed, as_value
from sparse_opt.ir import (
    DYNAMIC,
    MemRefType,
    Op,
    TensorType,
    UnrankedTensorType,
    element_type,
    index,
)
from sparse_opt.rewrite import Rewriter
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.storage.grid import on_grid
from sparse_opt.targets.gpu.passes.sparse_offload.branches import enclose_loops
from sparse_opt.targets.gpu.passes.sparse_offload.global_buffers import pass_globals_down
from sparse_opt.targets.gpu.passes.sparse_offload.unchanged import forward_unchanged
from sparse_opt.targets.gpu.unread import drop_unread_buffers


def normalize(module: Op) -> None:
    for op in module.walk():
        _refuse_if_foreign(op)
    forward_unchanged(module)
    drop_unread_buffers(module)
    for op in module.walk():
        if isinstance(op, memref.PrefetchOp):
            op.erase()
        elif isinstance(op, ForallOp):
            _to_parallel(op)
        elif isinstance(op, memref.ReshapeOp):
            _to_reinterpret_cast(op)
        elif isinstance(op, memref.CopyOp) and not _is_one_transfer(op):
            copy_by_loop(op)
        elif isinstance(op, func.FuncOp | scf.ExecuteRegionOp) and op.regions[0].blocks[1:]:
            enclose_loops(op.regions[0])
    pass_globals_down(module)


def _refuse_if_foreign(op: Op) -> None:
    if op.dialect in ("gpu", "nvvm"):
        raise op.error("places its own work on the device; leave out target=gpu or device=cuda")
    types = [*op.operand_types, *op.result_types]
    if op.dialect in ("linalg", "affine") or any(
        isinstance(type, TensorType | UnrankedTensorType) for type in types
    ):
        raise op.error("must be lowered to scf and memref before it can move to a GPU")
    if isinstance(op, func.CallIndirectOp) and any(map(is_buffer, types)):
        raise op.error("passes a buffer, which must be known to be the host's or the GPU's")
    if any(is_buffer(type) and is_buffer(element_type(type)) for type in types):
        raise op.error("has a buffer of buffers, which cannot move to a GPU")
    if isinstance(op, memref.CopyOp | memref.ReshapeOp) and not all(
        isinstance(type, MemRefType) for type in types[op.name == "memref.reshape" :]
    ):
        raise op.error("needs ranked buffers on a GPU")


def _to_parallel(op: ForallOp) -> None:
    b = Rewriter.before(op)
    bounds = [[as_value(b, n) for n in side] for side in (op.lower_bound, op.upper_bound, op.step)]
    body = op.region.entry
    with scf.parallel(b, *bounds) as loop:
        body.terminator.erase()
        b.inline_block(body, b.point, loop.op.induction_vars)
    op.erase()


def _to_reinterpret_cast(op: memref.ReshapeOp) -> None:
    """It reads memory, though it claims to be pure."""
    b, type = Rewriter.before(op), op.output.typed(MemRefType)
    sizes: list[Mixed] = [
        arith.cast(b, memref.load(b, op.shape, [arith.index_constant(b, dim)]), index)
        if size == DYNAMIC
        else size
        for dim, size in enumerate(type.shape)
    ]
    strides: list[Mixed] = [*memref.layouts.row_major_strides(type.shape)]
    for dim in reversed(range(type.rank)):
        if strides[dim] == DYNAMIC:
            strides[dim] = arith.muli(b, as_value(b, strides[dim + 1]), as_value(b, sizes[dim + 1]))
    b.replace(op, memref.reinterpret_cast(b, op.source, 0, sizes, strides, type))


def is_contiguous(type: MemRefType) -> bool:
    layout = memref.layouts.strided_layout(type)
    if type.layout is None or layout is None:
        return type.layout is None
    dense = memref.layouts.row_major_strides(type.shape)
    return all(
        size == 1 or stride == wanted != DYNAMIC
        for size, stride, wanted in zip(type.shape, layout.strides, dense, strict=True)
    )


def _is_one_transfer(copy: memref.CopyOp) -> bool:
    if any(isinstance(op, scf.ParallelOp) or is_kernel_loop(op) for op in copy.ancestors()):
        return False
    return all(is_contiguous(buffer.typed(MemRefType)) for buffer in copy.operands)


def copy_by_loop(op: memref.CopyOp) -> None:
    b, rank = Rewriter.before(op), op.source.typed(MemRefType).rank
    sizes = [b.folded(memref.dim(b, op.source, dim)) for dim in range(rank)]
    with on_grid(b, *sizes) if rank else nullcontext() as loop:
        point = loop.op.induction_vars if loop else []
        memref.store(b, memref.load(b, op.source, point), op.target, point)
    op.erase()
