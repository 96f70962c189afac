"""A plug-in with a dialect: sparse-run examples/lerp.mlir --load-pass-plugin=THIS_FILE"""

from sparse_opt.dialects import arith
from sparse_opt.ir import Dialect, Flag, Op, Operand, Result
from sparse_opt.ir.constraints import FLOAT
from sparse_opt.ir.traits import PURE, SAME_TYPES
from sparse_opt.rewrite import Outcome, Rewriter, pattern


class LerpOp(Op, name="toy.lerp", traits=[PURE, SAME_TYPES]):
    syntax = "$start `to` $end `by` $weight (`clamped` $clamped^)? attr-dict `:` type($point)"
    start = Operand(FLOAT)
    end = Operand(FLOAT)
    weight = Operand(FLOAT)
    clamped = Flag()
    point = Result(FLOAT)


@pattern(LerpOp)
def lower_lerp(op: LerpOp, b: Rewriter) -> Outcome:
    weight = op.weight
    if op.clamped:
        zero, one = (arith.number(b, bound, weight.type) for bound in (0, 1))
        weight = arith.minimumf(b, arith.maximumf(b, weight, zero), one)
    step = arith.mulf(b, arith.subf(b, op.end, op.start), weight)
    return b.replace(op, arith.addf(b, op.start, step))


TOY = Dialect("toy", lowering=[lower_lerp])
