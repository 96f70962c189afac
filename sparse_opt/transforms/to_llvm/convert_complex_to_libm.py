"""The convert-complex-to-libm pass."""

from __future__ import annotations

from sparse_opt.dialects import arith
from sparse_opt.ir import ComplexType, Op, bit_width, f64
from sparse_opt.lowering.libm import Libm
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

_WITH_PREFIX = ("abs", "cos", "log", "pow", "sin", "sqrt", "tan", "tanh")
_FUNCTIONS = {
    **{f"complex.{name}": f"c{name}" for name in _WITH_PREFIX},
    "complex.angle": "carg",
    "complex.conj": "conj",
}
_DOUBLE = ComplexType(f64)


@pattern(Op)
def call_libm(op: Op, b: Rewriter, libm: Libm) -> Outcome:
    """Always in f64: on x86-64, C does not pass a complex float as LLVM passes its struct."""
    if bit_width(op.operands[0].typed(ComplexType).element) > f64.width:
        return NoMatch("C passes wider numbers in memory")
    type = op.result.type
    arguments = [arith.cast(b, value, _DOUBLE) for value in op.operands]
    wide = _DOUBLE if isinstance(type, ComplexType) else f64
    return b.replace(
        op, arith.cast(b, libm.call(b, op, _FUNCTIONS[op.name], arguments, wide), type)
    )


class ConvertComplexToLibm(Pass, anchor="builtin.module", title="ConvertComplexToLibm"):
    """Turn the complex functions that C's math library has into calls, in f64."""

    def run(self, op: Op) -> None:
        def legality(op: Op) -> Legality:
            return Legality.TOLERATED if op.name in _FUNCTIONS else Legality.LEGAL

        convert_ops(op, [call_libm.bind(Libm(readnone=False))], TypeConverter(), legality=legality)
