"""Canonicalization of gpu ops."""

from __future__ import annotations

from sparse_opt.dialects import arith, gpu, memref
from sparse_opt.ir import DYNAMIC, MemRefType, Op, Value, index_attr, start_of
from sparse_opt.ir.effects import ALLOCATE, FREE, Effect, EffectKind
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(gpu.LaunchOp)
def id_on_axis_of_one(op: gpu.LaunchOp, rewriter: Rewriter) -> Outcome:
    axes = zip(op.block_ids + op.thread_ids, op.grid_size + op.block_size, strict=True)
    ids = [id for id, size in axes if size.constant_int == 1 and id.users]
    if not ids:
        return NoMatch("no id is used on an axis of size 1")
    rewriter.point = start_of(op.body.entry)
    zero = arith.constant(rewriter, index_attr(0))
    for id in ids:
        rewriter.replace_uses(id, zero)
    return rewriter.modified(op)


@pattern(gpu.BarrierOp)
def repeated_barrier(op: gpu.BarrierOp, rewriter: Rewriter) -> Outcome:
    if not isinstance(op.next, gpu.BarrierOp):
        return NoMatch("no barrier follows")
    return rewriter.erase(op)


@pattern(gpu.WaitOp)
def wait_for_no_work(op: gpu.WaitOp, rewriter: Rewriter) -> Outcome:
    pending = [t for t in op.operands if not (isinstance(t.op, gpu.WaitOp) and not t.op.operands)]
    if pending == op.operands:
        return NoMatch("each token may stand for some work")
    op.async_dependencies = pending
    return rewriter.modified(op)


@pattern(gpu.WaitOp)
def needless_wait(op: gpu.WaitOp, rewriter: Rewriter) -> Outcome:
    token = op.async_token
    if token and len(op.operands) == 1:
        return rewriter.replace(op, op.async_dependencies)
    if token.users if token else op.operands:
        return NoMatch("something is waited for")
    if not token and any(gpu.ON_DEVICE in outer.attributes for outer in op.ancestors()):
        return NoMatch("it waits for the caller's stream")
    return rewriter.erase(op)


def _does_only(op: Op | None, kind: EffectKind, buffer: Value) -> bool:
    effects = op.effects() if op else None
    return {e for e in effects or () if e.value is buffer} == {Effect(kind, buffer)}


@pattern(gpu.MemcpyOp)
def copy_never_read(op: gpu.MemcpyOp, rewriter: Rewriter) -> Outcome:
    others = [user for user in op.dst.users if user is not op]
    if not _does_only(op.dst.op, ALLOCATE, op.dst):
        return NoMatch("the target is not a new buffer")
    if not all(_does_only(user, FREE, op.dst) for user in others):
        return NoMatch("the target may be read")
    if any(isinstance(user, memref.ReallocOp) for user in others):
        return NoMatch("the target lives on in another buffer")
    if len(op.async_dependencies) != len(op.results):
        return NoMatch("no one token can stand for the copy's")
    return rewriter.replace(op, op.async_dependencies)


@pattern(memref.DimOp)
def dim_of_device_buffer(op: memref.DimOp, rewriter: Rewriter) -> Outcome:
    alloc, position = op.source.defined_by(gpu.AllocOp), op.index.constant_int
    if alloc is None or position is None or position < 0:
        return NoMatch("it is not a known dimension of a gpu.alloc")
    shape = alloc.memref.typed(MemRefType).shape
    if shape[position : position + 1] != (DYNAMIC,):
        return NoMatch("the size is not dynamic")
    return rewriter.replace(op, alloc.dynamic_sizes[shape[:position].count(DYNAMIC)])


PATTERNS = patterns_in(__name__)
