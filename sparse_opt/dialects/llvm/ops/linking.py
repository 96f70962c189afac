"""Ops that speak to the linker and the loader."""

from __future__ import annotations

from sparse_opt.dialects.llvm.attributes import Linkage
from sparse_opt.dialects.llvm.ops.forms import LINKING, read_keywords
from sparse_opt.dialects.llvm.ops.memory import LinkedOp
from sparse_opt.dialects.llvm.types import POINTER
from sparse_opt.ir import (
    ArrayAttr,
    Attr,
    Attribute,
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
from sparse_opt.syntax import Directive, Printer, Reader, Token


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


class _Linking(Directive):
    """The keywords of `LINKING`, for the attributes that they set."""

    rule = "llvm_words"

    def read(self, r: Reader, words: list[Token]) -> list[Attribute | None]:
        keys = [variable.field.key for variable in self.variables]
        found = read_keywords(words, {w: sets for w, sets in LINKING.items() if sets[0] in keys})
        return list(map(found.get, keys))

    def write(self, p: Printer, *attributes: Attribute | None) -> str:
        held = {(v.field.key, found) for v, found in zip(self.variables, attributes, strict=True)}
        return " ".join(word for word, setting in LINKING.items() if setting in held)


class AliasOp(LinkedOp, name="llvm.mlir.alias"):
    """Another name for the address that its region gives."""

    syntax = (
        "linking($linkage, $visibility, $thread_local, $unnamed_addr) $sym_name attr-dict"
        " `:` $alias_type $initializer"
    )
    directives = (_Linking,)
    alias_type = Attr(TypeAttr)
    thread_local = Flag(key="thread_local_")
    initializer = Body()


class IFuncOp(LinkedOp, name="llvm.mlir.ifunc"):
    """A function that its resolver chooses when the program is loaded."""

    syntax = (
        "linking($linkage, $visibility, $unnamed_addr) $sym_name"
        " `:` $i_func_type `,` $resolver_type $resolver attr-dict"
    )
    directives = (_Linking,)
    i_func_type = Attr(TypeAttr)
    resolver = Attr(SymbolRefAttr)
    resolver_type = Attr(TypeAttr)
    address_space = Attr(IntegerAttr, default=IntegerAttr(0, i32))
    linkage = Attr(Linkage)

    def verify_symbol_uses(self, symbols: SymbolTables) -> None:
        _verify_function(self, self.resolver, symbols)
