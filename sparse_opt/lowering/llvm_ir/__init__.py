"""Writes a module of the llvm dialect as the text of LLVM IR."""

from __future__ import annotations

from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.llvm.attributes import UNNAMED_ADDRESSES
from sparse_opt.dialects.llvm.ops.memory import LinkedOp
from sparse_opt.ir import ArrayAttr, Attribute, Op, StringAttr
from sparse_opt.ir.resources import inlined
from sparse_opt.ir.spelling import quote
from sparse_opt.lowering.llvm_ir import unusual as unusual
from sparse_opt.lowering.llvm_ir.body import Body, call_attributes, convention_text
from sparse_opt.lowering.llvm_ir.constants import constant_text, initializer_text, symbol, type_text
from sparse_opt.lowering.llvm_ir.parameters import linkage, parameter_attributes
from sparse_opt.lowering.types import UnlowerableError

_MODULE_SETTINGS = {"llvm.data_layout": "datalayout", "llvm.target_triple": "triple"}
_METADATA = "!0 = !{}\n!1 = !{i32 1}"
_SHORT_LOOP = '!2 = distinct !{!2, !{!"llvm.loop.unroll.runtime.disable"}}'


def to_llvm_ir(module: Op, *, short_loops: bool = False) -> str:
    """Intrinsics are called by their plain names, which LLVM declares and mangles on reading.

    With `short_loops`, LLVM neither unrolls a loop of unknown length nor makes it a call of memcpy.
    Both cost more than they save on the few entries of a sparse row.
    """
    lines = [
        f"target {word} = {module.attributes[key]}"
        for key, word in _MODULE_SETTINGS.items()
        if key in module.attributes
    ]
    for op in module.children():
        try:
            lines.append(_definition(op, short_loops=short_loops))
        except UnlowerableError as fault:
            raise op.error(str(fault)) from None
    text = "\n".join([*lines, _SHORT_LOOP] if short_loops else lines)
    return f"{text}\n{_METADATA}\n" if ", !" in text else f"{text}\n"


def _definition(op: Op, *, short_loops: bool) -> str:
    if isinstance(op, ops.GlobalOp):
        return _global(op)
    if isinstance(op, ops.FuncOp):
        return _function(op, short_loops=short_loops)
    if op.dialect != "llvm":
        raise UnlowerableError(
            "has no form in LLVM IR; run --sparsifier or --convert-to-llvm first"
        )
    from sparse_opt.lowering.llvm_ir.linking import linking_text  # noqa: PLC0415 - rarely needed

    return linking_text(op)


def _words(*words: object) -> str:
    return " ".join(str(word) for word in words if word)


def _placement(op: LinkedOp) -> list[str]:
    section = [f"section {quote(op.section.value)}"] if op.section else []
    comdat = [f"comdat(${symbol(name)[1:]})" for name in op.comdat.nested] if op.comdat else []
    return section + comdat + ([f"align {op.alignment.value}"] if op.alignment else [])


def _global(op: ops.GlobalOp) -> str:
    type, value = op.global_type.value, ""
    if op.value:
        value = constant_text(inlined(op.value, op), type)
    elif op.initializer.blocks:
        value = initializer_text(op.initializer.entry)
    elif op.linkage.value not in ("external", "extern_weak"):
        value = "undef"
    definition = _words(
        f"{symbol(op.sym_name.value)} =",
        linkage(op, is_implied=bool(value)),
        op.thread_local and "thread_local",
        UNNAMED_ADDRESSES[op.unnamed_addr.value],
        op.addr_space.value and f"addrspace({op.addr_space.value})",
        op.externally_initialized and "externally_initialized",
        "constant" if op.constant else "global",
        type_text(type),
        value,
    )
    return ", ".join([definition, *_placement(op)])


def _passthrough(entry: Attribute) -> str:
    """`"nounwind"` is one of LLVM's keywords; `["key", "value"]` is a pair of strings."""
    if isinstance(entry, StringAttr):
        return entry.value if entry.value.isidentifier() else str(entry)
    return "=".join(map(str, entry)) if isinstance(entry, ArrayAttr) else ""


def _function(op: ops.FuncOp, *, short_loops: bool) -> str:
    body = Body(op.body, "!2" if short_loops else "") if op.body.blocks else None
    parameters = [
        _words(
            type_text(type),
            *parameter_attributes(op.arg_attrs, position),
            body and body.name(op.body.entry.arguments[position]),
        )
        for position, type in enumerate(op.type.inputs)
    ]
    header = _words(
        "define" if body else "declare",
        linkage(op, is_implied=True),
        convention_text(op),
        *parameter_attributes(op.res_attrs if op.type.results else None, 0),
        type_text(op.type.result),
        f"{symbol(op.sym_name.value)}({', '.join(parameters + ['...'] * op.type.variadic)})",
        UNNAMED_ADDRESSES[op.unnamed_addr.value],
        *call_attributes(op),
        *map(_passthrough, op.passthrough or ()),
        body and short_loops and '"no-builtin-memcpy"',
        op.target_cpu and f'"target-cpu"={op.target_cpu}',
        *_placement(op),
        "personality" in op.attributes and f"personality ptr {op.attributes['personality']}",
    )
    return f"\n{header} {{\n{body.text()}\n}}\n" if body else header
