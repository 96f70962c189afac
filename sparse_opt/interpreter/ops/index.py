"""The index dialect, on 64 bits, by the rows of the arith ops that compute the same."""

from __future__ import annotations

from sparse_opt.dialects import index
from sparse_opt.dialects.arith.attributes import INTEGER_PREDICATES
from sparse_opt.interpreter.machine import Frame, Function, runs
from sparse_opt.interpreter.ops.arith import constant, tabled
from sparse_opt.ir import Attributes, IntegerAttr, Op, Value, registry

runs(index.ConstantOp, index.BoolConstantOp)(constant)


def _like(name: str, op: Op, frame: Frame, attributes: Attributes | None = None) -> Function:
    operands = map(Value, op.operand_types)
    counterpart = registry.OPS[name].create(
        *operands, results=op.result_types, attributes=attributes
    )
    return tabled(counterpart, frame)


@runs(index.BinaryOp, index.CastOp)
def _arithmetic(op: index.BinaryOp | index.CastOp, frame: Frame) -> Function:
    return _like(op.counterpart, op, frame)


@runs(index.CmpOp)
def _compare(op: index.CmpOp, frame: Frame) -> Function:
    predicate = IntegerAttr(INTEGER_PREDICATES.index(op.pred.value))
    return _like("arith.cmpi", op, frame, {"predicate": predicate})


@runs(index.SizeOfOp)
def _size_of(op: Op, frame: Frame) -> Function:
    return lambda: 64
