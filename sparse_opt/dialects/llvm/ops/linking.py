"""Ops that speak to the linker and the loader."""

from __future__ import annotations

from sparse_opt.dialects.llvm.attributes import Linkage
from sparse_opt.dialects.llvm.ops.forms import LINKING, keys_of, read_keywords, spell_keywords
from sparse_opt.dialects.llvm.ops.memory import LinkedOp
from sparse_opt.dialects.llvm.types import POINTER
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    Body,
    Flag,
    IntegerAttr,
    Op,
    Result,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    TypeAttr,
    i32,
)
from sparse_opt.ir.traits import NO_TERMINATOR, PURE, SYMBOL, SYMBOL_TABLE, has_parent
from sparse_opt.syntax import Form, Printer, Reader, Tree


class ComdatOp(Op, name="llvm.comdat", traits=[SYMBOL, SYMBOL_TABLE, NO_TERMINATOR]):
    syntax = "$sym_name $body attr-dict"
    sym_name = Attr(StringAttr)
    body = Body("at most one")


class ComdatSelectorOp(Op, name="llvm.comdat_selector", traits=[SYMBOL, has_parent("llvm.comdat")]):
    syntax = "$sym_name $comdat attr-dict"
    sym_name = Attr(StringAttr)
    comdat = Attr(IntegerAttr, cases=("any", "exactmatch", "largest", "nodeduplicate", "samesize"))


class _HooksOp(Op):
    """Functions that run when the program starts, or ends."""

    priorities = Attr(ArrayAttr)
    data = Attr(ArrayAttr)

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        functions = self.attributes[self.name.removeprefix("llvm.mlir.global_")]
        assert isinstance(functions, ArrayAttr)
        if not len(functions.items) == len(self.priorities.items) == len(self.data.items):
            raise self.error("needs a priority and data for each function")
        for name in functions:
            _verify_function(self, name, symbols)


def _verify_function(op: Op, name: object, symbols: SymbolTables) -> None:
    found = symbols.lookup(op, name) if isinstance(name, SymbolRefAttr) else None
    if found is None or found.name not in ("llvm.func", "llvm.mlir.alias"):
        raise op.error(f"names {name}, which is not an llvm.func")


_HOOKS = "`,` `priorities` `=` $priorities `,` `data` `=` $data attr-dict"


class GlobalCtorsOp(_HooksOp, name="llvm.mlir.global_ctors"):
    syntax = f"`ctors` `=` $ctors {_HOOKS}"
    ctors = Attr(ArrayAttr)


class GlobalDtorsOp(_HooksOp, name="llvm.mlir.global_dtors"):
    syntax = f"`dtors` `=` $dtors {_HOOKS}"
    dtors = Attr(ArrayAttr)


class LinkerOptionsOp(Op, name="llvm.linker_options", traits=[has_parent("builtin.module")]):
    syntax = "$options attr-dict"
    options = Attr(ArrayAttr)


class ModuleFlagsOp(Op, name="llvm.module_flags", traits=[has_parent("builtin.module")]):
    syntax = "$flags attr-dict"
    flags = Attr(ArrayAttr)


class DSOLocalEquivalentOp(Op, name="llvm.dso_local_equivalent", traits=[PURE]):
    syntax = "$function_name attr-dict `:` type($res)"
    function_name = Attr(SymbolRefAttr)
    res = Result(POINTER)

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        _verify_function(self, self.function_name, symbols)


class AliasOp(LinkedOp, name="llvm.mlir.alias"):
    """Another name for the address that its region gives."""

    alias_type = Attr(TypeAttr)
    thread_local = Flag(key="thread_local_")
    initializer = Body()


class IFuncOp(LinkedOp, name="llvm.mlir.ifunc"):
    """A function that its resolver chooses when the program is loaded."""

    i_func_type = Attr(TypeAttr)
    resolver = Attr(SymbolRefAttr)
    resolver_type = Attr(TypeAttr)
    address_space = Attr(IntegerAttr, default=IntegerAttr(0, i32))
    linkage = Attr(Linkage)

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        _verify_function(self, self.resolver, symbols)


def _head(p: Printer, op: LinkedOp) -> str:
    return f"{spell_keywords(op, LINKING)} {SymbolRefAttr(op.sym_name.value)}"


class Alias(Form, of=[AliasOp]):
    rule = 'llvm_words SYMBOL_REF [DICTIONARY] ":" TYPE region'

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        words, name, attributes, type, body = parts
        header = {"sym_name": StringAttr(name.name), "alias_type": TypeAttr(type)}
        return kind.create(
            attributes={**read_keywords(words, LINKING), **header, **(attributes or {})},
            regions=[r.region(body)],
        )

    def write(self, p: Printer, op: AliasOp) -> None:
        attributes = p.attributes(op, "sym_name", "alias_type", *keys_of(LINKING))
        p.write(f"{_head(p, op)}{attributes} : {p(op.alias_type)} ")
        p.region(op.initializer)


class IFunc(Form, of=[IFuncOp]):
    rule = 'llvm_words SYMBOL_REF ":" TYPE "," TYPE SYMBOL_REF [DICTIONARY]'

    def read(self, r: Reader, kind: type[Op], *parts: Tree) -> Op:
        words, name, type, resolver_type, resolver, attributes = parts
        header = {
            "sym_name": StringAttr(name.name),
            "i_func_type": TypeAttr(type),
            "resolver_type": TypeAttr(resolver_type),
            "resolver": resolver,
        }
        keywords = read_keywords(words, LINKING)
        return kind.create(attributes={**keywords, **header, **(attributes or {})})

    def write(self, p: Printer, op: IFuncOp) -> None:
        shown = "sym_name", "i_func_type", "resolver", "resolver_type", *keys_of(LINKING)
        p.write(f"{_head(p, op)} : {p(op.i_func_type)}, {p(op.resolver_type)} {op.resolver}")
        p.write(p.attributes(op, *shown))
