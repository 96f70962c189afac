"""Drops the buffers that nothing reads, each of which would cost an allocation and a launch.

The destination of a kernel that makes its result anew is one, and so are the coordinates of a
temporary whose readers follow its mask.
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


def drop_unread_buffers(module: Op) -> None:
    origins = Origins(module)
    allocated = (origin for origin in origins.all if isinstance(origin.op, memref.AllocOp))
    uses = {buffer: [*origins.uses(buffer)] for buffer in allocated}
    unread = {buffer for buffer in uses if not any(map(_may_read, uses[buffer]))}
    if not unread:
        return
    for op in module.walk():
        if isinstance(op, memref.StoreOp | memref.CopyOp) and origins.of(op.operands[1]) <= unread:
            op.erase()
    _drop_dead_ops(module)
    for buffer in uses:
        if buffer in unread and buffer.op and not buffer.op.erased:
            _drop_if_unmeasured(origins, buffer.op)
    _drop_dead_ops(module)


def _may_read(use: Use) -> bool:
    is_target = isinstance(use.op, memref.CopyOp) and use.position == 1
    return not (is_target or isinstance(use.op, _NOT_READING) or receivers(use))


def _drop_if_unmeasured(origins: Origins, allocation: Op) -> None:
    """Leaves it and its views for dead, unless its size matters or it mixes with other buffers."""
    uses = [*origins.uses(allocation.result)]
    is_measured = any(isinstance(use.op, memref.DimOp) for use in uses)
    is_alone = all(origins.of(use.value) == {allocation.result} for use in uses)
    for op, _ in uses if is_alone and not is_measured else ():
        if isinstance(op, memref.DeallocOp):
            op.erase()
        elif isinstance(op, memref.ReallocOp) and op.result.type is op.operands[0].type:
            op.result.replace_uses(op.operands[0])
            op.erase()


def _drop_dead_ops(module: Op) -> None:
    for op in reversed(module.walk()[1:]):
        if not op.erased and is_trivially_dead(op):
            op.erase()
