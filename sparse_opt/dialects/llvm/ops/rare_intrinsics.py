"""The intrinsics that lowering a sparse program does not produce."""

from __future__ import annotations

from sparse_opt.dialects.llvm.ops.bases import FLOATS, INTEGERS, POINTERS, HasFastMath
from sparse_opt.dialects.llvm.ops.intrinsics import (
    CALLED,
    MASK,
    RESULT_ONLY,
    BulkOp,
    IntrinsicOp,
    NoteOp,
    PureOp,
    SameTypeOp,
    define_intrinsics,
    number,
    operands,
)
from sparse_opt.dialects.llvm.records import read_record, record_directive
from sparse_opt.dialects.llvm.types import AGGREGATE, POINTER, VALUE, TokenType, ptr
from sparse_opt.ir import (
    Attr,
    Attribute,
    FloatAttr,
    IntegerAttr,
    Malformed,
    Op,
    Operand,
    Result,
    f64,
    i32,
)
from sparse_opt.ir.constraints import BOOL, INTEGER, VECTOR, Constraint, exactly
from sparse_opt.ir.effects import READ, WRITE
from sparse_opt.syntax import Directive, Printer, Reader, Token
from sparse_opt.syntax.literals import read_scalar

_define = define_intrinsics
_TOKEN, _I32 = exactly(TokenType()), exactly(i32)
_LISTED = "operands attr-dict `:` functional-type(operands, results)"
_ONE = "$a attr-dict `:` type($a)"

# Arithmetic

_define("sshl.sat ushl.sat", SameTypeOp, **operands(INTEGERS, INTEGERS))
_define("scmp ucmp", PureOp, syntax=CALLED, **operands(INTEGERS, INTEGERS), res=Result(INTEGERS))
_define(
    "lround llround lrint llrint", PureOp, syntax=CALLED, a=Operand(FLOATS), res=Result(INTEGERS)
)
_define("frexp", PureOp, HasFastMath, syntax=CALLED, a=Operand(FLOATS), res=Result(AGGREGATE))
_define("ldexp", PureOp, HasFastMath, syntax=CALLED, **operands(FLOATS, INTEGERS))

_ROUNDING = ("towardzero", "tonearest", "upward", "downward", "tonearestaway", "", "", "dynamic")
_EXCEPTIONS = Attr(IntegerAttr, cases=("ignore", "maytrap", "strict"))
_CONVERTED = "$fpExceptionBehavior attr-dict `:` type($a) `to` type($res)"
for _name, _source in (("fptrunc", FLOATS), ("sitofp", INTEGERS), ("uitofp", INTEGERS)):
    _define(
        f"experimental.constrained.{_name}",
        IntrinsicOp,
        syntax=f"$a $roundingmode {_CONVERTED}",
        a=Operand(_source),
        roundingmode=Attr(IntegerAttr, cases=_ROUNDING),
        fpExceptionBehavior=_EXCEPTIONS,
        res=Result(FLOATS),
    )
_define(
    "experimental.constrained.fpext",
    IntrinsicOp,
    syntax=f"$a {_CONVERTED}",
    a=Operand(FLOATS),
    fpExceptionBehavior=_EXCEPTIONS,
    res=Result(FLOATS),
)

# Vectors and matrices

_define(
    "get.active.lane.mask",
    PureOp,
    syntax="$a `,` $b attr-dict `:` type($a) `,` type($b) `to` type($res)",
    **operands(INTEGER, INTEGER),
    res=Result(MASK),
)
_define(
    "vector.insert",
    IntrinsicOp,
    syntax="$b `,` $a `[` $pos `]` attr-dict `:` type($b) `into` type($a)",
    **operands(VECTOR, VECTOR),
    pos=number(),
    res=Result(type="a"),
)
_define(
    "vector.extract",
    PureOp,
    syntax="$a `[` $pos `]` attr-dict `:` type($res) `from` type($a)",
    a=Operand(VECTOR),
    pos=number(),
)
_define("vector.interleave2", PureOp, **operands(VECTOR, VECTOR))
_define("vector.deinterleave2", PureOp, a=Operand(VECTOR), res=Result(AGGREGATE))

_SHAPE = {"rows": number(), "columns": number()}
_STRIDED = "$data `,` `<` `stride` `=` $stride `>` attr-dict `:`"
_define(
    "matrix.multiply",
    PureOp,
    syntax=_LISTED,
    **operands(VECTOR, VECTOR),
    **{key: number() for key in ("lhs_rows", "lhs_columns", "rhs_columns")},
)
_define("matrix.transpose", PureOp, syntax=f"{_ONE} `into` type($res)", a=Operand(VECTOR), **_SHAPE)
_define(
    "matrix.column.major.load",
    IntrinsicOp,
    syntax=f"{_STRIDED} type($res) `from` type($data) `stride` type($stride)",
    data=Operand(POINTER, effect=READ),
    stride=Operand(INTEGER),
    isVolatile=number(),
    **_SHAPE,
    res=Result(VECTOR),
)
_define(
    "matrix.column.major.store",
    IntrinsicOp,
    syntax=f"$a `,` {_STRIDED} type($a) `to` type($data) `stride` type($stride)",
    a=Operand(VECTOR),
    data=Operand(POINTER, effect=WRITE),
    stride=Operand(INTEGER),
    isVolatile=number(),
    **_SHAPE,
)


def _predicated(
    mnemonics: str, *taken: Constraint, base: type[Op] = PureOp, **more: object
) -> None:
    """After their own operands they take a mask, and the number of lanes to work on."""
    names = " ".join(f"vp.{word}" for word in mnemonics.split())
    _define(names, base, **operands(*taken, MASK, _I32), **more)


_predicated(
    "add sub mul sdiv udiv srem urem ashr lshr shl and or xor smax smin umax umin",
    INTEGERS,
    INTEGERS,
)
_predicated("fadd fsub fmul fdiv frem", FLOATS, FLOATS)
_predicated("fma fmuladd", FLOATS, FLOATS, FLOATS)
_predicated("fneg fptrunc fpext fptosi fptoui", FLOATS)
_predicated("trunc zext sext sitofp uitofp inttoptr", INTEGERS)
_predicated("ptrtoint", POINTERS)
for _name in [
    "add",
    "mul",
    "and",
    "or",
    "xor",
    "smax",
    "smin",
    "umax",
    "umin",
    "fadd",
    "fmul",
    "fmax",
    "fmin",
]:
    _predicated(f"reduce.{_name}", *[FLOATS if _name[0] == "f" else INTEGERS] * 2)
_predicated("load", POINTER, base=IntrinsicOp, res=Result(VECTOR))
_predicated("store", VECTOR, POINTER, base=IntrinsicOp)
_define("vp.select vp.merge", PureOp, **operands(MASK, VECTOR, VECTOR, _I32))
_STRIDED_LANES = POINTER, INTEGER, MASK, _I32
_define(
    "experimental.vp.strided.load", IntrinsicOp, **operands(*_STRIDED_LANES), res=Result(VECTOR)
)
_define("experimental.vp.strided.store", IntrinsicOp, **operands(VECTOR, *_STRIDED_LANES))

# Memory

_INLINE = {"len": number(), "isVolatile": number()}
_TARGET = Operand(POINTER, effect=WRITE)
_define("memcpy.inline", BulkOp, dst=_TARGET, src=Operand(POINTER, effect=READ), **_INLINE)
_define("memset.inline", BulkOp, dst=_TARGET, byte=Operand(INTEGER), **_INLINE)
_define("vastart vaend", IntrinsicOp, syntax=_ONE, a=Operand(POINTER))
_define(
    "lifetime.start lifetime.end coro.resume",
    IntrinsicOp,
    syntax=_ONE,
    a=Operand(POINTER),
)
_define(
    "vacopy",
    IntrinsicOp,
    syntax="$b `to` $a attr-dict `:` type(operands)",
    **operands(POINTER, POINTER),
)
_define(
    "invariant.start",
    IntrinsicOp,
    syntax=f"$size `,` {_ONE}",
    size=number(),
    a=Operand(POINTER),
    res=Result(exactly(ptr)),
)
_define(
    "invariant.end",
    IntrinsicOp,
    syntax=f"$start `,` $size `,` {_ONE}",
    start=Operand(exactly(ptr)),
    size=number(),
    a=Operand(POINTER),
)
_define(
    "launder.invariant.group strip.invariant.group ssa.copy",
    IntrinsicOp,
    syntax=_ONE,
    a=Operand(VALUE),
    res=Result(type="a"),
)
_define("threadlocal.address", PureOp, a=Operand(POINTER), res=Result(POINTER))
_define("ptrmask", PureOp, syntax=_LISTED, **operands(POINTERS, INTEGERS))

# Hints and debugging


class Probability(Directive):
    rule = "NUMBER"

    def read(self, r: Reader, literal: Token) -> FloatAttr:
        probability = FloatAttr(read_scalar(literal.text, f64, literal.offset), f64)
        if not 0 <= probability.value <= 1:
            raise Malformed("a probability lies between 0 and 1")
        return probability

    def write(self, p: Printer, probability: FloatAttr) -> str:
        return p.short(probability)


_EXPECTED = {"a": Operand(INTEGER), "b": Operand(type="a"), "res": Result(type="a")}
_define("expect", PureOp, syntax="$a `,` $b attr-dict `:` type($a)", **_EXPECTED)
_define(
    "expect.with.probability",
    PureOp,
    syntax="$a `,` $b `,` probability($prob) attr-dict `:` type($a)",
    directives=(Probability,),
    prob=Attr(FloatAttr),
    **_EXPECTED,
)
_define("is.constant", PureOp, a=Operand(VALUE), res=Result(BOOL))
_define("debugtrap", IntrinsicOp, syntax="attr-dict")
_define(
    "ubsantrap",
    IntrinsicOp,
    syntax="` ` `<` `{` `failureKind` `=` qualified($failureKind) `}` `>` attr-dict",
    failureKind=number(),
)
_ANNOTATION = POINTER, POINTER, _I32
_define("annotation", IntrinsicOp, **operands(INTEGER, *_ANNOTATION), res=Result(type="a"))
_define(
    "ptr.annotation", IntrinsicOp, **operands(POINTER, *_ANNOTATION, POINTER), res=Result(type="a")
)
_define("var.annotation", IntrinsicOp, **operands(POINTER, *_ANNOTATION, POINTER))


_define(
    "dbg.value dbg.declare",
    NoteOp,
    syntax=f"$varInfo ($locationExpr^)? `=` {_ONE}",
    varInfo=Attr(Attribute),
    locationExpr=Attr(Attribute, default=read_record("di_expression", ["record"])),
    a=Operand(VALUE),
)
for _name, _key, _kind in (
    ("dbg.label", "label", "di_label"),
    ("experimental.noalias.scope.decl", "scope", "alias_scope"),
):
    _fields = {_key: Attr(Attribute), "directives": (record_directive(_kind),)}
    _define(_name, NoteOp, syntax=f"record(${_key}) attr-dict", **_fields)

# Exceptions and coroutines

for _name, _taken in {
    "eh.typeid.for": (POINTER,),
    "coro.id": (_I32, POINTER, POINTER, POINTER),
    "coro.begin coro.free": (_TOKEN, POINTER),
    "coro.save": (POINTER,),
    "coro.end": (POINTER, BOOL, _TOKEN),
    "coro.promise": (POINTER, _I32, BOOL),
}.items():
    _define(_name, IntrinsicOp, syntax=_LISTED, **operands(*_taken), res=Result(VALUE))
_define("coro.size coro.align", IntrinsicOp, syntax=RESULT_ONLY, res=Result(INTEGER))
_define(
    "coro.suspend",
    IntrinsicOp,
    syntax="$a `,` $b attr-dict `:` type($res)",
    **operands(_TOKEN, BOOL),
    res=Result(INTEGER),
)
