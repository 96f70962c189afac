"""The convert-math-to-libm pass."""

from __future__ import annotations

import itertools

from sparse_opt.dialects import arith, vector
from sparse_opt.ir import FloatType, Op, Value, VectorType, element_type, f32
from sparse_opt.lowering.libm import SUFFIXES, Libm
from sparse_opt.passes import Pass
from sparse_opt.rewrite import (
    Legality,
    NoMatch,
    Outcome,
    Rewriter,
    TypeConverter,
    convert_ops,
    pattern,
)

_SAME_NAME = (
    "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor fma "
    "log log10 log1p log2 round roundeven sin sinh sqrt tan tanh trunc"
)
_FUNCTIONS = {
    **{f"math.{name}": name for name in _SAME_NAME.split()},
    "math.absf": "fabs",
    "math.powf": "pow",
    "math.rsqrt": "sqrt",  # Few C libraries have an rsqrt.
}


def _lane_by_lane(op: Op, b: Rewriter, type: VectorType) -> Value:
    result = arith.zero(b, type)
    for at in itertools.product(*map(range, type.shape)):
        lanes = [vector.extract(b, operand, at) for operand in op.operands]
        scalar = b.insert(op.with_parts(lanes, [type.element]))
        result = vector.insert(b, scalar.result, result, at)
    return result


@pattern(Op)
def call_libm(op: Op, b: Rewriter, libm: Libm) -> Outcome:
    type, scalar = op.result.type, element_type(op.result.type)
    assert isinstance(scalar, FloatType)
    if isinstance(type, VectorType) and not any(type.scalable):
        return b.replace(op, _lane_by_lane(op, b, type))
    if type is not scalar:
        return NoMatch("the number of elements is unknown")
    if scalar.name not in SUFFIXES:
        wide = b.insert(op.with_parts([arith.extf(b, value, f32) for value in op.operands], [f32]))
        return b.replace(op, arith.truncf(b, wide.result, type))
    result = libm.call(b, op, _FUNCTIONS[op.name] + SUFFIXES[scalar.name], op.operands, type)
    if op.name == "math.rsqrt":
        result = arith.divf(b, arith.one(b, type), result)
    return b.replace(op, result)


class ConvertMathToLibm(Pass, anchor="builtin.module", title="ConvertMathToLibmPass"):
    """Turn math ops into calls of C's math library, lane by lane and in at least f32."""

    def run(self, op: Op) -> None:
        def legality(op: Op) -> Legality:
            return Legality.TOLERATED if op.name in _FUNCTIONS else Legality.LEGAL

        convert_ops(op, [call_libm.bind(Libm(readnone=True))], TypeConverter(), legality=legality)
