"""Odd integers, and vectors of them, pass through parameters and memory as whole ones.

For a parameter, LLVM spells an i17 as a type that PTX lacks, aborts on an i65, and overruns a
vector of i1. It aborts on a store of four i1. It leaves out their padding in a global, or splits
that into variables of the types that are loaded.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from sparse_opt.dialects import llvm
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import (
    DenseElementsAttr,
    InsertionPoint,
    IntegerType,
    Op,
    TensorType,
    Type,
    TypeAttr,
    Value,
    VectorType,
    after,
    before,
    bit_width,
    element_type,
    i1,
    i32,
    start_of,
)
from sparse_opt.lowering.code import Code
from sparse_opt.lowering.own_names import is_defined
from sparse_opt.lowering.program import Program
from sparse_opt.lowering.types import alignment_of, size_of

_WHOLE_WIDTHS = (8, 16, 32, 64)


def widen_odd_integers(program: Program) -> None:
    for op in program.module.walk():
        if isinstance(op, ops.GlobalOp):
            _widen_global(op)
        elif isinstance(op, ops.FuncOp) and is_defined(op):
            _widen_function(program, op)
        elif isinstance(op, ops.CallOp) and _stays_inside(program, op):
            _widen_operands(program, op, _is_odd)
            _widen_definitions(program, after(op), op.results, _is_odd)
        elif isinstance(op, ops.StoreOp):
            _widen_operands(program, op, partial(_owns_padding, op))
        elif isinstance(op, ops.LoadOp):
            _widen_definitions(program, after(op), op.results, partial(_owns_padding, op))


def _stays_inside(program: Program, call: ops.CallOp) -> bool:
    callee = program.lookup(call.callee.name) if call.callee else None
    return not call.var_callee_type and (callee is None or is_defined(callee))


def _is_odd(type: Type) -> bool:
    scalar = element_type(type)
    return isinstance(scalar, IntegerType) and scalar.width not in _WHOLE_WIDTHS


def _owns_padding(access: ops.LoadOp | ops.StoreOp, type: Type) -> bool:
    """The row of a vector ends with its last byte, and so may what is not aligned."""
    if not _is_odd(type) or type is i1:
        return False
    is_aligned = access.alignment is None or access.alignment.value >= alignment_of(type)
    return size_of(type) == 1 or (isinstance(type, IntegerType) and is_aligned)


def _bits(type: Type) -> IntegerType:
    lanes = type.shape[0] if isinstance(type, VectorType) else 1
    return IntegerType(lanes * bit_width(element_type(type)))


def _widened(type: Type, is_chosen: Callable[[Type], bool] = _is_odd) -> Type:
    """It has the same layout in memory."""
    if isinstance(type, llvm.ArrayType):
        return llvm.ArrayType(type.count, _widened(type.element, is_chosen))
    if isinstance(type, llvm.StructType):
        members = tuple(_widened(member, is_chosen) for member in type.members)
        return type if members == type.members else llvm.StructType(members, type.packed)
    return IntegerType(8 * size_of(type)) if is_chosen(type) else type


def _converted(c: Code, value: Value, type: Type) -> Value:
    """To its widened type, or back."""
    if value.type is type:
        return value
    if isinstance(type, llvm.ArrayType | llvm.StructType):
        types = [type.element] * type.count if isinstance(type, llvm.ArrayType) else type.members
        members = (([n], _converted(c, c.member(value, n), t)) for n, t in enumerate(types))
        return c.assemble(type, members)
    if isinstance(value.type, VectorType):  # A lane of poison must not spoil the others.
        value = c.op("bitcast", c.op("freeze", value), type=_bits(value.type))
    return c.op("bitcast", c.resize(value, _bits(type), "zext"), type=type)


def _widen_operands(program: Program, op: Op, is_chosen: Callable[[Type], bool]) -> None:
    for position, value in enumerate(op.operands):
        if (wide := _widened(value.type, is_chosen)) is not value.type:
            c = Code.within(program, before(op), op.loc)
            op.set_operand(position, _converted(c, value, wide))


def _widen_definitions(
    program: Program,
    point: InsertionPoint,
    values: Iterable[Value],
    is_chosen: Callable[[Type], bool],
) -> None:
    for value in values:
        if (wide := _widened(type := value.type, is_chosen)) is not type:
            value.type, users = wide, list(value.users)
            c = Code.within(program, point, value.loc)
            value.replace_uses(_converted(c, value, type), users)


def _widen_function(program: Program, op: ops.FuncOp) -> None:
    entry, type = op.body.entry, op.type
    _widen_definitions(program, start_of(entry), entry.arguments, _is_odd)
    for end in op.find_all(ops.ReturnOp):
        _widen_operands(program, end, _is_odd)
    inputs = tuple(entry.argument_types)
    op.function_type = TypeAttr(llvm.FunctionType(_widened(type.result), inputs, type.variadic))


def _widen_global(op: ops.GlobalOp) -> None:
    """That of a memref. It also ends with a whole word, which an atomic update may read."""
    type, value, zeros = op.global_type.value, op.value, op.initializer.walk()[:-1]
    is_zero = value is None and all(isinstance(inner, llvm.ZeroOp) for inner in zeros)
    is_flat = isinstance(value, DenseElementsAttr) and value.type.rank == 1
    if not (isinstance(type, llvm.ArrayType) and size_of(type) and (is_zero or is_flat)):
        return
    count = type.count + -size_of(type) % size_of(i32) // size_of(type.element)
    wide = llvm.ArrayType(count, _widened(type.element))
    op.global_type = TypeAttr(wide)
    for zero in zeros:
        zero.result.type = wide
    if isinstance(value, DenseElementsAttr) and wide is not type:
        op.value = _padded(value, count)


def _padded(value: DenseElementsAttr, count: int) -> DenseElementsAttr:
    """Only its bits matter from here on. LLVM takes those above an odd integer to be zero."""
    element = value.type.element
    mask = (1 << bit_width(getattr(element, "element", element))) - 1
    raws = [
        (raw[0] & mask, raw[1] & mask) if isinstance(raw, tuple) else raw & mask
        for raw in value.all_raws
    ]
    spare = raws[:1] * (count - len(raws))
    return DenseElementsAttr(TensorType((count,), element), (*raws, *spare))
