"""Lowers cf."""

from __future__ import annotations

from sparse_opt.dialects import cf
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import Block, Op, Value, i1, i32
from sparse_opt.lowering.function import Lowering, lowers


def _edge(c: Lowering, op: Op, position: int) -> tuple[Block, list[Value]]:
    return c.blocks[op.successors[position]], c.flat(op.successor_operands(position) or ())


@lowers(cf.BranchOp)
def _branch(c: Lowering, op: cf.BranchOp) -> None:
    target, values = _edge(c, op, 0)
    c.create(ops.BrOp, values, successors=[target], attributes=op.discardable_attributes)


@lowers(cf.CondBranchOp)
def _conditional_branch(c: Lowering, op: cf.CondBranchOp) -> None:
    (if_true, first), (if_false, second) = _edge(c, op, 0), _edge(c, op, 1)
    hints = {**op.discardable_attributes, "branch_weights": op.branch_weights}
    targets = [if_true, if_false]
    c.create(ops.CondBrOp, c[op.condition], first, second, successors=targets, attributes=hints)


@lowers(cf.SwitchOp)
def _switch(c: Lowering, op: cf.SwitchOp) -> None:
    cases = [(case.value, *_edge(c, op, n)) for n, case in enumerate(op.cases, 1)]
    c.insert(ops.SwitchOp.of(c[op.flag], _edge(c, op, 0), cases)).loc = op.loc


@lowers(cf.AssertOp)
def _assert(c: Lowering, op: cf.AssertOp) -> None:
    puts = c.program.lookup("puts")  # mlir-opt declares it without its result.
    result = puts.type.result if isinstance(puts, ops.FuncOp) and not puts.body.blocks else i32
    with c.when(c.op("xor", c[op.arg], c.number(1, i1))):
        c.call_library("puts", c.address_of(c.program.string(op.msg.value)), result=result)
        c.call_library("abort")
        c.do("unreachable")
