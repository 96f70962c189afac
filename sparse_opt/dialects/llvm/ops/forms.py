"""The custom syntax of globals, functions, calls and switches: see grammar/llvm.lark."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sparse_opt.dialects.cf import forms as cf_forms
from sparse_opt.dialects.cf.forms import read_edge, spell_edge
from sparse_opt.dialects.func.signature import Signature, spell_signature
from sparse_opt.dialects.llvm.attributes import (
    UNNAMED_ADDRESSES,
    VISIBILITIES,
    CallingConvention,
    Linkage,
    TailCallKind,
)
from sparse_opt.dialects.llvm.ops.calls import (
    SHOWN_IN_CALLS,
    read_bundles,
    read_call_types,
    spell_bundles,
    spell_call_types,
)
from sparse_opt.dialects.llvm.ops.control import CallingOp, CallOp, FuncOp, SwitchOp
from sparse_opt.dialects.llvm.ops.memory import GlobalOp
from sparse_opt.dialects.llvm.records import Record
from sparse_opt.dialects.llvm.types import ArrayType, FunctionType, string_bytes, void
from sparse_opt.ir import (
    UNIT,
    Attribute,
    IntegerAttr,
    Malformed,
    Op,
    StringAttr,
    SymbolRefAttr,
    Type,
    TypeAttr,
    i8,
    i32,
    registry,
)
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_keyword

Keywords = Mapping[str, tuple[str, Attribute]]
"""The attribute that each keyword sets, in the order in which keywords are written."""


def _numbered(key: str, words: Sequence[str]) -> Keywords:
    """For an attribute that is a position in `words`; the first is never written."""
    return {word: (key, IntegerAttr(n)) for n, word in enumerate(words) if n and word}


def read_keywords(words: Sequence[Token], table: Keywords) -> dict[str, Attribute]:
    return dict(table[read_keyword(word, list(table))] for word in words)


def spell_keywords(op: Op, table: Keywords) -> str:
    return "".join(
        f" {word}" for word, (k, value) in table.items() if op.attributes.get(k) is value
    )


def keys_of(table: Keywords) -> list[str]:
    return [key for key, _ in table.values()]


LINKING: Keywords = {
    **{word: ("linkage", Linkage(word)) for word in Linkage.cases},
    **_numbered("visibility_", VISIBILITIES),
    "thread_local": ("thread_local_", UNIT),
    **_numbered("unnamed_addr", UNNAMED_ADDRESSES),
}
_GLOBAL: Keywords = {**LINKING, "constant": ("constant", UNIT)}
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


class Global(Form, of=[GlobalOp]):
    rule = "_llvm_global"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        words: list[Token],
        name: SymbolRefAttr,
        value: Attribute | None,
        comdat: SymbolRefAttr | None,
        attributes: Dictionary,
        type: Type | None,
        initializer: Tree | None,
    ) -> Op:
        if type is None:
            if not isinstance(value, StringAttr):
                raise Malformed("only a string can do without the global's type")
            type = ArrayType(len(string_bytes(value)), i8)
        header = {
            "sym_name": StringAttr(name.name),
            "value": value,
            "global_type": TypeAttr(type),
            "comdat": comdat,
        }
        return kind.create(
            attributes={**read_keywords(words, _GLOBAL), **header, **(attributes or {})},
            regions=[r.region(initializer)],
        )

    def write(self, p: Printer, op: GlobalOp) -> None:
        value = p(op.value) if op.value else ""
        p.write(f"{spell_keywords(op, _GLOBAL)} {SymbolRefAttr(op.sym_name.value)}({value})")
        p.write(f" comdat({op.comdat})" if op.comdat else "")
        shown = "sym_name", "value", "comdat", "global_type", *keys_of(_GLOBAL)
        p.write(p.dictionary({k: a for k, a in op.attributes.items() if k not in shown}))
        if not isinstance(op.value, StringAttr):
            p.write(f" : {p(op.global_type.value)}")
        if op.initializer.blocks:
            p.write(" ")
            p.region(op.initializer)


def _vscale_range(bounds: Sequence[int]) -> Attribute:
    kind = registry.find_attribute("llvm.vscale_range")
    assert kind is not None and issubclass(kind, Record)
    return kind(tuple(IntegerAttr(bound, i32) for bound in bounds))


class Function(Form, of=[FuncOp]):
    rule = "_llvm_func"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        words: list[Token],
        name: SymbolRefAttr,
        parameters: list[Tree],
        results: Tree | None,
        vscale: list[int] | None,
        comdat: SymbolRefAttr | None,
        attributes: Dictionary,
        body: Tree | None,
    ) -> Op:
        variadic = parameters[0] == "variadic"
        signature = Signature([parameters[1:], results])
        if len(signature.results) > 1:
            raise Malformed("an llvm.func has at most one result; return a struct")
        type = FunctionType((*signature.results, void)[0], signature.inputs, variadic)
        header = {
            "sym_name": StringAttr(name.name),
            "function_type": TypeAttr(type),
            "comdat": comdat,
            "vscale_range": _vscale_range(vscale) if vscale else None,
        }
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
        if isinstance(vscale := op.attributes.get("vscale_range"), Record):
            bounds = [str(n.value) for n in vscale.values if isinstance(n, IntegerAttr)]
            p.write(f" vscale_range({', '.join(bounds)})")
        p.write(f" comdat({op.comdat})" if op.comdat else "")
        p.write(p.attributes(op, *shown, "vscale_range", "comdat", keyword=True))
        if op.body.blocks:
            p.write(" ")
            p.region(op.body, entry_arguments=False)


class Call(Form, of=[CallOp]):
    """Also that of llvm.invoke, which has successors."""

    rule = "_llvm_call"

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        words, callee, uses, edges, variadic, bundles, attributes, callee_type, types = parts
        if bool(edges) == (kind is CallOp):
            raise Malformed("llvm.invoke has 'to' and 'unwind' blocks, and llvm.call has none")
        signature = read_call_types(types)
        pointer = [callee] if isinstance(callee, Token) else []
        operands = r.values(pointer, [callee_type] if callee_type else [])
        operands += r.values(uses, signature.inputs)
        targets = [read_edge(r, edge) for edge in edges or ()]
        bundled, tags = read_bundles(r, bundles)
        named = {
            "callee": None if isinstance(callee, Token) else callee,
            "var_callee_type": TypeAttr(variadic) if variadic else None,
            **read_keywords(words, _CALL),
            **tags,
            **signature.attributes,
            **(attributes or {}),
        }
        return kind.create(
            operands,
            *(passed for _, passed in targets),
            bundled,
            results=signature.results,
            attributes=named,
            successors=[block for block, _ in targets],
        )

    def write(self, p: Printer, op: CallingOp) -> None:
        callee = str(op.callee) if op.callee else p.name(op.operands[0])
        pointer = "" if op.callee else f"{p(op.operands[0].type)}, "
        arguments = op.callee_operands[op.callee is None :]
        p.write(f"{_without_defaults(spell_keywords(op, _CALL))} {callee}({p.names(arguments)})")
        if op.successors:
            p.write(f" to {spell_edge(p, op, 0)} unwind {spell_edge(p, op, 1)}")
        p.write(f" vararg({p(op.var_callee_type)})" if op.var_callee_type else "")
        shown = "callee", "var_callee_type", "CConv", "TailCallKind", *SHOWN_IN_CALLS
        p.write(spell_bundles(p, op) + p.attributes(op, *shown))
        p.write(f" : {pointer}{spell_call_types(p, op, arguments)}")


class Switch(cf_forms.Switch, of=[SwitchOp]):
    rule = "_llvm_switch"

    def write(self, p: Printer, op: SwitchOp) -> None:  # type: ignore[override]
        p.write(f" {p.typed_names([op.flag])}, {spell_edge(p, op, 0)} [")
        for position, case in enumerate(op.cases, 1):
            p.write("," * (position > 1))
            p.newline()
            p.write(f"  {case.signed}: {spell_edge(p, op, position)}")
        p.newline()
        p.write(f"]{p.attributes(op, 'case_values', 'case_operand_segments')}")
