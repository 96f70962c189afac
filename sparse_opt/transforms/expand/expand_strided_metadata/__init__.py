"""The expand-strided-metadata pass."""

from __future__ import annotations

from sparse_opt.dialects import memref
from sparse_opt.dialects.shaped.sizes import as_value, mix
from sparse_opt.ir import MemRefType, Op, Value
from sparse_opt.passes import Pass
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.transforms.expand.expand_strided_metadata.views import (
    Metadata,
    View,
    known_metadata,
    metadata_of_view,
    product,
)

_Query = memref.ExtractStridedMetadataOp
_KEEPING_THE_POINTER = (
    View
    | memref.ReinterpretCastOp
    | memref.CastOp
    | memref.ReshapeOp
    | memref.MemorySpaceCastOp
    | memref.AssumeAlignmentOp
    | _Query
)


class ExpandStridedMetadata(Pass, title="ExpandStridedMetadataPass"):
    """Turn subviews and reshapes into memref.reinterpret_cast, with offsets and strides in full."""

    def run(self, op: Op) -> None:
        patterns = [_use_constants, _reinterpret, _ask_producer, _pointer_of_view]
        apply_patterns(op, patterns)


@pattern(memref.SubViewOp, memref.ExpandShapeOp, memref.CollapseShapeOp)
def _reinterpret(op: View, b: Rewriter) -> Outcome:
    return b.replace(op, memref.reinterpret_cast(b, *metadata_of_view(b, op), op.output.type))


@pattern(_Query)
def _use_constants(op: _Query, b: Rewriter) -> Outcome:
    outcome: Outcome = NoMatch("no result in use is known from the type")
    for result, number in zip(op.results[1:], known_metadata(op).numbers, strict=True):
        if result.users and isinstance(number, int):
            # Unheard of by the driver, which would revisit the users in another order.
            result.replace_uses(as_value(b, number))
            outcome = b.modified(op)
    return outcome


@pattern(_Query)
def _ask_producer(op: _Query, b: Rewriter) -> Outcome:
    producer, base_type = op.source.op, op.base_buffer.type
    if isinstance(producer, View):
        found = metadata_of_view(b, producer)
    elif isinstance(producer, memref.AllocLikeOp | memref.GetGlobalOp):
        if op.source.typed(MemRefType).layout:
            return NoMatch("the buffer has a layout")
        found = _of_whole_buffer(b, op)
    elif isinstance(producer, _Query):
        found = Metadata(op.source, 0, (), ())
    elif not isinstance(producer, _KEEPING_THE_POINTER) or not _has_strides(producer.operands[0]):
        return NoMatch("the source is not a view of a strided memref")
    elif isinstance(producer, memref.CastOp):
        op.source = producer.source
        return b.modified(op)
    elif isinstance(producer, memref.ReinterpretCastOp):
        (offset,), sizes, strides = producer.box
        found = Metadata(
            memref.extract_strided_metadata(b, producer.source).base_buffer, offset, sizes, strides
        )
    elif isinstance(producer, memref.AssumeAlignmentOp | memref.MemorySpaceCastOp):
        base, *numbers = memref.extract_strided_metadata(b, producer.operands[0]).results
        if base.type is not base_type:
            base = b.value(memref.MemorySpaceCastOp, base, type=base_type)
        return b.replace(op, [base, *numbers])
    else:
        return NoMatch("the view does not tell its layout")
    return b.replace(op, [found.base, *(as_value(b, number) for number in found.numbers)])


def _has_strides(value: Value) -> bool:
    return memref.STRIDED.accepts(value.type)


def _of_whole_buffer(b: Rewriter, op: _Query) -> Metadata:
    buffer, base_type = op.source, op.base_buffer.type
    assert buffer.op is not None
    sizes = mix(buffer.typed(MemRefType).shape, buffer.op.operands)
    strides = [product(b, sizes[dim + 1 :]) for dim in reversed(range(len(sizes)))]
    if buffer.type is not base_type:
        buffer = memref.reinterpret_cast(b, buffer, 0, (), (), base_type)
    return Metadata(buffer, 0, sizes, strides[::-1])


@pattern(memref.ExtractAlignedPointerAsIndexOp)
def _pointer_of_view(op: memref.ExtractAlignedPointerAsIndexOp, b: Rewriter) -> Outcome:
    view = op.source.op
    if not isinstance(view, _KEEPING_THE_POINTER):
        return NoMatch("the source is not a view with the pointer of another")
    op.source = view.operands[0]
    return b.modified(op)
