"""Canonicalization of `bufferization.clone` and `bufferization.dealloc`."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref
from sparse_opt.dialects.bufferization import CloneOp, DeallocOp
from sparse_opt.ir import Op, Value, i1
from sparse_opt.ir.effects import READ, all_effects
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

_WHOLE_VIEWS = (memref.CastOp, memref.ReshapeOp, memref.CollapseShapeOp, memref.ExpandShapeOp)


def _dealloc_after(buffer: Value, op: Op) -> Op | None:
    """The only op that frees `buffer`, if it follows `op` in its block."""
    found = [user for user in buffer.users if isinstance(user, memref.DeallocOp)]
    return (
        found[0]
        if len(found) == 1 and found[0].block is op.block and op.is_before(found[0])
        else None
    )


def _at_most_reads(first: Op, last: Op) -> bool:
    """Whether the ops between these two leave memory as it is."""
    between = first.next
    while between is not None and between is not last:
        effects = all_effects(between)
        if effects is None or any(effect.kind is not READ for effect in effects):
            return False
        between = between.next
    return True


@pattern(CloneOp)
def clone_then_dealloc(op: CloneOp, rewriter: Rewriter) -> Outcome:
    """If either buffer is freed before anything is written, the input can serve for both."""
    owner = op.input
    while isinstance(owner.op, _WHOLE_VIEWS):
        owner = owner.op.operands[0]
    frees = [free for buffer in (owner, op.output) if (free := _dealloc_after(buffer, op))]
    if len(frees) != 1 or not _at_most_reads(op, frees[0]):
        return NoMatch("not just one of the two is freed, before anything is written")
    if not memref.keeps_layout(op.input.type, op.output.type):
        return NoMatch("the clone may lay the elements out otherwise")
    rewriter.replace(op, memref.cast_if_needed(rewriter, op.input, op.output.type))
    return rewriter.erase(frees[0])


def free_only(op: DeallocOp, rewriter: Rewriter, kept: Sequence[tuple[Value, Value]]) -> Outcome:
    if list(kept) == op.entries:
        return NoMatch("the list of buffers is as simple as this pattern makes it")
    op.memrefs = [buffer for buffer, _ in kept]
    op.conditions = [condition for _, condition in kept]
    return rewriter.modified(op)


@pattern(DeallocOp)
def dealloc_each_once(op: DeallocOp, rewriter: Rewriter) -> Outcome:
    conditions: dict[Value, Value] = {}
    for buffer, condition in op.entries:
        if (earlier := conditions.setdefault(buffer, condition)) is not condition:
            conditions[buffer] = arith.ori(rewriter, earlier, condition)
    return free_only(op, rewriter, list(conditions.items()))


@pattern(DeallocOp)
def retain_each_once(op: DeallocOp, rewriter: Rewriter) -> Outcome:
    distinct = list(dict.fromkeys(op.retained))
    if len(distinct) == len(op.retained):
        return NoMatch("no retained buffer repeats")
    results = [i1] * len(distinct)
    new = rewriter.create(DeallocOp, op.memrefs, op.conditions, distinct, results=results)
    return rewriter.replace(op, [new.results[distinct.index(kept)] for kept in op.retained])


@pattern(DeallocOp)
def dealloc_of_nothing(op: DeallocOp, rewriter: Rewriter) -> Outcome:
    if op.memrefs:
        return NoMatch("there is something to free")
    return rewriter.replace(op, [arith.zero(rewriter, i1)] * len(op.results))


@pattern(DeallocOp)
def dealloc_of_fewer(op: DeallocOp, rewriter: Rewriter) -> Outcome:
    live = [pair for pair in op.entries if pair[1].constant_int != 0]
    return free_only(op, rewriter, live)


def _allocation_or(buffer: Value) -> Value:
    parts = buffer.defined_by(memref.ExtractStridedMetadataOp)
    is_fresh = parts and isinstance(parts.source.op, memref.AllocLikeOp | CloneOp)
    return parts.source if parts and is_fresh else buffer


@pattern(DeallocOp)
def dealloc_of_base_buffer(op: DeallocOp, rewriter: Rewriter) -> Outcome:
    """An allocation is its own base buffer."""
    pairs = [(_allocation_or(buffer), condition) for buffer, condition in op.entries]
    return free_only(op, rewriter, pairs)


@pattern(DeallocOp)
def dealloc_of_unused(op: DeallocOp, rewriter: Rewriter) -> Outcome:
    unused = [b for b in op.memrefs if b.defined_by(memref.AllocOp) and b.has_one_use]
    outcome = free_only(op, rewriter, [p for p in op.entries if p[0] not in unused])
    for allocation in filter(None, (buffer.op for buffer in unused)):
        rewriter.erase(allocation)
    return outcome


PATTERNS = patterns_in(__name__)
