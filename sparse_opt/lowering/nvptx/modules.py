"""Lowers what a gpu.module holds to the llvm and nvvm dialects."""

from __future__ import annotations

from collections.abc import Container

from sparse_opt.dialects import func, gpu, memref, nvvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import (
    DYNAMIC,
    UNIT,
    ArrayAttr,
    Attribute,
    Builder,
    DictionaryAttr,
    IntegerAttr,
    MemRefType,
    Op,
    Value,
    before,
    start_of,
)
from sparse_opt.ir.symbols import symbol_references
from sparse_opt.lowering.by_dialect import lower_selected
from sparse_opt.lowering.driver import lower_to_llvm
from sparse_opt.lowering.library_names import is_math_function
from sparse_opt.lowering.nvptx.complex_functions import define_complex_functions
from sparse_opt.lowering.nvptx.libdevice import call_libdevice
from sparse_opt.lowering.nvptx.refusals import check_for_device
from sparse_opt.lowering.nvptx.spaces import SHARED, space_of
from sparse_opt.lowering.own_names import is_defined
from sparse_opt.lowering.program import LoweringOptions, Program

KERNEL = "nvvm.kernel"
MOST_THREADS = "nvvm.maxntid"

_KNOWN_SIZES = ("known_block_size", "known_grid_size", "known_cluster_size")
_OF_ATTRIBUTIONS = ("workgroup_attributions", "workgroup_attrib_attrs", "private_attrib_attrs")
_ORDERING = (nvvm.BarrierOp.name, nvvm.SyncWarpOp.name, "llvm.fence", "llvm.inline_asm")


def lower_device_code(
    module: gpu.ModuleOp, options: LoweringOptions, dialects: Container[str] | None = None
) -> None:
    """With `dialects`, the ops of all others stay, between casts."""
    for op in module.walk():
        check_for_device(op)
    for op in module.children():
        if isinstance(op, gpu.FuncOp):
            _to_plain_function(op)
    if dialects is None:
        lower_to_llvm(module, options)
    else:
        lower_selected(module, lambda op: _is_own(op) or op.dialect in dialects, options)
    _let_barriers_order_memory(module)
    for step in (define_complex_functions, call_libdevice):
        program = Program(module, options)
        step(program)
        program.add_support()
    used = {symbol.name for op in module.walk() for symbol in symbol_references(op)}
    for op in module.children():
        name = op.sym_name.value if isinstance(op, ops.FuncOp) and not is_defined(op) else ""
        if is_math_function(name) and name not in used:
            op.erase()


def _let_barriers_order_memory(module: Op) -> None:
    """To LLVM, `noalias` says that no other thread writes there, even across a barrier."""
    functions = [op for op in module.children() if isinstance(op, ops.FuncOp | func.FuncOp)]
    waiting = [f for f in functions if any(op.name in _ORDERING for op in f.walk())]
    is_any_called = any(KERNEL not in function.attributes for function in waiting)
    for function in functions if is_any_called else waiting:
        if function.arg_attrs:
            function.arg_attrs = ArrayAttr(tuple(map(_open_to_others, function.arg_attrs)))


def _open_to_others(marks: Attribute) -> Attribute:
    if not isinstance(marks, DictionaryAttr) or "llvm.readonly" in marks.mapping:
        return marks
    return DictionaryAttr(tuple(entry for entry in marks.entries if entry[0] != "llvm.noalias"))


def _is_own(op: Op) -> bool:
    """What is, or has been, an op of the gpu dialect inside the module."""
    holder = op.parent_op if isinstance(op, func.ReturnOp) else op
    was_gpu = holder is not None and gpu.KERNEL in holder.attributes
    return was_gpu or (op.dialect == "gpu" and not isinstance(op, gpu.ModuleOp))


def _to_plain_function(op: gpu.FuncOp) -> None:
    """A func.func, whose attributions are allocas."""
    entry = op.body.entry
    b = Builder(start_of(entry), op.loc)
    for buffers, marks, is_shared in (
        (op.workgroup_attributions, op.workgroup_attrib_attrs, True),
        (op.private_attributions, op.private_attrib_attrs, False),
    ):
        listed = dict(enumerate(marks or ()))
        for number, buffer in enumerate(buffers):
            type = buffer.typed(MemRefType)
            if DYNAMIC in type.shape:
                raise op.error(f"needs a static shape for its attribution of type {type}")
            buffer.replace_uses(_attribution(b, type, listed.get(number), is_shared=is_shared))
    del entry.arguments[op.first_attribution :]
    for end in op.find_all(gpu.ReturnOp):
        func.return_(Builder(before(end), end.loc), end.operands)
        end.erase()
    attributes: dict[str, Attribute | None] = {
        f"gpu.{key}" if key in _KNOWN_SIZES else key: value
        for key, value in op.attributes.items()
        if key not in _OF_ATTRIBUTIONS
    }
    if op.is_kernel:
        attributes |= {KERNEL: UNIT, MOST_THREADS: op.known_block_size}
        attributes["nvvm.cluster_dim"] = op.known_cluster_size
    Builder(before(op), op.loc).create(func.FuncOp, attributes=attributes, regions=[op.body.take()])
    op.erase()


def _attribution(
    b: Builder, type: MemRefType, marks: Attribute | None, *, is_shared: bool
) -> Value:
    given = marks.mapping.get("llvm.align") if isinstance(marks, DictionaryAttr) else None
    alignment = given.value if isinstance(given, IntegerAttr) else None
    if not is_shared or space_of(type) == SHARED:
        return memref.alloca(b, type, alignment=alignment)
    shared = memref.alloca(b, type.replace(memory_space=gpu.WORKGROUP), alignment=alignment)
    return b.value(memref.MemorySpaceCastOp, shared, type=type)
