"""Floating-point arithmetic."""

from sparse_opt.dialects.arith.bases import FloatBinaryOp, FloatUnaryOp
from sparse_opt.ir.traits import COMMUTATIVE


class NegFOp(FloatUnaryOp, name="arith.negf"):
    pass


class AddFOp(FloatBinaryOp, name="arith.addf", traits=[COMMUTATIVE]):
    pass


class SubFOp(FloatBinaryOp, name="arith.subf"):
    pass


class MulFOp(FloatBinaryOp, name="arith.mulf", traits=[COMMUTATIVE]):
    pass


class DivFOp(FloatBinaryOp, name="arith.divf"):
    pass


class RemFOp(FloatBinaryOp, name="arith.remf"):
    pass


class MaximumFOp(FloatBinaryOp, name="arith.maximumf", traits=[COMMUTATIVE]):
    pass


class MinimumFOp(FloatBinaryOp, name="arith.minimumf", traits=[COMMUTATIVE]):
    pass


class MaxNumFOp(FloatBinaryOp, name="arith.maxnumf", traits=[COMMUTATIVE]):
    pass


class MinNumFOp(FloatBinaryOp, name="arith.minnumf", traits=[COMMUTATIVE]):
    pass
