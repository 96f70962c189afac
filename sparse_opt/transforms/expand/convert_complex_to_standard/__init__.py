"""The convert-complex-to-standard pass.

Each formula builds its ops in the order that mlir-opt prints them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum

from sparse_opt.dialects import complex
from sparse_opt.ir import ComplexType, Op, Value
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Legality, Outcome, Rewriter, TypeConverter, convert_ops, pattern
from sparse_opt.transforms.expand.convert_complex_to_standard import algebra, exponentials, polar
from sparse_opt.transforms.expand.convert_complex_to_standard.reals import Reals

_Formulas = Mapping[type[Op], Callable[..., Value]]

_FORMULAS: _Formulas = {
    complex.AddOp: algebra.add,
    complex.SubOp: algebra.subtract,
    complex.MulOp: algebra.multiply,
    complex.DivOp: algebra.divide,
    complex.NegOp: algebra.negate,
    complex.ConjOp: algebra.conjugate,
    complex.EqualOp: algebra.equal,
    complex.NotEqualOp: algebra.unequal,
    complex.AbsOp: polar.magnitude,
    complex.AngleOp: polar.angle,
    complex.SignOp: polar.sign,
    complex.LogOp: polar.log,
    complex.Log1pOp: polar.log1p,
    complex.SqrtOp: polar.sqrt,
    complex.RsqrtOp: polar.rsqrt,
    complex.PowOp: polar.power,
    complex.PowiOp: polar.integer_power,
    complex.Atan2Op: polar.atan2,
    complex.ExpOp: exponentials.exp,
    complex.Expm1Op: exponentials.expm1,
    complex.SinOp: exponentials.sin,
    complex.CosOp: exponentials.cos,
    complex.TanOp: exponentials.tan,
    complex.TanhOp: exponentials.tanh,
}
_LEFT = (complex.CreateOp, complex.ReOp, complex.ImOp)


class Range(Enum):
    IMPROVED = "improved"
    BASIC = "basic"
    NONE = "none"


@dataclass(frozen=True)
class ConvertComplexToStandard(Pass, title="ConvertComplexToStandardPass"):
    """Compute with complex numbers part by part, in arith and math ops."""

    complex_range: Range = option(
        Range.IMPROVED, "Only with improved does a division avoid overflow and mind infinities."
    )

    def run(self, op: Op) -> None:
        formulas = dict(_FORMULAS)
        if self.complex_range is not Range.IMPROVED:
            formulas[complex.DivOp] = algebra.divide_plainly
        convert_ops(op, [_apply_formula.bind(formulas)], TypeConverter(), legality=_legality)


def _legality(op: Op) -> Legality:
    is_final = op.dialect in ("arith", "math") or isinstance(op, _LEFT)
    return Legality.LEGAL if is_final else Legality.TOLERATED


@pattern(*_FORMULAS)
def _apply_formula(op: Op, b: Rewriter, formulas: _Formulas) -> Outcome:
    flags = getattr(op.attributes.get("fastmath"), "flags", ())
    reals = Reals(b, op.operands[0].typed(ComplexType).element, flags)
    return b.replace(op, formulas[type(op)](reals, *op.operands))
