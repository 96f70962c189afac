"""The address spaces of PTX. Descriptors hold generic pointers, whose spaces LLVM infers."""

from __future__ import annotations

from sparse_opt.dialects import gpu, llvm, memref
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import (
    UNIT,
    Attribute,
    IntegerAttr,
    MemRefType,
    SymbolRefAttr,
    Type,
    TypeAttr,
    Value,
    i32,
)
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.types import ConflictError, pointer_type, size_of

GLOBAL, SHARED, CONSTANT, LOCAL = 1, 3, 4, 5
ALIGNMENT = 16
"""Of every buffer that we place, since a view may read it as anything, and PTX faults otherwise."""

_NAMED: dict[Attribute | None, int] = {gpu.WORKGROUP: SHARED, gpu.PRIVATE: LOCAL}


def space_of(type: MemRefType) -> int:
    return _NAMED.get(type.memory_space) or pointer_type(type).address_space


def global_space(type: MemRefType) -> int:
    """LLVM moves a global in the generic space to the device's memory."""
    return space if (space := space_of(type)) in (SHARED, CONSTANT) else 0


def placement(op: memref.GlobalOp) -> dict[str, Attribute | None]:
    """The attributes of its llvm global."""
    space = global_space(op.type)
    if space == SHARED and op.initial_value not in (None, UNIT):
        raise ConflictError("is shared by a block, so it cannot have an initial value")
    alignment = max(op.alignment.value if op.alignment else 0, ALIGNMENT)
    placed: dict[str, Attribute | None]
    placed = {"addr_space": IntegerAttr(space, i32), "alignment": IntegerAttr(alignment)}
    if space == SHARED and op.type.element_count:  # An external one would be the launch's memory.
        placed["linkage"] = llvm.Linkage("private")
    return placed


def generic_address(c: Code, symbol: SymbolRefAttr, space: int) -> Value:
    address = c.op("mlir.addressof", type=llvm.PointerType(space), global_name=symbol)
    return c.in_space(address, llvm.ptr)


def shared_array(c: Code, stem: str, element: Type, count: int | None, alignment: int = 0) -> Value:
    """New memory for each block. Without a count, it is that which the launch provides."""
    # An atomic update of a narrower element reads the whole word.
    in_word = max(size_of(i32) // size_of(element), 1)
    padded = 0 if count is None else -(-max(count, 1) // in_word) * in_word
    attributes = {
        "sym_name": c.program.unused_name(stem),
        "global_type": TypeAttr(llvm.ArrayType(padded, element)),
        "linkage": llvm.Linkage("external" if count is None else "internal"),
        "addr_space": IntegerAttr(SHARED, i32),
        "alignment": IntegerAttr(max(alignment, ALIGNMENT)),
    }
    symbol = c.program.add(ops.GlobalOp.create(attributes=attributes, loc=c.loc))
    return generic_address(c, symbol, SHARED)
