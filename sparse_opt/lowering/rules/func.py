"""Lowers calls and returns. Functions themselves are the driver's job."""

from __future__ import annotations

from sparse_opt.dialects import func
from sparse_opt.ir import UnrankedMemRefType, Value
from sparse_opt.lowering.abi import move_descriptor, to_arguments
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.parameter_attributes import lowered_attributes
from sparse_opt.lowering.types import result_type


@lowers(func.CallOp, func.CallIndirectOp)
def _call(c: Lowering, op: func.CallOp | func.CallIndirectOp) -> list[Lowered]:
    types = [value.type for value in op.arguments]
    arguments = to_arguments(c, types, [c.lowered[value] for value in op.arguments])
    callee = c[op.callee] if isinstance(op.callee, Value) else op.callee
    kept = lowered_attributes(op, types, op.result_types)
    kept["no_inline"] = op.attributes.get("no_inline")
    values = list(c.call(callee, arguments, result_type(op.result_types), kept))
    if len(op.results) > 1:
        values = [c.member(values[0], n) for n in range(len(op.results))]
    return [
        move_descriptor(c, value, to_heap=False)
        if isinstance(type, UnrankedMemRefType)
        else c.unpack(value, type)
        for value, type in zip(values, op.result_types, strict=True)
    ]


@lowers(func.ReturnOp)
def _return(c: Lowering, op: func.ReturnOp) -> None:
    values = [
        move_descriptor(c, c[value], to_heap=True)
        if isinstance(value.type, UnrankedMemRefType)
        else c[value]
        for value in op.operands
    ]
    c.do("return", *([c.struct(*values)] if len(values) > 1 else values))


@lowers(func.ConstantOp)
def _constant(c: Lowering, op: func.ConstantOp) -> Value:
    return c.address_of(op.value)
