"""Keeps a program's own functions and globals apart from the library's of the same names."""

from __future__ import annotations

from collections.abc import Container, Mapping

from sparse_opt.dialects import func, memref
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import ArrayAttr, Op, StringAttr, SymbolRefAttr
from sparse_opt.ir.symbols import nearest_symbol_table, symbol_name
from sparse_opt.lowering.library_names import is_known_to_llvm, reachable_names

_NOT_BUILT_IN = StringAttr("nobuiltin")


def is_defined(op: Op) -> bool:
    """Whether a symbol is the program's own, and not one that it expects of a library."""
    if isinstance(op, memref.GlobalOp):
        return op.initial_value is not None
    if isinstance(op, ops.GlobalOp):
        is_external = op.linkage.value in ("external", "extern_weak")
        return bool(op.value or op.initializer.blocks or not is_external)
    return isinstance(op, func.FuncOp | ops.FuncOp) and bool(op.regions[0].blocks)


def unused_name(name: str, taken: Container[str]) -> str:
    name += "_"
    while name in taken:
        name += "_"
    return name


def rename_symbols(module: Op, names: Mapping[str, str]) -> None:
    """Renames children of `module`, all at once, and their uses."""
    for child in module.children():
        if (name := symbol_name(child)) is not None and name in names:
            child.attributes["sym_name"] = StringAttr(names[name])
        if nearest_symbol_table(child) is not module:
            continue
        for op in child.walk():
            for key, value in op.attributes.items():
                if isinstance(value, SymbolRefAttr) and value.name in names:
                    op.attributes[key] = SymbolRefAttr(names[value.name], value.nested)


def yield_to_library(module: Op, stand_ins: Mapping[str, str]) -> None:
    """For a lowered module, which has declared some library functions under `stand_ins`.

    A symbol gets an underscore after its name if the code may call the library's. Otherwise it
    keeps the name that its callers know, and LLVM is told not to recognise it.
    """
    symbols = {name: op for op in module.children() if (name := symbol_name(op))}
    known = [name for name, op in symbols.items() if is_known_to_llvm(name) and is_defined(op)]
    if not known and not stand_ins:
        return
    imports = [*stand_ins, *(name for name, op in symbols.items() if not is_defined(op))]
    reached = reachable_names(known, {op.name for op in module.walk()}, imports)
    names = {stand_in: name for name, stand_in in stand_ins.items()}
    taken = set(symbols)
    for name in dict.fromkeys([*stand_ins, *reached]):
        names[name] = unused_name(name, taken)
        taken.add(names[name])
    for name in known:
        function = symbols[name]
        if isinstance(function, ops.FuncOp) and name not in names:
            others = [entry for entry in function.passthrough or () if entry is not _NOT_BUILT_IN]
            function.passthrough = ArrayAttr((*others, _NOT_BUILT_IN))
    rename_symbols(module, names)
