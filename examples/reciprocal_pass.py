"""A plug-in: sparse-opt --load-pass-plugin=examples/reciprocal_pass.py --use-reciprocals"""

import math
from dataclasses import dataclass

from sparse_opt.dialects import arith
from sparse_opt.ir import FloatAttr, Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Rewriter


@dataclass(frozen=True)
class UseReciprocals(Pass):
    """Turn x / c into x * (1 / c)."""

    exact: bool = option(True, "Only where c is a power of two, so that no result changes.")

    def run(self, op: Op) -> None:
        for division in op.find_all(arith.DivFOp):
            c = division.rhs.constant
            if not isinstance(c, FloatAttr) or not 2**-14 <= abs(c.value) <= 2**14:
                continue  # In this range even f16 holds the reciprocal.
            if abs(math.frexp(c.value)[0]) == 0.5 or not self.exact:
                b = Rewriter.before(division)
                reciprocal = arith.number(b, 1 / c.value, c.type)
                b.replace(division, arith.mulf(b, division.lhs, reciprocal))
