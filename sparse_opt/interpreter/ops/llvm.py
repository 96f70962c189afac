"""The llvm ops that IR has before its lowering: structs, and pointers that are passed around.

A struct or an array is a tuple. A pointer is whatever it points to: a string, a buffer, or an
object of the runtime library.
"""

from __future__ import annotations

from typing import Any

from sparse_opt.dialects import llvm
from sparse_opt.interpreter.elements import number_of
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.interpreter.memory import Buffer
from sparse_opt.interpreter.ops.arith import constant
from sparse_opt.interpreter.specifiers import member, with_member
from sparse_opt.ir import Op, StringAttr, Type

runs("llvm.mlir.constant")(constant)


def _filled(type: Type, number: int) -> Any:
    if isinstance(type, llvm.StructType):
        return tuple(_filled(part, number) for part in type.members)
    if isinstance(type, llvm.ArrayType):
        return (_filled(type.element, number),) * type.count
    return number_of(number, type)


@runs("llvm.mlir.zero", "llvm.mlir.poison", "llvm.mlir.undef")
def _filler(op: Op, frame: Frame) -> Function:
    value = _filled(op.result.type, 0 if isinstance(op, llvm.ZeroOp) else frame.memory.junk)
    return lambda: value


@runs(llvm.InsertValueOp)
def _insert_value(op: llvm.InsertValueOp, frame: Frame) -> Function:
    position = op.position.values
    return lambda struct, value: with_member(struct, position, value)


@runs(llvm.ExtractValueOp)
def _extract_value(op: llvm.ExtractValueOp, frame: Frame) -> Function:
    position = op.position.values
    return lambda struct: member(struct, position)


@runs("llvm.inttoptr")
def _to_pointer(op: Op, frame: Frame) -> Function:
    return lambda number: frame.memory.pointed_to(number) if number else None


@runs("llvm.ptrtoint")
def _to_number(op: Op, frame: Frame) -> Function:
    def address(pointer: object) -> int:
        if isinstance(pointer, Buffer):
            return frame.memory.pointer_to(pointer)
        return 0 if pointer is None else id(pointer)

    return address


@runs("llvm.mlir.addressof")
def _address_of(op: Any, frame: Frame) -> Function:
    symbol = frame.machine.symbols.lookup(op, op.global_name)
    text = symbol.attributes.get("value") if symbol else None
    if not isinstance(text, StringAttr):
        raise Unsupported("can be interpreted only for a string")
    return lambda: text.value.partition("\0")[0]


@runs("llvm.getelementptr")
def _element_pointer(op: Any, frame: Frame) -> Function:
    indices = frame.reader(op.indices)

    def run(base: Any, *_: int) -> Any:
        if any(indices()):
            raise Unsupported("can be interpreted only for offsets of zero")
        return base

    return run
