"""The custom syntax of functions, calls and switches: see grammar/llvm.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.cf import forms as cf_forms
from sparse_opt.dialects.cf.forms import spell_edge
from sparse_opt.dialects.func.signature import Signature, spell_signature
from sparse_opt.dialects.llvm.attributes import CallingConvention, TailCallKind
from sparse_opt.dialects.llvm.ops.memory_forms import (
    LINKING,
    Keywords,
    keys_of,
    read_keywords,
    spell_keywords,
)
from sparse_opt.dialects.llvm.types import FunctionType, void
from sparse_opt.ir import Malformed, Op, StringAttr, SymbolRefAttr, Type, TypeAttr
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.dialects.llvm.ops.control import CallOp, FuncOp, SwitchOp

_CONVENTIONS: Keywords = {w: ("CConv", CallingConvention(w)) for w in CallingConvention.cases}
_FUNCTION: Keywords = {**LINKING, **_CONVENTIONS}
_CALL: Keywords = {
    **_CONVENTIONS,
    **{word: ("TailCallKind", TailCallKind(word)) for word in TailCallKind.cases},
}


def _without_defaults(keywords: str) -> str:
    return "".join(
        f" {word}" for word in keywords.split() if word not in ("external", "ccc", "none")
    )


class Function(Form, terminal="LLVM_FUNCTION_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        words: list[Token],
        name: SymbolRefAttr,
        parameters: list[Tree],
        results: Tree | None,
        attributes: Dictionary,
        body: Tree | None,
    ) -> Op:
        variadic = parameters[0] == "variadic"
        signature = Signature([parameters[1:], results])
        if len(signature.results) > 1:
            raise Malformed("an llvm.func has at most one result; return a struct")
        type = FunctionType((*signature.results, void)[0], signature.inputs, variadic)
        header = {"sym_name": StringAttr(name.name), "function_type": TypeAttr(type)}
        keywords = read_keywords(words, _FUNCTION)
        return kind.create(
            attributes={**keywords, **header, **signature.attributes, **(attributes or {})},
            regions=[signature.body(r, body)],
        )

    def write(self, p: Printer, op: FuncOp) -> None:
        type = op.type
        signature = spell_signature(p, op, type.inputs, type.results, variadic=type.variadic)
        shown = "sym_name", "function_type", "arg_attrs", "res_attrs", *keys_of(_FUNCTION)
        p.write(f"{_without_defaults(spell_keywords(op, _FUNCTION))} ")
        p.write(f"{SymbolRefAttr(op.sym_name.value)}{signature}")
        p.write(p.attributes(op, *shown, keyword=True))
        if op.body.blocks:
            p.write(" ")
            p.region(op.body, entry_arguments=False)


class Call(Form, terminal="LLVM_CALL_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        words: list[Token],
        callee: SymbolRefAttr | Token,
        uses: list[Token] | None,
        variadic: Type | None,
        attributes: Dictionary,
        types: list[Type],
    ) -> Op:
        signature = r.function_type(types[-1])
        pointer = [callee] if isinstance(callee, Token) else []
        operands = r.values(pointer, types[:-1]) + r.values(uses, signature.inputs)
        named = {
            "callee": None if isinstance(callee, Token) else callee,
            "var_callee_type": TypeAttr(variadic) if variadic else None,
            **read_keywords(words, _CALL),
            **(attributes or {}),
        }
        return kind.create(operands, results=signature.results, attributes=named)

    def write(self, p: Printer, op: CallOp) -> None:
        callee = str(op.callee) if op.callee else p.name(op.operands[0])
        pointer = "" if op.callee else f"{p(op.operands[0].type)}, "
        arguments = op.operands[op.callee is None :]
        variadic = f" vararg({p(op.var_callee_type)})" if op.var_callee_type else ""
        p.write(f"{_without_defaults(spell_keywords(op, _CALL))} {callee}({p.names(arguments)})")
        p.write(variadic + p.attributes(op, "callee", "var_callee_type", "CConv", "TailCallKind"))
        p.write(f" : {pointer}{p.functional_type(arguments, op.results)}")


class Switch(cf_forms.Switch, terminal="LLVM_SWITCH_OP"):
    def write(self, p: Printer, op: SwitchOp) -> None:  # type: ignore[override]
        p.write(f" {p.typed_names([op.flag])}, {spell_edge(p, op, 0)} [")
        for position, case in enumerate(op.cases, 1):
            p.write("," * (position > 1))
            p.newline()
            p.write(f"  {case.signed}: {spell_edge(p, op, position)}")
        p.newline()
        p.write(f"]{p.attributes(op, 'case_values', 'case_operand_segments')}")
