"""Keeps one of two launches that fill new buffers alike, as with the shares of one matrix."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import cf, memref, scf
from sparse_opt.ir import Block, Op, Value, index
from sparse_opt.rewrite.equivalence import op_shape, same_regions
from sparse_opt.targets.gpu.passes.sparse_fuse_launches.hazards import (
    Hazards,
    Touch,
    is_transparent,
)


class _Table(NamedTuple):
    buffer: Value
    launch: Op
    release: Op
    sources: list[Value]
    """The buffers that the launch reads."""


def share_tables(block: Block, hazards: Hazards) -> None:
    tables: list[_Table] = []
    for op in [*block]:
        if op.erased or isinstance(op, cf.AssertOp):
            continue
        if not is_transparent(op):
            tables = []
            continue
        touches = hazards.touches(op)
        tables = [t for t in tables if not any(hazards.may_change(touches, s) for s in t.sources)]
        if new := _as_table(op, touches):
            old = next((table for table in tables if _are_alike(table, new)), None)
            if old:
                tables.remove(old)
            tables.append(_replace(new, old) if old else new)


def _as_table(launch: Op, touches: list[Touch]) -> _Table | None:
    """If it is all that ever writes a buffer of indices, and writes no other."""
    if not isinstance(launch, scf.ParallelOp) or launch.results:
        return None
    match [touch for touch in touches if touch.writes]:
        case [(memref.StoreOp() as store, buffer, _)]:
            sources = [touch.buffer for touch in touches if not touch.writes]
            others = [
                u for u in buffer.users if u is not store and not isinstance(u, memref.LoadOp)
            ]
            is_local = buffer.defined_by(memref.AllocOp) and buffer.block is launch.block
            is_plain = is_local and store.value.type is index and buffer not in sources
            if is_plain and len(others) == 1 and isinstance(others[0], memref.DeallocOp):
                is_freed_here = others[0].block is launch.block
                return _Table(buffer, launch, others[0], sources) if is_freed_here else None
    return None


def _are_alike(old: _Table, new: _Table) -> bool:
    def head(op: Op | None) -> object:
        return op and (op_shape(op), op.operands)

    return (
        head(old.buffer.op) == head(new.buffer.op)
        and head(old.launch) == head(new.launch)
        and same_regions(old.launch, new.launch, {old.buffer: new.buffer})
    )


def _replace(new: _Table, old: _Table) -> _Table:
    """The later release serves both."""
    earlier, later = old.release, new.release
    if later.is_before(earlier):
        earlier, later = later, earlier
    earlier.erase()
    new.launch.erase()
    new.buffer.replace_uses(old.buffer)
    return old._replace(release=later)
