"""The custom syntax of func ops: see grammar/func.lark."""

from __future__ import annotations

from sparse_opt.dialects.func.ops import FuncOp, FunctionLikeOp
from sparse_opt.dialects.func.signature import Signature, spell_signature
from sparse_opt.ir import FunctionType, Malformed, Op, StringAttr, SymbolRefAttr, TypeAttr
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Token, Tree
from sparse_opt.syntax.dialect_symbols import read_keyword

_IN_HEADER = ("sym_name", "sym_visibility", "function_type")


class Function(Form, of=[FuncOp]):
    rule = "_func_func"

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

    def write(self, p: Printer, op: FunctionLikeOp) -> None:
        visibility = f" {op.sym_visibility.value}" if op.sym_visibility else ""
        signature = spell_signature(p, op, op.type.inputs, op.type.results)
        attributes = p.attributes(op, *_IN_HEADER, "arg_attrs", "res_attrs", keyword=True)
        p.write(f"{visibility} {op.symbol}{signature}{attributes}")
        if op.body.blocks:
            p.write(" ")
            p.region(op.body, entry_arguments=False)
