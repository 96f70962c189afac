"""Types, names and constants in LLVM IR."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeAlias

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.dialects.llvm.types import scalar_count
from sparse_opt.ir import (
    ArrayAttr,
    Attribute,
    Block,
    DenseElementsAttr,
    FloatType,
    IntegerType,
    Op,
    SparseElementsAttr,
    StringAttr,
    Type,
    Value,
    VectorType,
)
from sparse_opt.ir.attributes import wrap_signed
from sparse_opt.ir.elements import DenseResourceAttr, raw_element
from sparse_opt.ir.memos import remembered
from sparse_opt.ir.resources import inlined
from sparse_opt.ir.spelling import quote
from sparse_opt.lowering.types import FLOAT_NAMES, UnlowerableError

_PLAIN_NAME = re.compile(r"[A-Za-z_$.][A-Za-z0-9_$.]*")
_FILLERS = {llvm.ZeroOp: "zeroinitializer", llvm.PoisonOp: "poison", llvm.UndefOp: "undef"}
_HEX_PREFIXES = {"f16": "H", "bf16": "R", "f64": "", "f80": "K"}


def symbol(name: str) -> str:
    return f"@{name if _PLAIN_NAME.fullmatch(name) else quote(name)}"


@remembered
def type_text(type: Type) -> str:
    match type:
        case IntegerType():
            return f"i{type.width}"
        case FloatType() if type.name in FLOAT_NAMES:
            return FLOAT_NAMES[type.name]
        case VectorType():
            return f"<{'vscale x ' * type.scalable[0]}{type.shape[0]} x {type_text(type.element)}>"
        case llvm.PointerType():
            return f"ptr addrspace({type.address_space})" if type.address_space else "ptr"
        case llvm.ArrayType():
            return f"[{type.count} x {type_text(type.element)}]"
        case llvm.StructType():
            return _enclosed(type, map(type_text, type.members))
        case llvm.FunctionType():
            inputs = [*map(type_text, type.inputs), *["..."] * type.variadic]
            return f"{type_text(type.result)} ({', '.join(inputs)})"
        case llvm.VoidType():
            return "void"
        case llvm.TokenType() | llvm.LabelType() | llvm.MetadataType() | llvm.AMXType():
            return type.name.removeprefix("llvm.")
        case llvm.DoubleDoubleType():
            return "ppc_fp128"
        case llvm.TargetType():
            rest = (type_text(p) if isinstance(p, Type) else str(p) for p in type.parameters)
            return f"target({', '.join([quote(type.kind), *rest])})"
    raise UnlowerableError(f"works on {type}, which LLVM has no type for")


def _enclosed(type: Type, items: Iterator[str]) -> str:
    listed = ", ".join(items)
    if isinstance(type, llvm.StructType):
        return f"<{{ {listed} }}>" if type.packed else f"{{ {listed} }}"
    return f"<{listed}>" if isinstance(type, VectorType) else f"[{listed}]"


def _member_types(type: Type) -> Sequence[Type]:
    if isinstance(type, llvm.StructType):
        return type.members
    if isinstance(type, llvm.ArrayType):
        return [type.element] * type.count
    assert isinstance(type, VectorType)
    return [type.element] * type.element_count


def _aggregate(type: Type, members: Sequence[str]) -> str:
    pairs = zip(_member_types(type), members, strict=True)
    return _enclosed(type, (f"{type_text(member)} {text}" for member, text in pairs))


def _scalar(raw: int, type: Type) -> str:
    """From an integer's value or a float's bits."""
    if isinstance(type, IntegerType):
        return str(wrap_signed(raw, type.width)) if type.width > 1 else ("false", "true")[raw & 1]
    assert isinstance(type, FloatType)
    if type.name == "f128":
        return f"0xL{raw % (1 << 64):016X}{raw >> 64:016X}"
    if type.name == "f32":
        # LLVM spells a float as the double of the same value.
        (number,) = struct.unpack("<f", struct.pack("<I", raw))
        return f"0x{struct.pack('>d', number).hex().upper()}"
    return f"0x{_HEX_PREFIXES[type.name]}{raw:0{type.width // 4}X}"


def _from_scalars(raws: Iterator[int], type: Type) -> str:
    if isinstance(type, IntegerType | FloatType):
        return _scalar(next(raws), type)
    if isinstance(type, VectorType):
        lanes = list(islice(raws, type.element_count))
        if len(set(lanes)) == 1:
            return f"splat ({type_text(type.element)} {_scalar(lanes[0], type.element)})"
        raws = iter(lanes)
    return _aggregate(type, [_from_scalars(raws, member) for member in _member_types(type)])


def constant_text(value: Attribute, type: Type) -> str:
    if isinstance(value, llvm.FillerAttr):
        return "zeroinitializer" if isinstance(value, llvm.ZeroAttr) else value.name[len("llvm.") :]
    if isinstance(value, StringAttr):
        return f"c{quote(value.value)}"
    if isinstance(value, ArrayAttr):
        return _aggregate(type, list(map(constant_text, value, _member_types(type))))
    if isinstance(value, SparseElementsAttr):
        value = value.to_dense()
    if isinstance(value, DenseResourceAttr):
        raise UnlowerableError(f"needs the elements of {value}, which the file does not hold")
    if not isinstance(value, DenseElementsAttr):
        return _scalar(raw_element(value), type)
    if value.raws in ((0,), ((0, 0),)) or not scalar_count(type):
        return "zeroinitializer"
    raws = value.all_raws
    parts = (part for pair in raws for part in pair) if isinstance(raws[0], tuple) else iter(raws)
    return _from_scalars(parts, type)


def inline_text(op: Op) -> str | None:
    """For the ops that are constants in LLVM IR, rather than instructions."""
    if isinstance(op, ops.ConstantOp):
        return constant_text(inlined(op.value, op), op.res.type)
    if isinstance(op, ops.AddressOfOp):
        return symbol(op.global_name.name)
    if op.name == "llvm.mlir.none":
        return "none"
    if op.name == "llvm.dso_local_equivalent":
        return f"dso_local_equivalent {op.attributes['function_name']}"
    if isinstance(op, llvm.ZeroOp) and isinstance(op.res.type, llvm.PointerType):
        return "null"
    return _FILLERS.get(type(op)) if isinstance(op, llvm.FillerOp) else None


_Partial: TypeAlias = "str | list[_Partial]"
"""A constant, or the members of one into which something was inserted."""


def _inserted(whole: _Partial, type: Type, position: Sequence[int], part: _Partial) -> _Partial:
    if not position:
        return part
    types, first = _member_types(type), position[0]
    if isinstance(whole, str) and whole not in _FILLERS.values():
        raise UnlowerableError("can start only from zero, undef or poison in a global")
    members: list[_Partial] = [whole] * len(types) if isinstance(whole, str) else list(whole)
    members[first] = _inserted(members[first], types[first], position[1:], part)
    return members


def _finished(constant: _Partial, type: Type) -> str:
    if isinstance(constant, str):
        return constant
    return _aggregate(type, list(map(_finished, constant, _member_types(type))))


def initializer_text(block: Block) -> str:
    """What a global's region gives."""
    known: dict[Value, _Partial] = {}
    for op in list(block)[:-1]:
        if isinstance(op, llvm.InsertValueOp):
            place = op.container.type, op.position.values
            known[op.res] = _inserted(known[op.container], *place, known[op.value])
        elif text := inline_text(op):
            known[op.result] = text
        else:
            raise op.error("cannot be part of a global's value; use constants and insertvalue")
    (result,) = block.terminator.operands
    return _finished(known[result], result.type)
