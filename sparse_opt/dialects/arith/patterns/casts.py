"""Patterns that merge casts, or move ops to narrower types."""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.dialects.arith.casts import IntegerExtensionOp
from sparse_opt.ir import IntegerAttr, Op
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

# (outer cast, inner cast): the one cast that does the work of both.
_MERGED: dict[tuple[type[Op], type[Op]], type[Op]] = {
    (arith.IndexCastOp, arith.ExtSIOp): arith.IndexCastOp,
    (arith.IndexCastUIOp, arith.ExtUIOp): arith.IndexCastUIOp,
    (arith.ExtSIOp, arith.ExtUIOp): arith.ExtUIOp,
    (arith.BitcastOp, arith.BitcastOp): arith.BitcastOp,
    (arith.TruncFOp, arith.SIToFPOp): arith.SIToFPOp,
    (arith.TruncFOp, arith.UIToFPOp): arith.UIToFPOp,
    # Folding has taken those that give the inner source's width or less.
    (arith.TruncIOp, arith.ExtSIOp): arith.ExtSIOp,
    (arith.TruncIOp, arith.ExtUIOp): arith.ExtUIOp,
}


@pattern(arith.CastOp)
def merge_casts(op: arith.CastOp, rewriter: Rewriter) -> Outcome:
    inner = op.source.defined_by(arith.CastOp)
    merged = _MERGED.get((type(op), type(inner))) if inner else None
    if inner is None or merged is None:
        return NoMatch("the source is not a cast that merges with this one")
    if isinstance(op, arith.TruncFOp) and op.roundingmode is not None:
        return NoMatch("the merged cast would lose the rounding mode")
    if isinstance(inner, arith.IntegerToFloatOp) and not inner.is_exact_for(op.result):
        return NoMatch("the merged cast would round once where these round twice")
    if isinstance(op, arith.TruncIOp) and inner.source_width >= op.width:
        return NoMatch("the casts do not widen on the whole")
    return rewriter.replace(op, rewriter.value(merged, inner.source, type=op.result.type))


@pattern(arith.IndexConversionOp)
def index_round_trip(op: arith.IndexConversionOp, rewriter: Rewriter) -> Outcome:
    inner = op.source.defined_by(type(op))
    if inner is None or inner.source.type is not op.result.type:
        return NoMatch("the source is not the reverse cast")
    if inner.width < op.width:
        return NoMatch("the first cast drops bits")
    return rewriter.replace(op, inner.source)


@pattern(arith.TruncIOp)
def truncated_signed_shift(op: arith.TruncIOp, rewriter: Rewriter) -> Outcome:
    """A shift need not copy the sign into bits that are cut off next."""
    shift = op.source.defined_by(arith.ShRSIOp)
    amount = arith.uniform_constant(shift.rhs) if shift else None
    if (
        not shift
        or not isinstance(amount, IntegerAttr)
        or amount.value != op.source_width - op.width
    ):
        return NoMatch("the source is not shifted by just the bits that are cut off")
    assert shift.rhs.constant is not None
    count = arith.constant(rewriter, shift.rhs.constant)
    exact = {"isExact": shift.attributes.get("isExact")}
    shifted = arith.shrui(rewriter, shift.lhs, count, attributes=exact)
    return rewriter.replace(op, arith.trunci(rewriter, shifted, op.result.type))


def _extended_operands(op: Op) -> tuple[IntegerExtensionOp, IntegerExtensionOp] | None:
    """The casts that make both operands, if they widen one type in one way."""
    lhs, rhs = (operand.defined_by(IntegerExtensionOp) for operand in op.operands)
    if lhs and rhs and type(lhs) is type(rhs) and lhs.source.type is rhs.source.type:
        return lhs, rhs
    return None


_NOT_EXTENDED = NoMatch("the operands are not widened alike")


@pattern(arith.AndIOp, arith.OrIOp, arith.XOrIOp)
def bitwise_before_extension(op: Op, rewriter: Rewriter) -> Outcome:
    casts = _extended_operands(op)
    if casts is None:
        return _NOT_EXTENDED
    lhs, rhs = casts
    narrow = rewriter.value(type(op), lhs.source, rhs.source, type=lhs.source.type)
    return rewriter.replace(op, rewriter.value(type(lhs), narrow, type=op.result.type))


@pattern(arith.CmpIOp)
def equality_before_extension(op: arith.CmpIOp, rewriter: Rewriter) -> Outcome:
    casts = _extended_operands(op) if op.predicate in ("eq", "ne") else None
    if casts is None:
        return _NOT_EXTENDED
    lhs, rhs = casts
    return rewriter.replace(op, arith.cmpi(rewriter, op.predicate, lhs.source, rhs.source))


PATTERNS = patterns_in(__name__)
