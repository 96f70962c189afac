"""Lowers what a module defines: functions, with their C interfaces, and globals."""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.dialects import func, llvm, memref
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import (
    UNIT,
    Attribute,
    Attributes,
    Block,
    IntegerAttr,
    MemRefType,
    Op,
    Region,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    Type,
    TypeAttr,
    UnrankedMemRefType,
    Value,
    index,
)
from sparse_opt.ir.symbols import symbol_visibility
from sparse_opt.lowering.abi import from_arguments, to_arguments
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.elements import spelled_out
from sparse_opt.lowering.function import Lowering
from sparse_opt.lowering.parameter_attributes import c_interface_attributes, lowered_attributes
from sparse_opt.lowering.program import Program
from sparse_opt.lowering.types import ConflictError, Convention, llvm_type

_BY_POINTER = (MemRefType, UnrankedMemRefType)
_NOT_SHARED = ("llvm.linkage", "no_inline")
"""The attributes of a function that its C interface does not get."""


def _function(
    name: str, type: Type, body: Region | None = None, attributes: Attributes | None = None
) -> Op:
    header = {"sym_name": StringAttr(name), "function_type": TypeAttr(type)}
    return ops.FuncOp.create(
        attributes={**(attributes or {}), **header}, regions=[body or Region()]
    )


def lower_function(program: Program, op: func.FuncOp, kind: type[Lowering] = Lowering) -> list[Op]:
    """`kind` says what becomes of the body. Bare pointers need no C interface."""
    convention = program.convention(op)
    name, type = op.sym_name.value, convention.function_type(op.type)
    c = kind(program, type.inputs, op.loc)
    arguments = from_arguments(c, convention, op.type.inputs, c.block.arguments)
    attributes = {
        **op.attributes,
        **lowered_attributes(op, convention, op.type.inputs, op.type.results),
    }
    attributes["linkage"] = attributes.pop("llvm.linkage", None)
    is_declaration = op.is_declaration
    if not is_declaration:
        c.bind(op.arguments, arguments)
        c.lower_region(op.body)
    if func.C_INTERFACE not in op.attributes or convention.bare_pointers:
        return [_function(name, type, None if is_declaration else c.region, attributes)]

    c_name, c_type = f"_mlir_ciface_{name}", _c_interface_type(op, convention)
    if program.defines(c_name):
        raise ConflictError(f"needs the name @{c_name} for its C interface, but that is taken")
    wrapper = None
    if is_declaration:
        values = [value if isinstance(value, Value) else value.pack(c) for value in arguments]
        _call_c_interface(c, op, values, SymbolRefAttr(c_name))
        attributes["linkage"] = llvm.Linkage("private")
    else:
        wrapper = _c_interface_body(Lowering(program, c_type.inputs, op.loc), op)
    shared = {key: value for key, value in op.attributes.items() if key not in _NOT_SHARED}
    own = c_interface_attributes(op, returns_by_pointer=c_type.result is not type.result)
    interface = _function(c_name, c_type, wrapper, {**shared, **own})
    return [_function(name, type, c.region, attributes), interface]


def _c_interface_type(op: func.FuncOp, convention: Convention) -> llvm.FunctionType:
    """Memrefs go by pointer, and so does a result that is a struct, as the first argument."""
    result = convention.result_type(op.type.results)
    inputs = [
        llvm.ptr if isinstance(t, _BY_POINTER) else convention.value_type(t) for t in op.type.inputs
    ]
    if isinstance(result, llvm.StructType):
        return llvm.FunctionType(llvm.void, (llvm.ptr, *inputs))
    return llvm.FunctionType(result, tuple(inputs))


def _call_c_interface(c: Code, op: func.FuncOp, values: list[Value], callee: SymbolRefAttr) -> None:
    pairs = zip(values, op.type.inputs, strict=True)
    arguments = [
        c.spill(value) if isinstance(type, _BY_POINTER) else value for value, type in pairs
    ]
    result = c.program.convention(op).result_type(op.type.results)
    if isinstance(result, llvm.StructType):
        place = c.slot(result)
        c.call(callee, [place, *arguments], llvm.void)
        c.do("return", c.load(place, result))
    else:
        c.do("return", *c.call(callee, arguments, result))


def _c_interface_body(c: Lowering, op: func.FuncOp) -> Region:
    convention = c.program.convention(op)
    result = convention.result_type(op.type.results)
    given: list[Value] = [*c.block.arguments]
    place = given.pop(0) if isinstance(result, llvm.StructType) else None
    lowered = [
        c.unpack(c.load(value, c.llvm_type(type)), type) if isinstance(type, _BY_POINTER) else value
        for value, type in zip(given, op.type.inputs, strict=True)
    ]
    results = c.call(op.symbol, to_arguments(c, convention, op.type.inputs, lowered), result)
    if place:
        c.do("store", *results, place)
    c.do("return", *(() if place else results))
    return c.region


def lower_llvm_function(program: Program, op: ops.FuncOp) -> list[Op]:
    if all(inner.dialect == "llvm" for inner in op.walk()):
        return []
    c = Lowering(program, op.type.inputs, op.loc)
    c.bind(op.body.entry.arguments, c.block.arguments)
    c.lower_region(op.body)
    return [op.with_parts([], [], [c.region])]


def lower_global(program: Program, op: memref.GlobalOp) -> list[Op]:
    """The elements lie in one flat array."""
    count, initial = op.type.element_count, op.initial_value
    index_type = program.options.index_type
    type = llvm.ArrayType(count, llvm_type(op.type.element, index_type))
    value, initializer = None, Region()
    if initial is not None and initial is not UNIT and count:
        element = index_type if op.type.element is index else op.type.element
        value = spelled_out(initial, op, TensorType((count,), element))
    elif initial is not None:
        block = initializer.insert(Block())
        zeros = block.insert(llvm.ZeroOp.create(results=[type], loc=op.loc))
        block.insert(ops.ReturnOp.create(zeros.res, loc=op.loc))
    private = initial is not None and symbol_visibility(op) != "public"
    attributes: dict[str, Attribute | None] = {
        "sym_name": op.sym_name,
        "global_type": TypeAttr(type),
        "linkage": llvm.Linkage("private" if private else "external"),
        "constant": UNIT if op.constant else None,
        "alignment": op.alignment and IntegerAttr(op.alignment.value),
        "value": value,
    }
    if program.is_device_code:
        from sparse_opt.lowering.nvptx.spaces import placement  # noqa: PLC0415 - only for a GPU

        attributes |= placement(op)
    return [ops.GlobalOp.create(attributes=attributes, regions=[initializer])]


def replace_definitions(replacements: Iterable[tuple[Op, list[Op]]]) -> None:
    for op, new in replacements:
        for replacement in new:
            replacement.loc = op.loc
            op.block.insert(replacement, op)
        op.erase()
