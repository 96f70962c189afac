"""Drops the buffers that nothing reads, each of which would cost an allocation and a launch.

The coordinates of a temporary whose readers follow its mask are one.
"""

from __future__ import annotations

from sparse_opt.bufferize.flow import Use, receivers
from sparse_opt.dialects import memref
from sparse_opt.ir import Op
from sparse_opt.ir.effects import is_trivially_dead
from sparse_opt.targets.gpu.origins import Origins

_LEFT_DEAD = (memref.CastOp, memref.SubViewOp, memref.DeallocOp)
_NOT_READING = (*_LEFT_DEAD, memref.StoreOp, memref.DimOp, memref.ReallocOp)


def drop_unread_buffers(module: Op) -> None:
    origins = Origins(module)
    allocated = (origin for origin in origins.all if isinstance(origin.op, memref.AllocOp))
    unread = dict.fromkeys(new for new in allocated if not any(map(_may_read, origins.uses(new))))
    if not unread:
        return
    for store in module.find_all(memref.StoreOp):
        if origins.of(store.memref) <= unread.keys():
            store.erase()
    for buffer in unread:
        users = [use.op for use in origins.uses(buffer)]
        for user in users if all(isinstance(user, _LEFT_DEAD) for user in users) else ():
            if isinstance(user, memref.DeallocOp):
                user.erase()
    for op in reversed(module.walk()[1:]):
        if not op.erased and is_trivially_dead(op):
            op.erase()


def _may_read(use: Use) -> bool:
    return not isinstance(use.op, _NOT_READING) and not receivers(use)
