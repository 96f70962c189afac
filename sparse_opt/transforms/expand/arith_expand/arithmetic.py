"""The ops that arith-expand always spells out."""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.ir import Builder, FloatType, Op, Value, bit_width, element_type, with_element
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern

_PREDICATES: dict[type[Op], str] = {
    arith.MaxSIOp: "sgt",
    arith.MaxUIOp: "ugt",
    arith.MinSIOp: "slt",
    arith.MinUIOp: "ult",
    arith.MaximumFOp: "ugt",
    arith.MaxNumFOp: "ugt",
    arith.MinimumFOp: "ult",
    arith.MinNumFOp: "ult",
}
_POWER_OF_TWO = FloatType("f8E8M0FNU")
UNKNOWN_SHAPE = NoMatch("no constant can have its dynamic shape; turn it into a linalg op first")


def has_constants(value: Value) -> bool:
    return arith.folded_number(0, value.type) is not None


@pattern(arith.CeilDivUIOp)
def _unsigned_ceiling(op: arith.CeilDivUIOp, b: Rewriter) -> Outcome:
    if not has_constants(op.lhs):
        return UNKNOWN_SHAPE
    zero = arith.zero(b, op.lhs.type)
    is_zero, one = arith.cmpi(b, "eq", op.lhs, zero), arith.one(b, op.lhs.type)
    quotient = arith.addi(b, arith.divui(b, arith.subi(b, op.lhs, one), op.rhs), one)
    return b.replace(op, arith.select(b, is_zero, zero, quotient))


def _truncated(b: Builder, lhs: Value, rhs: Value) -> tuple[Value, Value]:
    """The quotient rounded towards zero, and whether that changed it."""
    quotient = arith.divsi(b, lhs, rhs)
    return quotient, arith.cmpi(b, "ne", lhs, arith.muli(b, quotient, rhs))


def _compare_signs(b: Builder, predicate: str, op: Op, zero: Value) -> Value:
    return arith.cmpi(b, predicate, *(arith.cmpi(b, "slt", side, zero) for side in op.operands))


@pattern(arith.CeilDivSIOp)
def _signed_ceiling(op: arith.CeilDivSIOp, b: Rewriter) -> Outcome:
    if not has_constants(op.lhs):
        return UNKNOWN_SHAPE
    zero, one = arith.zero(b, op.lhs.type), arith.one(b, op.lhs.type)
    quotient, is_inexact = _truncated(b, op.lhs, op.rhs)
    is_low = arith.andi(b, is_inexact, _compare_signs(b, "eq", op, zero))
    return b.replace(op, arith.select(b, is_low, arith.addi(b, quotient, one), quotient))


@pattern(arith.FloorDivSIOp)
def _signed_floor(op: arith.FloorDivSIOp, b: Rewriter) -> Outcome:
    if not has_constants(op.lhs):
        return UNKNOWN_SHAPE
    quotient, is_inexact = _truncated(b, op.lhs, op.rhs)
    is_high = arith.andi(b, is_inexact, _compare_signs(b, "ne", op, arith.zero(b, op.lhs.type)))
    lower = arith.addi(b, quotient, arith.number(b, -1, op.lhs.type))
    return b.replace(op, arith.select(b, is_high, lower, quotient))


@pattern(arith.MaxSIOp, arith.MaxUIOp, arith.MinSIOp, arith.MinUIOp)
def _integer_extreme(op: Op, b: Rewriter) -> Outcome:
    lhs, rhs = op.operands
    return b.replace(op, arith.select(b, arith.cmpi(b, _PREDICATES[type(op)], lhs, rhs), lhs, rhs))


@pattern(arith.MaximumFOp, arith.MinimumFOp, arith.MaxNumFOp, arith.MinNumFOp)
def _float_extreme(op: Op, b: Rewriter) -> Outcome:
    lhs, rhs = op.operands
    picked = arith.select(b, arith.cmpf(b, _PREDICATES[type(op)], lhs, rhs), lhs, rhs)
    # With a NaN on either side that is `lhs`. One kind wants the NaN, the other the number.
    suspect = rhs if isinstance(op, arith.MaximumFOp | arith.MinimumFOp) else lhs
    return b.replace(op, arith.select(b, arith.cmpf(b, "uno", suspect, suspect), rhs, picked))


@pattern(arith.ScalingExtFOp, arith.ScalingTruncFOp)
def _scaling_cast(op: arith.ScalingExtFOp | arith.ScalingTruncFOp, b: Rewriter) -> Outcome:
    scale, type, flags = op.scale, op.output.type, {"fastmath": op.fastmath}
    if bit_width(element_type(scale.type)) >= 16:
        power = with_element(scale.type, _POWER_OF_TWO)
        scale = b.value(arith.TruncFOp, scale, type=power, attributes=flags)
    elif element_type(scale.type) is not _POWER_OF_TWO:
        return NoMatch(f"its scale must be {_POWER_OF_TWO}, or a float of 16 bits or more")
    if isinstance(op, arith.ScalingExtFOp):
        factor, value = (
            b.value(arith.ExtFOp, narrow, type=type, attributes=flags)
            for narrow in (scale, op.source)
        )
        return b.replace(op, arith.mulf(b, value, factor, attributes=flags))
    divisor = b.value(arith.ExtFOp, scale, type=op.source.type, attributes=flags)
    scaled = arith.divf(b, op.source, divisor, attributes=flags)
    rounding = {**flags, "roundingmode": op.roundingmode}
    return b.replace(op, b.value(arith.TruncFOp, scaled, type=type, attributes=rounding))


PATTERNS = [
    _unsigned_ceiling,
    _signed_ceiling,
    _signed_floor,
    _integer_extreme,
    _float_extreme,
    _scaling_cast,
]
