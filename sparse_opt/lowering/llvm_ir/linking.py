"""What a module says to the linker and the loader."""

from __future__ import annotations

from sparse_opt.dialects.llvm.ops import linking
from sparse_opt.ir import ArrayAttr, Attribute, IntegerAttr, Op, SymbolRefAttr
from sparse_opt.lowering.llvm_ir.constants import initializer_text, symbol, type_text
from sparse_opt.lowering.llvm_ir.parameters import linkage
from sparse_opt.lowering.types import UnlowerableError

_SELECTIONS = ("any", "exactmatch", "largest", "nodeduplicate", "samesize")
_HOOK = "{ i32, ptr, ptr }"


def _pointer(target: Attribute) -> str:
    return f"ptr {symbol(target.name) if isinstance(target, SymbolRefAttr) else 'null'}"


def _hooks(name: str, functions: ArrayAttr, priorities: ArrayAttr, data: ArrayAttr) -> str:
    numbers = [number.value for number in priorities if isinstance(number, IntegerAttr)]
    entries = [
        f"{_HOOK} {{ i32 {priority}, {_pointer(function)}, {_pointer(key)} }}"
        for function, priority, key in zip(functions, numbers, data, strict=True)
    ]
    return f"@llvm.{name} = appending global [{len(entries)} x {_HOOK}] [{', '.join(entries)}]"


def linking_text(op: Op) -> str:
    match op:
        case linking.ComdatOp():
            return "\n".join(map(linking_text, op.children()))
        case linking.ComdatSelectorOp():
            return f"${symbol(op.sym_name.value)[1:]} = comdat {_SELECTIONS[op.comdat.value]}"
        case linking.GlobalCtorsOp():
            return _hooks("global_ctors", op.ctors, op.priorities, op.data)
        case linking.GlobalDtorsOp():
            return _hooks("global_dtors", op.dtors, op.priorities, op.data)
        case linking.AliasOp():
            address = initializer_text(op.initializer.entry)
            meant = f"{type_text(op.alias_type.value)}, ptr {address}"
            words = f"{linkage(op, is_implied=True)}{' thread_local' * op.thread_local}"
            return f"{symbol(op.sym_name.value)} = {words} alias {meant}"
        case linking.IFuncOp():
            meant = f"{type_text(op.i_func_type.value)}, {_pointer(op.resolver)}"
            return f"{symbol(op.sym_name.value)} = {linkage(op, is_implied=True)} ifunc {meant}"
        case linking.ModuleFlagsOp() | linking.LinkerOptionsOp():
            return ""  # Like all metadata.
    raise UnlowerableError("must stand in a function")
