"""Lowers calls and returns. Functions themselves are the driver's job."""

from __future__ import annotations

from sparse_opt.dialects import func
from sparse_opt.ir import SymbolRefAttr, Value
from sparse_opt.lowering.abi import from_result, to_arguments, to_result
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.parameter_attributes import lowered_attributes


@lowers(func.CallOp, func.CallIndirectOp)
def _call(c: Lowering, op: func.CallOp | func.CallIndirectOp) -> list[Lowered]:
    callee = c[op.callee] if isinstance(op.callee, Value) else op.callee
    function = c.program.lookup(callee.name) if isinstance(callee, SymbolRefAttr) else None
    convention, types = c.program.convention(function), [value.type for value in op.arguments]
    kept = lowered_attributes(op, convention, types, op.result_types)
    kept["no_inline"] = op.attributes.get("no_inline")
    arguments = to_arguments(c, convention, types, [c.lowered[value] for value in op.arguments])
    values = list(c.call(callee, arguments, convention.result_type(op.result_types), kept))
    if len(op.results) > 1:
        values = [c.member(values[0], n) for n in range(len(op.results))]
    pairs = zip(op.result_types, values, strict=True)
    return [from_result(c, convention, type, value) for type, value in pairs]


@lowers(func.ReturnOp)
def _return(c: Lowering, op: func.ReturnOp) -> None:
    convention = c.program.convention(op.parent_op)
    values = [to_result(c, convention, value.type, c.lowered[value]) for value in op.operands]
    c.do("return", *([c.struct(*values)] if len(values) > 1 else values))


@lowers(func.ConstantOp)
def _constant(c: Lowering, op: func.ConstantOp) -> Value:
    return c.address_of(op.value)
