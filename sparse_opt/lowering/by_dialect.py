"""Lowers the ops of some dialects and leaves the rest, so that other passes can take turns."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from sparse_opt.dialects import func, memref
from sparse_opt.ir import FunctionType, MemRefType, Op, Region, Type, UnrankedMemRefType
from sparse_opt.ir.dominance import definitions_first
from sparse_opt.ir.symbols import nearest_symbol_table
from sparse_opt.ir.traits import SYMBOL_TABLE
from sparse_opt.lowering.definitions import lower_function, lower_global, replace_definitions
from sparse_opt.lowering.in_place import InPlace, KeepingBody
from sparse_opt.lowering.own_names import yield_to_library
from sparse_opt.lowering.program import LoweringOptions, Program
from sparse_opt.lowering.types import UnlowerableError, llvm_type, static_numbers


def lower_selected(root: Op, is_selected: Callable[[Op], bool], options: LoweringOptions) -> None:
    """Lowers those of the selected ops inside `root` whose types LLVM has."""
    module = nearest_symbol_table(root)
    if module is None:
        raise root.error("must stand in a module to be lowered")
    # A nested module is lowered by itself, and a masked op by the rule of its mask.
    ops = definitions_first(
        root, lambda op: SYMBOL_TABLE not in op.traits and op.name != "vector.mask"
    )
    for nested in ops:
        if SYMBOL_TABLE in nested.traits:
            lower_selected(nested, is_selected, options)
    ops = [op for op in ops if is_selected(op) and _has_llvm_types(op)]
    if not ops:
        return
    _lower_definitions(Program(module, options), ops)
    program = Program(module, options)
    # The rule of an op with a region may move the ops in it, so those come after.
    for op in ops:
        if op.regions and not op.erased:
            InPlace(program).replace([op])
    plain = [op for op in ops if not op.erased and not op.regions]
    InPlace(program).replace(_movable(plain))
    program.add_support()
    yield_to_library(module, program.stand_ins)


def _is_lowerable(type: Type) -> bool:
    if isinstance(type, FunctionType):
        return all(map(_is_lowerable, (*type.inputs, *type.results)))
    try:
        llvm_type(type)
        if isinstance(type, MemRefType):
            static_numbers(type)
    except UnlowerableError:
        return False
    return not isinstance(type, MemRefType | UnrankedMemRefType) or _is_lowerable(type.element)


def _has_llvm_types(op: Op) -> bool:
    if isinstance(op, func.FuncOp | memref.GlobalOp):
        return _is_lowerable(op.type)
    return all(map(_is_lowerable, {*op.operand_types, *op.result_types}))


def _lower_definitions(program: Program, ops: Iterable[Op]) -> None:
    replacements: list[tuple[Op, list[Op]]] = []
    for op in ops:
        try:
            if isinstance(op, func.FuncOp):
                replacements.append((op, lower_function(program, op, KeepingBody)))
            elif isinstance(op, memref.GlobalOp):
                replacements.append((op, lower_global(program, op)))
        except UnlowerableError as fault:
            raise op.error(str(fault)) from None
    replace_definitions(replacements)


def _movable(ops: list[Op]) -> list[Op]:
    """A return stays if its function does, and so do a region's branches unless all can go."""
    branches = {op for op in ops if op.successors}
    stuck: set[Region | None] = set()
    for op in branches:
        for block in op.successors:
            changes = any(llvm_type(type) is not type for type in block.argument_types)
            if changes and not branches.issuperset(block.users):
                stuck.add(block.parent)
    return [
        op
        for op in ops
        if not (op.successors and op.block.parent in stuck)
        and not (isinstance(op, func.ReturnOp) and isinstance(op.parent_op, func.FuncOp))
    ]
