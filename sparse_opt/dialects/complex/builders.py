"""Builders of complex ops."""

from __future__ import annotations

from collections.abc import Callable

from sparse_opt.dialects.arith.builders import same_type_builder
from sparse_opt.dialects.complex import ops
from sparse_opt.ir import ArrayAttr, Attribute, Builder, ComplexType, Op, Type, Value, i1


def constant(b: Builder, real: Attribute, imaginary: Attribute, type: Type) -> Value:
    return b.value(ops.ConstantOp, type=type, attributes={"value": ArrayAttr((real, imaginary))})


def create(b: Builder, real: Value, imaginary: Value) -> Value:
    return b.value(ops.CreateOp, real, imaginary, type=ComplexType(real.type))


def eq(b: Builder, lhs: Value, rhs: Value) -> Value:
    return b.value(ops.EqualOp, lhs, rhs, type=i1)


def neq(b: Builder, lhs: Value, rhs: Value) -> Value:
    return b.value(ops.NotEqualOp, lhs, rhs, type=i1)


def _real_builder(kind: type[Op]) -> Callable[[Builder, Value], Value]:
    return lambda b, value: b.value(kind, value, type=value.typed(ComplexType).element)


abs = _real_builder(ops.AbsOp)
angle = _real_builder(ops.AngleOp)
im = _real_builder(ops.ImOp)
re = _real_builder(ops.ReOp)

conj = same_type_builder(ops.ConjOp)
cos = same_type_builder(ops.CosOp)
exp = same_type_builder(ops.ExpOp)
expm1 = same_type_builder(ops.Expm1Op)
log = same_type_builder(ops.LogOp)
log1p = same_type_builder(ops.Log1pOp)
neg = same_type_builder(ops.NegOp)
rsqrt = same_type_builder(ops.RsqrtOp)
sign = same_type_builder(ops.SignOp)
sin = same_type_builder(ops.SinOp)
sqrt = same_type_builder(ops.SqrtOp)
tan = same_type_builder(ops.TanOp)
tanh = same_type_builder(ops.TanhOp)
add = same_type_builder(ops.AddOp)
atan2 = same_type_builder(ops.Atan2Op)
div = same_type_builder(ops.DivOp)
mul = same_type_builder(ops.MulOp)
pow = same_type_builder(ops.PowOp)
sub = same_type_builder(ops.SubOp)
powi = same_type_builder(ops.PowiOp)
