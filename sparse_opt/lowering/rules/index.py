"""Lowers index, by the rules of the arith ops that compute the same."""

from __future__ import annotations

from sparse_opt.dialects import index
from sparse_opt.ir import Op, Value, registry
from sparse_opt.lowering.function import RULES, Lowering, lowers


def _as_arith(c: Lowering, op: index.BinaryOp | index.CastOp) -> Value:
    kind = registry.OPS[op.counterpart]
    counterpart = kind.create(*op.operands, results=op.result_types, loc=op.loc)
    c.apply_rule(counterpart)
    counterpart.erase()
    return c[counterpart.result]


RULES["index"] = _as_arith


@lowers(index.ConstantOp, index.BoolConstantOp)
def _constant(c: Lowering, op: index.ConstantOp | index.BoolConstantOp) -> Value:
    return c.number(op.value.value, c.llvm_type(op.output.type))


@lowers(index.SizeOfOp)
def _size_of(c: Lowering, op: Op) -> Value:
    return c.word(c.index.width)


@lowers(index.CmpOp)
def _compare(c: Lowering, op: index.CmpOp) -> Value:
    return c.compare(op.pred.value, c[op.lhs], c[op.rhs])
