"""`llvm.intr.*`. Those without a `syntax` have only the generic form, as in mlir-opt."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects.llvm.ops.bases import (
    FLOATS,
    INTEGERS,
    POINTERS,
    HasAliasInfo,
    HasFastMath,
    define,
)
from sparse_opt.dialects.llvm.ops.calls import (
    SHOWN_IN_CALLS,
    HasBundles,
    HasMarkedArguments,
    read_bundles,
    spell_bundles,
)
from sparse_opt.dialects.llvm.types import AGGREGATE, POINTER, VALUE
from sparse_opt.ir import (
    Attr,
    IntegerAttr,
    Op,
    Operand,
    Operands,
    OptionalOperand,
    Result,
    element_type,
)
from sparse_opt.ir.constraints import BOOL, INTEGER, VECTOR, Constraint, containing
from sparse_opt.ir.effects import READ, WRITE
from sparse_opt.ir.traits import ELEMENTWISE, PURE, SAME_TYPES
from sparse_opt.syntax import Form, Printer, Reader, Tree

MASK = containing(VECTOR, BOOL)
CALLED = "`(` operands `)` attr-dict `:` functional-type(operands, results)"
RESULT_ONLY = "attr-dict `:` type($res)"


class IntrinsicOp(Op):
    immediates: Sequence[str] = ()
    """The attributes that LLVM takes as further arguments."""


class NoteOp(IntrinsicOp):
    """Says something in metadata, and does nothing."""


class PureOp(IntrinsicOp, traits=[PURE]):
    res = Result(VALUE)


class SameTypeOp(PureOp, traits=[SAME_TYPES]):
    syntax = CALLED


class _ReductionOp(PureOp):
    def verify(self) -> None:
        vector = self.operands[-1].type
        if not VECTOR.accepts(vector) or self.res.type is not element_type(vector):
            raise self.error("must reduce a vector to one of its elements")


class _MaskedOp(IntrinsicOp):
    def verify(self) -> None:
        shapes = {getattr(value.type, "shape", None) for value in (*self.operands, *self.results)}
        if len(shapes - {None}) > 1:
            raise self.error("needs the same number of lanes in all its vectors")


class BulkOp(IntrinsicOp, HasAliasInfo, HasMarkedArguments):
    """Copies or fills memory."""


class _LanewiseOp(PureOp, traits=[ELEMENTWISE]):
    pass


def define_intrinsics(mnemonics: str, *bases: type[Op], **fields: object) -> None:
    """Integer attributes among the fields are the immediates, but for `alignment`."""
    numbers = [k for k, f in fields.items() if isinstance(f, Attr) and f.kind is IntegerAttr]
    fields["immediates"] = [key for key in numbers if key != "alignment"]
    define(" ".join(f"intr.{word}" for word in mnemonics.split()), *bases, fields=fields)


def number() -> Attr[IntegerAttr]:
    return Attr(IntegerAttr)


def operands(*constraints: Constraint) -> dict[str, Operand]:
    return dict(zip("abcde", map(Operand, constraints), strict=False))


_define = define_intrinsics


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
    _define(_names, SameTypeOp, HasFastMath, **operands(*[FLOATS] * _count))
for _count, _names in _INTEGER_FUNCTIONS.items():
    _define(_names, SameTypeOp, **operands(*[INTEGERS] * _count))

_define("abs", _LanewiseOp, a=Operand(INTEGERS), is_int_min_poison=number())
_define("ctlz cttz", _LanewiseOp, a=Operand(INTEGERS), is_zero_poison=number())
_define("is.fpclass", _LanewiseOp, a=Operand(FLOATS), bit=number())
_define("powi", PureOp, HasFastMath, syntax=CALLED, a=Operand(FLOATS), b=Operand(INTEGER))
_define("sincos", PureOp, HasFastMath, syntax=CALLED, a=Operand(FLOATS), res=Result(AGGREGATE))
_define(
    " ".join(f"{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul")),
    PureOp,
    **operands(INTEGERS, INTEGERS),
    res=Result(AGGREGATE),
)

_define("vscale", PureOp, res=Result(INTEGER))
_define("stepvector", PureOp, syntax=RESULT_ONLY, res=Result(containing(VECTOR, INTEGER)))
for _name in ("add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"):
    _define(f"vector.reduce.{_name}", _ReductionOp, a=Operand(INTEGERS))
for _name in ("fmax", "fmin", "fmaximum", "fminimum"):
    _define(f"vector.reduce.{_name}", _ReductionOp, HasFastMath, syntax=CALLED, a=Operand(FLOATS))
_define(
    "vector.reduce.fadd vector.reduce.fmul", _ReductionOp, HasFastMath, **operands(FLOATS, FLOATS)
)

_READING = {"mask": Operand(MASK), "pass_thru": OptionalOperand(VECTOR), "res": Result(VECTOR)}
for _load, _store, _address in (("load", "store", POINTER), ("gather", "scatter", POINTERS)):
    _define(
        f"masked.{_load}",
        _MaskedOp,
        syntax="operands attr-dict `:` functional-type(operands, results)",
        alignment=number(),
        data=Operand(_address, effect=READ),
        **_READING,
    )
    _define(
        f"masked.{_store}",
        _MaskedOp,
        syntax="operands attr-dict `:` type($value) `,` type($mask) `into` type($data)",
        alignment=number(),
        value=Operand(VECTOR),
        data=Operand(_address, effect=WRITE),
        mask=Operand(MASK),
    )
_define(
    "masked.expandload",
    _MaskedOp,
    HasMarkedArguments,
    data=Operand(POINTER, effect=READ),
    **_READING,
)
_define(
    "masked.compressstore",
    _MaskedOp,
    HasMarkedArguments,
    value=Operand(VECTOR),
    data=Operand(POINTER, effect=WRITE),
    mask=Operand(MASK),
)

_BULK = {"length": Operand(INTEGER), "isVolatile": number()}
_define(
    "memcpy memmove",
    BulkOp,
    dst=Operand(POINTER, effect=WRITE),
    src=Operand(POINTER, effect=READ),
    **_BULK,
)
_define("memset", BulkOp, dst=Operand(POINTER, effect=WRITE), byte=Operand(INTEGER), **_BULK)
_define(
    "prefetch", IntrinsicOp, address=Operand(POINTER), rw=number(), hint=number(), cache=number()
)
_define("stacksave", IntrinsicOp, syntax=RESULT_ONLY, res=Result(POINTER))
_define(
    "stackrestore", IntrinsicOp, syntax="$saved attr-dict `:` type($saved)", saved=Operand(POINTER)
)
_define("trap", IntrinsicOp, syntax="attr-dict")


class AssumeOp(IntrinsicOp, HasBundles, name="llvm.intr.assume"):
    condition = Operand(BOOL)
    op_bundle_operands = Operands()


class Assume(Form, of=[AssumeOp]):
    rule = 'VALUE [llvm_bundles] [DICTIONARY] ":" TYPE'

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        condition, bundles, attributes, type = parts
        bundled, tags = read_bundles(r, bundles)
        return kind.create(
            r.value(condition, type), bundled, attributes={**tags, **(attributes or {})}
        )

    def write(self, p: Printer, op: AssumeOp) -> None:
        p.write(f" {p.name(op.condition)}{spell_bundles(p, op)}")
        p.write(f"{p.attributes(op, *SHOWN_IN_CALLS)} : i1")
