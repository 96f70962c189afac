"""Floating-point arithmetic."""

import math

from sparse_opt.dialects.arith.bases import FloatBinaryOp, FloatUnaryOp
from sparse_opt.dialects.arith.matching import is_zero
from sparse_opt.ir import Folded
from sparse_opt.ir.traits import COMMUTATIVE


class NegFOp(FloatUnaryOp, name="arith.negf"):
    def simplify(self) -> Folded:
        inner = self.operand.defined_by(NegFOp)
        return inner.operand if inner else None


class AddFOp(FloatBinaryOp, name="arith.addf", traits=[COMMUTATIVE]):
    neutral = -0.0


class SubFOp(FloatBinaryOp, name="arith.subf"):
    neutral = 0.0


class MulFOp(FloatBinaryOp, name="arith.mulf", traits=[COMMUTATIVE]):
    neutral = 1.0

    def simplify(self) -> Folded:
        flags = self.fastmath.flags
        if "nnan" in flags and "nsz" in flags and is_zero(self.rhs):
            return self.rhs
        return super().simplify()


class DivFOp(FloatBinaryOp, name="arith.divf"):
    neutral = 1.0


class RemFOp(FloatBinaryOp, name="arith.remf"):
    pass


class MaximumFOp(FloatBinaryOp, name="arith.maximumf", traits=[COMMUTATIVE]):
    neutral = -math.inf
    idempotent = True


class MinimumFOp(FloatBinaryOp, name="arith.minimumf", traits=[COMMUTATIVE]):
    neutral = math.inf
    idempotent = True


class MaxNumFOp(FloatBinaryOp, name="arith.maxnumf", traits=[COMMUTATIVE]):
    neutral = math.nan
    idempotent = True


class MinNumFOp(FloatBinaryOp, name="arith.minnumf", traits=[COMMUTATIVE]):
    neutral = math.nan
    idempotent = True
