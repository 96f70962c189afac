"""Patterns for `tensor.pad`."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import tensor
from sparse_opt.dialects.shaped.sizes import Mixed, known, static_part, with_constants
from sparse_opt.dialects.tensor.casts import keeps_encoding
from sparse_opt.dialects.tensor.patterns.sizes import replace_with_cast
from sparse_opt.dialects.tensor.slices import padded_shape
from sparse_opt.ir import DYNAMIC, AffineDim, AffineMap, TensorType, Type, Value
from sparse_opt.ir.types import compatible_shapes
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


def _repad(
    op: tensor.PadOp,
    rewriter: Rewriter,
    source: Value,
    low: Sequence[Mixed],
    high: Sequence[Mixed],
    type: Type,
) -> Value:
    """A pad that takes over the body of `op`."""
    return tensor.pad(rewriter, source, low, high, op.region.take(), type, nofold=op.nofold)


def _best_type(op: tensor.PadOp, source: Value, low: list[Mixed], high: list[Mixed]) -> Type:
    """The type of `op`, with the sizes that follow from these operands."""
    type = op.output.typed(TensorType)
    shape = padded_shape(source.typed(TensorType).shape, static_part(low), static_part(high))
    pairs = zip(shape, type.shape, strict=True)
    return type.replace(shape=tuple(old if new == DYNAMIC else new for new, old in pairs))


@pattern(tensor.PadOp)
def pad_with_nothing(op: tensor.PadOp, rewriter: Rewriter) -> Outcome:
    if op.nofold or any(known(amount) != 0 for amount in op.mixed_low + op.mixed_high):
        return NoMatch("there is padding")
    if not keeps_encoding(op.source, op.output):
        return NoMatch("the encoding changes")
    return replace_with_cast(op, rewriter, op.source)


@pattern(tensor.PadOp)
def pad_of_cast(op: tensor.PadOp, rewriter: Rewriter) -> Outcome:
    source, low, high = tensor.uncast(op.source), op.mixed_low, op.mixed_high
    type = _best_type(op, source, low, high)
    if source is op.source or not _agrees(type, op):
        return NoMatch("the source is not a cast that forgets sizes")
    return replace_with_cast(op, rewriter, _repad(op, rewriter, source, low, high, type))


def _agrees(type: Type, op: tensor.PadOp) -> bool:
    assert isinstance(type, TensorType)
    return compatible_shapes(type.shape, op.output.typed(TensorType).shape)


@pattern(tensor.PadOp)
def pad_into_cast(op: tensor.PadOp, rewriter: Rewriter) -> Outcome:
    cast = next(iter(op.output.users)) if op.output.has_one_use else None
    if not isinstance(cast, tensor.CastOp) or not tensor.preserves_static_information(
        op.output.type, cast.dest.type
    ):
        return NoMatch("the only user is not a cast that adds sizes")
    padded = _repad(op, rewriter, op.source, op.mixed_low, op.mixed_high, cast.dest.type)
    rewriter.replace(cast, padded)
    return rewriter.erase(op)


def _is_plain_slice(op: tensor.ExtractSliceOp) -> bool:
    keeps_rank = len(op.box.sizes) == op.output.typed(TensorType).rank
    return keeps_rank and all(known(stride) == 1 for stride in op.box.strides)


@pattern(tensor.PadOp)
def pads_of_different_dimensions(op: tensor.PadOp, rewriter: Rewriter) -> Outcome:
    """Slicing and padding some dimensions, and then others, is one slice and one pad."""
    cut = op.source.defined_by(tensor.ExtractSliceOp)
    first = cut.source.defined_by(tensor.PadOp) if cut else None
    first_cut = first.source.defined_by(tensor.ExtractSliceOp) if first else None
    if not (cut and first and first_cut and _is_plain_slice(cut) and _is_plain_slice(first_cut)):
        return NoMatch("the source is not a slice of a padded slice")
    paddings = {pad.padding_value and pad.padding_value.constant for pad in (first, op)}
    if first.nofold or len(paddings) > 1 or None in paddings:
        return NoMatch("the two do not pad with one constant")
    if any(known(amount) != 0 for amount in first.mixed_low + op.mixed_low):
        return NoMatch("there is padding in front")
    offsets, sizes, high = list(cut.box.offsets), list(cut.box.sizes), op.mixed_high
    for dim, size in enumerate(first.output.typed(TensorType).shape):
        is_padded = known(first.mixed_high[dim]) != 0
        if known(high[dim]) == 0 and known(offsets[dim]) == 0:
            offsets[dim] = first_cut.box.offsets[dim]
        elif is_padded or known(first_cut.box.offsets[dim]) != 0:
            return NoMatch("both steps work on one dimension")
        if is_padded and sizes[dim] != size:
            return NoMatch("the second slice cuts the first padding")
        if is_padded:
            sizes[dim], high[dim] = first_cut.box.sizes[dim], first.mixed_high[dim]
    part = tensor.extract_slice(rewriter, first_cut.source, offsets, sizes, cut.box.strides)
    type = _best_type(op, part, op.mixed_low, high)
    return replace_with_cast(op, rewriter, _repad(op, rewriter, part, op.mixed_low, high, type))


@pattern(tensor.PadOp)
def pad_with_constants(op: tensor.PadOp, rewriter: Rewriter) -> Outcome:
    low, high = with_constants(op.mixed_low), with_constants(op.mixed_high)
    type = _best_type(op, op.source, low, high)
    if type is op.output.type or not _agrees(type, op):
        return NoMatch("no size of the result follows from constants")
    return replace_with_cast(op, rewriter, _repad(op, rewriter, op.source, low, high, type))


@pattern(tensor.PadOp)
def pad_of_pad(op: tensor.PadOp, rewriter: Rewriter) -> Outcome:
    first = op.source.defined_by(tensor.PadOp)
    if first is None or first.nofold or op.nofold:
        return NoMatch("the source is not a pad that may fold")
    if op.padding_value is None or op.padding_value is not first.padding_value:
        return NoMatch("the two pad with different values")
    from sparse_opt.dialects import affine  # noqa: PLC0415 - rarely needed

    add = AffineMap(2, 0, (AffineDim(0) + AffineDim(1),))
    high, low = (
        [affine.folded_apply(rewriter, add, pair) for pair in zip(outer, inner, strict=True)]
        for outer, inner in ((op.mixed_high, first.mixed_high), (op.mixed_low, first.mixed_low))
    )
    type = _best_type(op, first.source, low, high)
    return replace_with_cast(op, rewriter, _repad(op, rewriter, first.source, low, high, type))


PATTERNS = patterns_in(__name__)
