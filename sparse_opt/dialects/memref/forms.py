"""The irregular syntax of memref ops: see grammar/memref.lark."""

from __future__ import annotations

from sparse_opt.dialects.memref.allocation import (
    AllocaScopeOp,
    AllocaScopeReturnOp,
    GlobalOp,
)
from sparse_opt.ir import (
    UNIT,
    Attribute,
    Malformed,
    MemRefType,
    Op,
    StringAttr,
    TensorType,
    Type,
    TypeAttr,
)
from sparse_opt.syntax import Dictionary, Form, Printer, Reader, Tree
from sparse_opt.syntax.dialect_symbols import read_keyword
from sparse_opt.syntax.elements_reader import read_elements


class Global(Form, of=[GlobalOp]):
    rule = "_memref_global"

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        visibility, constant, symbol, type, contents, attributes = parts
        if not isinstance(type, MemRefType) or not type.is_static:
            raise Malformed(f"a global is a memref of static shape, not {type}")
        own: dict[str, Attribute] = {"sym_name": StringAttr(symbol.name), "type": TypeAttr(type)}
        if visibility is not None:
            own["sym_visibility"] = StringAttr(visibility)
        if constant:
            own[read_keyword(constant, ["constant"])] = UNIT
        if contents and contents.text == "uninitialized":
            own["initial_value"] = UNIT
        elif contents:
            own["initial_value"] = read_elements(contents, TensorType(type.shape, type.element))
        return kind.create(attributes={**(attributes or {}), **own})

    def write(self, p: Printer, op: GlobalOp) -> None:
        visibility = f" {op.sym_visibility}" if op.sym_visibility else ""
        p.write(f"{visibility}{' constant' * op.constant} {op.symbol} : {p(op.type)}")
        contents = op.initial_value
        if contents:
            p.write(
                f" = {'uninitialized' if contents is UNIT else p(contents).rsplit(' : ', 1)[0]}"
            )
        p.write(p.attributes(op, "sym_name", "sym_visibility", "constant", "type", "initial_value"))


class AllocaScope(Form, of=[AllocaScopeOp]):
    rule = "_memref_alloca_scope"

    def read(
        self,
        r: Reader,
        kind: type[Op],
        results: list[Type] | None,
        body: Tree,
        attributes: Dictionary,
    ) -> Op:
        region = r.region(body, terminator=AllocaScopeReturnOp)
        return kind.create(results=results or (), attributes=attributes, regions=[region])

    def write(self, p: Printer, op: AllocaScopeOp) -> None:
        p.write(f"  -> ({p.types(op.results)}) " if op.results else "  ")
        p.region(op.body_region, entry_arguments=False, terminator=bool(op.results))
        p.write(p.attributes(op))
