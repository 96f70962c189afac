"""The custom syntax of builtin ops: see grammar/builtin.lark."""

from __future__ import annotations

from sparse_opt.ir import Block, Op, StringAttr, SymbolRefAttr, Type
from sparse_opt.ir.symbols import symbol_name
from sparse_opt.syntax import Form, Printer, Reader, Tree
from sparse_opt.syntax.forms import Dictionary


class Module(Form, terminal="MODULE_OP"):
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


class ConversionCast(Form, terminal="CONVERSION_CAST_OP"):
    def read(
        self,
        r: Reader,
        kind: type[Op],
        inputs: Tree | None,
        outputs: list[Type] | None,
        attributes: Dictionary,
    ) -> Op:
        return kind.create(r.typed_values(inputs), results=outputs or (), attributes=attributes)

    def write(self, p: Printer, op: Op) -> None:
        inputs = f" {p.typed_names(op.operands)}" if op.operands else ""
        p.write(f"{inputs} to {p.types(op.results)}{p.attributes(op)}")
