"""Outlines launches for compiling, and sees to the functions and globals that they name."""

from __future__ import annotations

from collections import Counter

from sparse_opt.dialects import builtin, func, gpu, memref
from sparse_opt.ir import (
    Location,
    MemRefType,
    Op,
    StringAttr,
    SymbolRefAttr,
    SymbolTables,
    Value,
    note,
)
from sparse_opt.ir.effects import EffectKind, all_effects
from sparse_opt.ir.symbols import symbol_name, symbol_references, symbol_visibility
from sparse_opt.ir.traits import TERMINATOR
from sparse_opt.lowering.nvptx.spaces import SHARED, space_of
from sparse_opt.lowering.own_names import is_defined, unused_name
from sparse_opt.passes.registry import named_pass


def outline_launches(root: Op) -> None:
    if root.find_all(gpu.LaunchOp):
        named_pass("gpu-launch-sink-index-computations").run(root)
        named_pass("gpu-kernel-outlining").run(root)
    for container in root.find_all(builtin.ModuleOp):
        _drop_originals(container)
        _check_copied_globals(container)
    _embed_constants(root)


def _embed_constants(root: Op) -> None:
    """Folding moves a kernel's constant tensors out of it, where they become the host's memory."""
    symbols = SymbolTables()
    launches = root.find_all(gpu.LaunchFuncOp)
    counts = Counter(launch.kernel for launch in launches)
    for launch in launches:
        kernel = symbols.lookup(launch, launch.kernel)
        if not isinstance(kernel, gpu.FuncOp) or counts[launch.kernel] > 1:
            continue
        for value, argument in zip(launch.kernel_operands, kernel.arguments, strict=False):
            source = value.defined_by(memref.GetGlobalOp)
            table = source and symbols.lookup(source, source.symbol)
            if (
                source
                and isinstance(table, memref.GlobalOp)
                and table.constant
                and is_defined(table)
            ):
                taken = {symbol_name(op) or "" for op in kernel.block}
                copy = kernel.block.insert(table.clone(), kernel)
                copy.sym_name = StringAttr(unused_name(copy.sym_name.value, taken))
                read = kernel.body.entry.insert(source.clone(), kernel.body.entry.first)
                read.symbol = SymbolRefAttr(copy.sym_name.value)
                argument.replace_uses(read.result)


def _drop_originals(container: Op) -> None:
    """Of the functions that outlining has copied, if the host has no use for them."""
    for address in container.find_all(func.ConstantOp):
        if not address.result.users:
            address.erase()
    modules = [op for op in container.children() if isinstance(op, gpu.ModuleOp)]
    copied = {symbol_name(op) for module in modules for op in module.children()}
    unused = {
        op.sym_name.value: op
        for op in container.children()
        if isinstance(op, func.FuncOp)
        and op.sym_name.value in copied
        and symbol_visibility(op) == "private"
    }
    users = [op for op in container.children() if op not in (*modules, *unused.values())]
    for user in users if unused else ():
        names = [symbol.name for op in user.walk() for symbol in symbol_references(op)]
        users += [unused.pop(name) for name in names if name in unused]
    for op in unused.values():
        op.erase()


def _check_copied_globals(container: Op) -> None:
    """The host and each gpu.module have their own, so none sees what another writes."""
    symbols = SymbolTables()
    readers: dict[tuple[str, Location], dict[Op, memref.GetGlobalOp]] = {}
    written = set()
    for op in container.find_all(memref.GetGlobalOp):
        copy = symbols.lookup(op, op.symbol)
        if (
            isinstance(copy, memref.GlobalOp)
            and not copy.constant
            and space_of(copy.type) != SHARED
        ):
            original = op.symbol.name, copy.loc
            readers.setdefault(original, {}).setdefault(copy, op)
            if copy.loc.file_location() and _may_be_written(op.memref):
                written.add(original)
    for original, copies in readers.items():
        first, *others = copies.values()
        if others and original in written:
            raise others[-1].error(
                f"names {first.symbol}, which is written, but the host and each launch have their "
                "own; pass a buffer from gpu.alloc",
                note(first.loc, "this names another copy"),
            )


def _may_be_written(buffer: Value) -> bool:
    for user in buffer.users:
        effects = all_effects(user)
        if effects is None or user.successors or user.regions or TERMINATOR in user.traits:
            return True
        if any(e.kind is EffectKind.WRITE and e.value in (None, buffer) for e in effects):
            return True
        if any(isinstance(v.type, MemRefType) and _may_be_written(v) for v in user.results):
            return True
    return False
