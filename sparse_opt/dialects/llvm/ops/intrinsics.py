"""`llvm.intr.*`. Those without a `syntax` have only the generic form, as in mlir-opt."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.llvm.ops.bases import FLOATS, INTEGERS, POINTERS, HasFastMath, define
from sparse_opt.dialects.llvm.types import AGGREGATE, POINTER, VALUE
from sparse_opt.ir import (
    Attr,
    DenseArrayAttr,
    IntegerAttr,
    Op,
    Operand,
    OptionalOperand,
    Result,
    element_type,
    i32_array,
)
from sparse_opt.ir.constraints import BOOL, INTEGER, VECTOR, Constraint, containing
from sparse_opt.ir.effects import READ, WRITE
from sparse_opt.ir.traits import ELEMENTWISE, PURE, SAME_TYPES

_MASK = containing(VECTOR, BOOL)
_CALLED = "`(` operands `)` attr-dict `:` functional-type(operands, results)"
_RESULT_ONLY = "attr-dict `:` type($res)"


class IntrinsicOp(Op):
    immediates: Sequence[str] = ()
    """The attributes that LLVM takes as further arguments."""


class _PureOp(IntrinsicOp, traits=[PURE]):
    res = Result(VALUE)


class _SameTypeOp(_PureOp, traits=[SAME_TYPES]):
    syntax = _CALLED


class _ReductionOp(_PureOp):
    def verify(self) -> None:
        vector = self.operands[-1].type
        if not VECTOR.accepts(vector) or self.res.type is not element_type(vector):
            raise self.error("must reduce a vector to one of its elements")


class _MaskedOp(IntrinsicOp):
    def verify(self) -> None:
        shapes = {getattr(value.type, "shape", None) for value in (*self.operands, *self.results)}
        if len(shapes - {None}) > 1:
            raise self.error("needs the same number of lanes in all its vectors")


class _LanewiseOp(_PureOp, traits=[ELEMENTWISE]):
    pass


def _define(mnemonics: str, *bases: type[Op], **fields: object) -> None:
    """Integer attributes among the fields are the immediates, but for `alignment`."""
    numbers = [k for k, f in fields.items() if isinstance(f, Attr) and f.kind is IntegerAttr]
    fields["immediates"] = [key for key in numbers if key != "alignment"]
    define(" ".join(f"intr.{word}" for word in mnemonics.split()), *bases, fields=fields)


def _number() -> Attr[IntegerAttr]:
    return Attr(IntegerAttr)


def _operands(count: int, constraint: Constraint) -> dict[str, Operand]:
    return {name: Operand(constraint) for name in "abc"[:count]}


_FLOAT_FUNCTIONS = {
    1: "fabs sqrt ceil floor trunc rint nearbyint round roundeven exp exp2 exp10 log log2 log10 "
    "sin cos tan asin acos atan sinh cosh tanh",
    2: "pow atan2 copysign maxnum minnum maximum minimum",
    3: "fma fmuladd",
}
_INTEGER_FUNCTIONS = {
    1: "ctpop bitreverse bswap",
    2: "smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat",
    3: "fshl fshr",
}
for _count, _names in _FLOAT_FUNCTIONS.items():
    _define(_names, _SameTypeOp, HasFastMath, **_operands(_count, FLOATS))
for _count, _names in _INTEGER_FUNCTIONS.items():
    _define(_names, _SameTypeOp, **_operands(_count, INTEGERS))

_define("abs", _LanewiseOp, a=Operand(INTEGERS), is_int_min_poison=_number())
_define("ctlz cttz", _LanewiseOp, a=Operand(INTEGERS), is_zero_poison=_number())
_define("is.fpclass", _LanewiseOp, a=Operand(FLOATS), bit=_number())
_define("powi", _PureOp, HasFastMath, syntax=_CALLED, a=Operand(FLOATS), b=Operand(INTEGER))
_define("sincos", _PureOp, HasFastMath, syntax=_CALLED, a=Operand(FLOATS), res=Result(AGGREGATE))
_define(
    " ".join(f"{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul")),
    _PureOp,
    **_operands(2, INTEGERS),
    res=Result(AGGREGATE),
)

_define("vscale", _PureOp, res=Result(INTEGER))
_define("stepvector", _PureOp, syntax=_RESULT_ONLY, res=Result(containing(VECTOR, INTEGER)))
for _name in ("add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"):
    _define(f"vector.reduce.{_name}", _ReductionOp, a=Operand(INTEGERS))
for _name in ("fmax", "fmin", "fmaximum", "fminimum"):
    _define(f"vector.reduce.{_name}", _ReductionOp, HasFastMath, syntax=_CALLED, a=Operand(FLOATS))
_define("vector.reduce.fadd vector.reduce.fmul", _ReductionOp, HasFastMath, **_operands(2, FLOATS))

_READING = {"mask": Operand(_MASK), "pass_thru": OptionalOperand(VECTOR), "res": Result(VECTOR)}
for _load, _store, _address in (("load", "store", POINTER), ("gather", "scatter", POINTERS)):
    _define(
        f"masked.{_load}",
        _MaskedOp,
        syntax="operands attr-dict `:` functional-type(operands, results)",
        alignment=_number(),
        data=Operand(_address, effect=READ),
        **_READING,
    )
    _define(
        f"masked.{_store}",
        _MaskedOp,
        syntax="operands attr-dict `:` type($value) `,` type($mask) `into` type($data)",
        alignment=_number(),
        value=Operand(VECTOR),
        data=Operand(_address, effect=WRITE),
        mask=Operand(_MASK),
    )
_define("masked.expandload", _MaskedOp, data=Operand(POINTER, effect=READ), **_READING)
_define(
    "masked.compressstore",
    _MaskedOp,
    value=Operand(VECTOR),
    data=Operand(POINTER, effect=WRITE),
    mask=Operand(_MASK),
)

_BULK = {"length": Operand(INTEGER), "isVolatile": _number()}
_define(
    "memcpy memmove",
    IntrinsicOp,
    dst=Operand(POINTER, effect=WRITE),
    src=Operand(POINTER, effect=READ),
    **_BULK,
)
_define("memset", IntrinsicOp, dst=Operand(POINTER, effect=WRITE), byte=Operand(INTEGER), **_BULK)
_define(
    "prefetch", IntrinsicOp, address=Operand(POINTER), rw=_number(), hint=_number(), cache=_number()
)
_define("stacksave", IntrinsicOp, syntax=_RESULT_ONLY, res=Result(POINTER))
_define(
    "stackrestore", IntrinsicOp, syntax="$saved attr-dict `:` type($saved)", saved=Operand(POINTER)
)
_define("trap", IntrinsicOp, syntax="attr-dict")
_define(
    "assume",
    IntrinsicOp,
    syntax="$condition attr-dict `:` type($condition)",
    condition=Operand(BOOL),
    op_bundle_sizes=Attr(DenseArrayAttr, default=i32_array(())),
)
