"""The custom syntax of func ops: see grammar/func.lark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sparse_opt.dialects.func.signature import Signature, spell_signature
from sparse_opt.ir import FunctionType, Malformed, Op, StringAttr, SymbolRefAttr, Type, TypeAttr
from sparse_opt.syntax import Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_keyword
from sparse_opt.syntax.forms import Dictionary

if TYPE_CHECKING:
    from sparse_opt.dialects.func.ops import FuncOp

_IN_HEADER = ("sym_name", "sym_visibility", "function_type")


class Function(Form, terminal="FUNCTION_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        visibility: Token | None,
        name: SymbolRefAttr,
        signature_tree: Tree,
        attributes: Dictionary,
        body: Tree | None,
    ) -> Op:
        signature = Signature(signature_tree)
        for key in _IN_HEADER:
            if key in (attributes or ()):
                raise Malformed(f"'{key}' comes from the function's header; drop the attribute")
        keyword = visibility and read_keyword(visibility, ("public", "private", "nested"))
        header = {
            "sym_name": StringAttr(name.name),
            "sym_visibility": StringAttr(keyword) if keyword else None,
            "function_type": TypeAttr(FunctionType(signature.inputs, signature.results)),
        }
        return kind.create(
            attributes={**header, **signature.attributes, **(attributes or {})},
            regions=[signature.body(r, body)],
        )

    def write(self, p: Printer, op: FuncOp) -> None:
        visibility = f" {op.sym_visibility.value}" if op.sym_visibility else ""
        signature = spell_signature(p, op, op.type.inputs, op.type.results)
        attributes = p.attributes(op, *_IN_HEADER, "arg_attrs", "res_attrs", keyword=True)
        p.write(f"{visibility} {op.symbol}{signature}{attributes}")
        if op.body.blocks:
            p.write(" ")
            p.region(op.body, entry_arguments=False)


class Call(Form, terminal="CALL_OP"):
    """The callee is a symbol, or for an indirect call the first operand."""

    def read(
        self,
        r: Reader,
        kind: type[Op],
        callee: SymbolRefAttr | Token,
        uses: list[Token] | None,
        attributes: Dictionary,
        type: Type,
    ) -> Op:
        signature = r.function_type(type)
        direct = "callee" in kind.declared.attributes
        if direct != isinstance(callee, SymbolRefAttr):
            raise Malformed(f"{kind.name} calls {'a symbol' if direct else 'a value'}")
        operands = r.values(uses, signature.inputs)
        if isinstance(callee, SymbolRefAttr):
            attributes = {"callee": callee, **(attributes or {})}
            return kind.create(operands, results=signature.results, attributes=attributes)
        function = r.value(callee, signature)
        return kind.create(function, operands, results=signature.results, attributes=attributes)

    def write(self, p: Printer, op: Op) -> None:
        direct = "callee" in op.declared.attributes
        callee = p(op.attributes["callee"]) if direct else p.name(op.operands[0])
        operands = op.operands[not direct :]
        p.write(f" {callee}({p.names(operands)}){p.attributes(op, 'callee')}")
        p.write(f" : {p.functional_type(operands, op.results)}")


class Constant(Form, terminal="FUNCTION_CONSTANT_OP"):
    def read(
        self, r: Reader, kind: type[Op], attributes: Dictionary, value: SymbolRefAttr, type: Type
    ) -> Op:
        return kind.create(results=[type], attributes={**(attributes or {}), "value": value})

    def write(self, p: Printer, op: Op) -> None:
        p.write(f"{p.attributes(op, 'value')} {op.attributes['value']} : {p(op.result.type)}")
