"""The instructions and intrinsics that other front ends bring, and our lowering never makes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm.attributes import ORDERINGS
from sparse_opt.ir import DictionaryAttr, IntegerAttr, Op, TypeAttr, f64
from sparse_opt.ir.spelling import quote
from sparse_opt.lowering.llvm_ir import body
from sparse_opt.lowering.llvm_ir.body import Body
from sparse_opt.lowering.llvm_ir.constants import constant_text, type_text

if TYPE_CHECKING:
    from sparse_opt.dialects.llvm.ops import unusual

_ROUNDING = {0: "towardzero", 1: "tonearest", 2: "upward", 3: "downward", 4: "tonearestaway"}
_EXCEPTIONS = ("ignore", "maytrap", "strict")


def _number(op: Op, key: str) -> int:
    number = op.attributes[key]
    assert isinstance(number, IntegerAttr)
    return number.value


def _intrinsic(op: Op, name: str, *arguments: str) -> str:
    return f"call {body.result_type(op)} @llvm.{name}({', '.join(arguments)})"


def _renamed(name: str) -> Callable[[Body, Op], str]:
    return lambda f, op: _intrinsic(op, name, f.typed(*op.operands))


def _constrained(f: Body, op: Op) -> str:
    modes = [f"fpexcept.{_EXCEPTIONS[_number(op, 'fpExceptionBehavior')]}"]
    if "roundingmode" in op.attributes:
        modes.insert(0, f"round.{_ROUNDING.get(_number(op, 'roundingmode'), 'dynamic')}")
    notes = (f'metadata !"{mode}"' for mode in modes)
    return _intrinsic(op, op.name.removeprefix("llvm.intr."), f.typed(*op.operands), *notes)


def _invariant(f: Body, op: Op) -> str:
    *start, address = map(f.typed, op.operands)
    size = f"i64 {_number(op, 'size')}"
    return _intrinsic(op, op.name.removeprefix("llvm.intr."), *start, size, address)


def _expect(f: Body, op: Op) -> str:
    probability = f"double {constant_text(op.attributes['prob'], f64)}"
    return _intrinsic(op, "expect.with.probability", f.typed(*op.operands), probability)


def _assembly(f: Body, op: unusual.InlineAsmOp) -> str:
    arguments = []
    marks = dict(enumerate(op.operand_attrs or ()))
    for n, value in enumerate(op.arguments):
        given = marks.get(n)
        element = given.mapping.get("elementtype") if isinstance(given, DictionaryAttr) else None
        mark = f" elementtype({type_text(element.value)})" if isinstance(element, TypeAttr) else ""
        arguments.append(f"{type_text(value.type)}{mark} {f.name(value)}")
    words = " sideeffect" * op.has_side_effects + " alignstack" * op.is_align_stack
    words += " inteldialect" * bool(op.asm_dialect and op.asm_dialect.value)
    code = f"{quote(op.asm_string.value)}, {quote(op.constraints.value)}"
    return f"call {body.result_type(op)} asm{words} {code}({', '.join(arguments)})"


def _named_intrinsic(f: Body, op: unusual.CallIntrinsicOp) -> str:
    name = op.intrin.value.removeprefix("llvm.")
    return _intrinsic(op, name, f.typed(*op.arguments)) + body.bundles(f, op)


def _landing_pad(f: Body, op: unusual.LandingpadOp) -> str:
    clauses = "".join(
        f" {'filter' if isinstance(value.type, llvm.ArrayType) else 'catch'} {f.typed(value)}"
        for value in op.clauses
    )
    return f"landingpad {body.result_type(op)}{' cleanup' * op.cleanup}{clauses}"


body.NAMED_SPELLERS |= {
    "llvm.fence": lambda f, op: f"fence{body.scope(op)} {ORDERINGS[op.ordering.value]}",
    "llvm.va_arg": lambda f, op: f"va_arg {f.typed(op.list)}, {body.result_type(op)}",
    "llvm.inline_asm": _assembly,
    "llvm.call_intrinsic": _named_intrinsic,
    "llvm.invoke": lambda f, op: (
        f"invoke {body.called(f, op)} to {f.target(op, 0)} unwind {f.target(op, 1)}"
    ),
    "llvm.landingpad": _landing_pad,
    **{f"llvm.intr.va{word}": _renamed(f"va_{word}") for word in ("start", "copy", "end")},
    **{f"llvm.intr.invariant.{word}": _invariant for word in ("start", "end")},
    **{
        f"llvm.intr.experimental.constrained.{word}": _constrained
        for word in ("fptrunc", "fpext", "sitofp", "uitofp")
    },
    "llvm.intr.expect.with.probability": _expect,
    "llvm.intr.ssa.copy": lambda f, op: f"bitcast {f.typed(op.a)} to {body.result_type(op)}",
}
