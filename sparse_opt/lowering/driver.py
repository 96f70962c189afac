"""Lowers a whole module at once. It builds each function anew, and so needs no casts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sparse_opt.dialects import builtin, func, memref
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import Op
from sparse_opt.lowering import definitions
from sparse_opt.lowering.own_names import yield_to_library
from sparse_opt.lowering.program import LoweringOptions, Program
from sparse_opt.lowering.types import UnlowerableError

_DEFAULTS = LoweringOptions()


def lower_to_llvm(module: Op, options: LoweringOptions = _DEFAULTS) -> None:
    """Rewrites the module in place. What is in the llvm dialect already stays."""
    program = Program(module, options)
    replacements: list[tuple[Op, list[Op]]] = []
    for op in module.children():
        try:
            if type(op) in _TOP_LEVEL:
                if new := _TOP_LEVEL[type(op)](program, op):
                    replacements.append((op, new))
            elif op.dialect != "llvm" and op.name != "gpu.binary":
                raise UnlowerableError("cannot be lowered outside a function; move it into one")
        except UnlowerableError as fault:
            raise op.error(str(fault)) from None
    definitions.replace_definitions(replacements)
    program.add_support()
    yield_to_library(module, program.stand_ins)


def _lower_nested_module(program: Program, op: Op) -> list[Op]:
    lower_to_llvm(op, program.options)
    return []


_TOP_LEVEL: dict[type[Op], Callable[[Program, Any], list[Op]]] = {
    func.FuncOp: definitions.lower_function,
    memref.GlobalOp: definitions.lower_global,
    ops.FuncOp: definitions.lower_llvm_function,
    builtin.ModuleOp: _lower_nested_module,
}
