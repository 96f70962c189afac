"""How control flow passes values on, and the order in which ops are looked at."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects import func
from sparse_opt.ir import Op, Region, Value
from sparse_opt.ir.dominance import blocks_in_order

BRANCHES = ("scf.if", "scf.index_switch", "affine.if")
"""Run at most one of their regions, once."""
RUN_ONCE = (*BRANCHES, "scf.execute_region", "memref.alloca_scope", "vector.mask")
_CARRIED_FIRST = ("sparse_tensor.iterate", "sparse_tensor.coiterate")
LOOPS = ("scf.for", "affine.for", "sparse_tensor.foreach", *_CARRIED_FIRST)
"""Carry their last operands through their regions to their results."""
WHILE = "scf.while"
FORALL, IN_PARALLEL = "scf.forall", "scf.forall.in_parallel"
PARALLEL = ("scf.parallel", "affine.parallel", FORALL)


class Use(NamedTuple):
    op: Op
    position: int

    @property
    def value(self) -> Value:
        return self.op.operands[self.position]


def is_loop(op: Op | None) -> bool:
    return op is not None and (op.name in LOOPS or op.name == WHILE)


def carried_arguments(loop: Op, region: Region) -> Sequence[Value]:
    arguments, count = region.entry.arguments, len(loop.results)
    if loop.name == WHILE:
        return arguments
    return arguments[:count] if loop.name in _CARRIED_FIRST else arguments[len(arguments) - count :]


def first_carried(loop: Op) -> int:
    """The position of the first operand that a loop carries."""
    return 0 if loop.name == WHILE else len(loop.operands) - len(loop.results)


def receivers(use: Use) -> list[Value]:
    """The block arguments and results that an operand of a loop or terminator may become."""
    op, position = use
    if op.successors:
        return _successor_arguments(op, use.value)
    if op.name == WHILE:
        return [op.regions[0].entry.arguments[position]]
    if op.name in LOOPS or op.name == FORALL:
        return _carried(op, position - first_carried(op))
    parent = op.parent_op
    if parent is None or op is not op.block.last:
        return []
    if op.name == "scf.condition":
        return [parent.regions[1].entry.arguments[position - 1], parent.results[position - 1]]
    if parent.name == WHILE:
        return [parent.regions[0].entry.arguments[position]]
    if parent.name in LOOPS:
        return _carried(parent, position)
    return [parent.results[position]] if parent.name in RUN_ONCE else []


def _carried(loop: Op, position: int) -> list[Value]:
    if position < 0:
        return []
    arguments = [carried_arguments(loop, region)[position] for region in loop.regions]
    return [*arguments, loop.results[position]]


def _successor_arguments(branch: Op, value: Value) -> list[Value]:
    return [
        argument
        for edge, block in enumerate(branch.successors)
        for argument, sent in zip(
            block.arguments, branch.successor_operands(edge) or (), strict=False
        )
        if sent is value
    ]


def ops_in_order(root: Op, *, post_order: bool = False) -> list[Op]:
    """The ops inside `root`, definitions before uses, less what is in nested functions."""
    found: list[Op] = []

    def collect(parent: Op) -> None:
        for region in parent.regions:
            for block in blocks_in_order(region):
                for op in block:
                    if isinstance(op, func.FuncOp):
                        continue
                    if not post_order:
                        found.append(op)
                    if op.regions:
                        collect(op)
                    if post_order:
                        found.append(op)

    collect(root)
    return found


def returns(function: Op) -> list[Op]:
    lasts = (block.last for block in function.regions[0].blocks)
    return [last for last in lasts if isinstance(last, func.ReturnOp)]
