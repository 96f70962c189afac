"""The custom syntax of builtin ops: see grammar/builtin.lark."""

from __future__ import annotations

from sparse_opt.dialects.builtin.ops import ModuleOp
from sparse_opt.ir import Block, Op, StringAttr, SymbolRefAttr
from sparse_opt.ir.symbols import symbol_name
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Tree


class Module(Form, of=[ModuleOp]):
    rule = "_builtin_module"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        name: SymbolRefAttr | None,
        attributes: Dictionary,
        body: Tree,
    ) -> Op:
        region = r.region(body)
        if not region.blocks:
            region.insert(Block())
        named = {"sym_name": name and StringAttr(name.name), **(attributes or {})}
        return kind.create(attributes=named, regions=[region])

    def write(self, p: Printer, op: Op) -> None:
        name = symbol_name(op)
        symbol = "" if name is None else f" {SymbolRefAttr(name)}"
        p.write(f"{symbol}{p.attributes(op, 'sym_name', keyword=True)} ")
        p.region(op.regions[0])
