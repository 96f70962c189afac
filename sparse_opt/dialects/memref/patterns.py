"""Canonicalization of the memref dialect."""

from __future__ import annotations

from sparse_opt.dialects import arith, memref
from sparse_opt.dialects.memref import layouts
from sparse_opt.dialects.shaped.reshape_patterns import reshape_patterns
from sparse_opt.dialects.shaped.reshapes import collapsed_shape
from sparse_opt.dialects.shaped.sizes import (
    Mixed,
    as_value,
    refined,
    same_entries,
    static_part,
    with_constants,
)
from sparse_opt.dialects.shaped.slices import Box
from sparse_opt.ir import DYNAMIC, MemRefType, Op, Value, after, index
from sparse_opt.ir.dominance import is_available
from sparse_opt.rewrite import REWRITTEN, NoMatch, Outcome, Rewriter, pattern, patterns_in


def _replace_with_cast(op: Op, rewriter: Rewriter, value: Value) -> Outcome:
    return rewriter.replace(op, memref.cast_if_needed(rewriter, value, op.result.type))


@pattern(memref.AllocLikeOp)
def allocation_with_constant_sizes(op: memref.AllocLikeOp, rewriter: Rewriter) -> Outcome:
    type, sizes = refined(op.result.typed(MemRefType), op.dynamic_sizes)
    if type is op.result.type:
        return NoMatch("no size is a constant")
    aligned = {"alignment": op.alignment}
    fresh = rewriter.value(op.__class__, sizes, op.symbol_operands, type=type, attributes=aligned)
    return _replace_with_cast(op, rewriter, fresh)


@pattern(memref.AllocLikeOp, memref.ReallocOp)
def allocation_never_read(op: Op, rewriter: Rewriter) -> Outcome:
    buffer = op.result
    for user in buffer.users:
        is_store = isinstance(user, memref.StoreOp) and user.value is not buffer
        if not is_store and not isinstance(user, memref.DeallocOp):
            return NoMatch("the buffer may be read")
    for user in list(buffer.users):
        rewriter.erase(user)
    return rewriter.erase(op)


@pattern(memref.AllocaScopeOp)
def inline_alloca_scope(op: memref.AllocaScopeOp, rewriter: Rewriter) -> Outcome:
    parent = op.parent_op
    ends_scope = (
        parent is not None
        and parent.name in ("func.func", "gpu.func", "gpu.launch", op.name)
        and op.next is op.block.last
        and not op.block.successors
    )
    if not ends_scope and any(
        isinstance(nested, memref.AllocaOp) or nested.effects() is None
        for nested in op.body_region.walk()
    ):
        return NoMatch("the scope may free something")
    return rewriter.replace_with_block(op, op.body_region.entry)


@pattern(memref.CopyOp)
def copy_of_nothing(op: memref.CopyOp, rewriter: Rewriter) -> Outcome:
    is_empty = any(0 in getattr(type, "shape", ()) for type in op.operand_types)
    if not is_empty and op.source is not op.target:
        return NoMatch("the copy has an effect")
    return rewriter.erase(op)


@pattern(memref.DimOp)
def dim_of_reshape(op: memref.DimOp, rewriter: Rewriter) -> Outcome:
    reshape = op.source.defined_by(memref.ReshapeOp)
    if reshape is None or not is_available(op.index, reshape):
        return NoMatch("the source is not a reshape that follows the index")
    # The shape may be overwritten later.
    rewriter.point = after(reshape)
    size = memref.load(rewriter, reshape.shape, [op.index])
    return rewriter.replace(op, arith.cast(rewriter, size, index))


def _replace_subview(op: memref.SubViewOp, rewriter: Rewriter, source: Value, box: Box) -> Outcome:
    whole = source.typed(MemRefType)
    type = layouts.subview_type(whole, box, op.kept_dims)
    if box.overrun(whole.shape) is not None or not layouts.are_cast_compatible(
        type, op.output.type
    ):
        return NoMatch("the view would be out of bounds")
    return _replace_with_cast(op, rewriter, memref.subview(rewriter, source, *box, type))


@pattern(memref.SubViewOp)
def subview_with_constants(op: memref.SubViewOp, rewriter: Rewriter) -> Outcome:
    box = op.box.with_constants()
    if box == op.box:
        return NoMatch("no offset, size or stride is a constant")
    return _replace_subview(op, rewriter, op.source, box)


@pattern(memref.SubViewOp)
def subview_of_cast(op: memref.SubViewOp, rewriter: Rewriter) -> Outcome:
    source = memref.uncast(op.source)
    if source is op.source:
        return NoMatch("the source is not a cast that forgets things")
    return _replace_subview(op, rewriter, source, op.box)


@pattern(memref.SubViewOp)
def subview_of_everything(op: memref.SubViewOp, rewriter: Rewriter) -> Outcome:
    source = op.source.typed(MemRefType)
    if op.output.typed(MemRefType).rank != source.rank or not op.box.covers(source.shape):
        return NoMatch("the view leaves something out")
    return _replace_with_cast(op, rewriter, op.source)


def _known_metadata(type: MemRefType, given: Box) -> Box:
    """`given`, with the numbers that are constants or that `type` knows."""
    layout = layouts.strides_of(type)
    claimed = ((layout.offset,), type.shape, layout.strides)
    lists: list[list[Mixed]] = [
        [entry if number == DYNAMIC else number for number, entry in zip(*pair, strict=True)]
        for pair in zip(claimed, given, strict=True)
    ]
    return Box(*lists).with_constants()


def _metadata(op: memref.ExtractStridedMetadataOp) -> Box:
    return _known_metadata(op.source.typed(MemRefType), Box([op.offset], op.sizes, op.strides))


@pattern(memref.ExtractStridedMetadataOp)
def static_metadata(op: memref.ExtractStridedMetadataOp, rewriter: Rewriter) -> Outcome:
    entries = [entry for entries in _metadata(op) for entry in entries]
    pairs = zip(op.results[1:], entries, strict=True)
    static = [(result, entry) for result, entry in pairs if result.users and entry is not result]
    for result, entry in static:
        rewriter.replace_uses(result, as_value(rewriter, entry))
    return REWRITTEN if static else NoMatch("no number that is used is static")


@pattern(memref.ReinterpretCastOp)
def reinterpret_own_metadata(op: memref.ReinterpretCastOp, rewriter: Rewriter) -> Outcome:
    parts = op.source.defined_by(memref.ExtractStridedMetadataOp)
    if parts is None:
        return NoMatch("the source is not a base buffer")
    box = _known_metadata(op.output.typed(MemRefType), op.box)
    if all(map(same_entries, box, _metadata(parts))):
        return _replace_with_cast(op, rewriter, parts.source)
    op.source = parts.source
    return rewriter.modified(op)


@pattern(memref.ReinterpretCastOp)
def reinterpret_with_constants(op: memref.ReinterpretCastOp, rewriter: Rewriter) -> Outcome:
    box = _known_metadata(op.output.typed(MemRefType), op.box)
    if box == op.box:
        return NoMatch("no offset, size or stride is a constant")
    view = memref.reinterpret_cast(rewriter, op.source, box.offsets[0], box.sizes, box.strides)
    return _replace_with_cast(op, rewriter, view)


@pattern(memref.ViewOp)
def view_with_constant_sizes(op: memref.ViewOp, rewriter: Rewriter) -> Outcome:
    type, sizes = refined(op.output.typed(MemRefType), op.sizes)
    if type is op.output.type:
        return NoMatch("no size is a constant")
    view = memref.view(rewriter, op.source, op.byte_shift, type, sizes)
    return _replace_with_cast(op, rewriter, view)


@pattern(memref.ViewOp)
def view_of_cast(op: memref.ViewOp, rewriter: Rewriter) -> Outcome:
    source = memref.uncast(op.source)
    allocation = source.defined_by(memref.AllocOp)
    if source is op.source or allocation is None or source.typed(MemRefType).layout:
        return NoMatch("the source is not a cast of an allocation")
    op.source = source
    return rewriter.modified(op)


@pattern(memref.CollapseShapeOp)
def collapse_of_cast(op: memref.CollapseShapeOp, rewriter: Rewriter) -> Outcome:
    source = memref.uncast(op.src)
    type = layouts.collapsed_type(source.typed(MemRefType), op.groups)
    if source is op.src or type is None or not layouts.are_cast_compatible(type, op.output.type):
        return NoMatch("the source is not a cast that forgets things")
    return _replace_with_cast(op, rewriter, memref.collapse_shape(rewriter, source, op.groups))


@pattern(memref.ExpandShapeOp)
def expand_of_cast(op: memref.ExpandShapeOp, rewriter: Rewriter) -> Outcome:
    source, sizes = memref.uncast(op.src), with_constants(op.output_sizes, 0)
    whole, shape = source.typed(MemRefType), static_part(sizes)
    if source is op.src or collapsed_shape(shape, op.groups) != whole.shape:
        return NoMatch("the source is not a cast that forgets what the sizes tell")
    type = layouts.expanded_type(whole, op.groups, shape)
    if type is None or not layouts.are_cast_compatible(type, op.output.type):
        return NoMatch("the layouts differ")
    return _replace_with_cast(
        op, rewriter, memref.expand_shape(rewriter, source, op.groups, sizes, type)
    )


PATTERNS = [*reshape_patterns(memref), *patterns_in(__name__)]
