"""Drops the stores to buffers that nothing reads, each of which would cost a launch.

The destination of a kernel that makes its result anew is such a buffer.
"""

from __future__ import annotations

from sparse_opt.bufferize.flow import Use, receivers
from sparse_opt.dialects import memref
from sparse_opt.ir import Op
from sparse_opt.ir.effects import is_trivially_dead
from sparse_opt.targets.gpu.origins import Origins

_NOT_READING = (
    *(memref.StoreOp, memref.DimOp, memref.DeallocOp),
    *(memref.CastOp, memref.SubViewOp, memref.ReallocOp),
)


def drop_unread_stores(module: Op) -> None:
    origins = Origins(module)
    allocated = (origin for origin in origins.all if isinstance(origin.op, memref.AllocOp))
    unread = {buffer for buffer in allocated if not any(map(_may_read, origins.uses(buffer)))}
    stores = [op for op in module.find_all(memref.StoreOp) if origins.of(op.memref) <= unread]
    holders = dict.fromkeys(holder for store in stores for holder in store.ancestors())
    for store in stores:
        store.erase()
    for holder in holders:
        if not holder.erased and is_trivially_dead(holder):
            holder.erase()


def _may_read(use: Use) -> bool:
    return not isinstance(use.op, _NOT_READING) and not receivers(use)
