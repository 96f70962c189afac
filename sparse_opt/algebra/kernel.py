"""A kernel: a nest of loops, and what it computes at each of their points."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.algebra import at_zero
from sparse_opt.algebra.declined import Declined, DeclineError, Reason
from sparse_opt.algebra.expression import (
    Apply,
    Element,
    Expr,
    Invariant,
    ScalarOp,
    evaluate,
    fold,
    is_element,
    is_relu,
)
from sparse_opt.algebra.loop_nest import LoopNest


class Kernel(NamedTuple):
    nest: LoopNest
    expression: Expr
    """The new element of the output."""
    is_sorted: bool = False
    """Whether the loops are in their final order."""
    is_legalized: bool = False
    """Whether it may visit absent entries, and search levels for them. Its merges then seek and
    share their inner loops, where that pays."""
    fault: Declined | None = None
    """Why loops could not run the body faithfully, if so."""

    @property
    def output(self) -> int:
        """The number of that operand."""
        return len(self.nest.operands) - 1

    @property
    def fixed_loops(self) -> list[int]:
        """Those that have to keep their order, since the result depends on it."""
        repeating = self.nest.repeating_loops
        if len(repeating) < 2 or _regroups(self):
            return []
        distinct = self.nest.distinct_loops
        meeting = [loop for loop in repeating if loop not in distinct]
        return meeting if len(meeting) > 1 else []


def _regroups(kernel: Kernel) -> bool:
    """Whether the output's element only takes in terms that do not depend on it."""
    root, output = kernel.expression, kernel.output
    names = {at_zero.SUM_OF.get(op.name, op.name) for op in merging_ops(root, output)}
    return accumulates_inside(root, output) or len(names) == 1


def accumulates_inside(root: Expr, output: int) -> bool:
    """Whether it is a semiring op in whose region the output's element takes in a term."""
    if isinstance(root, Apply) and (sides := _sides(root, output)) == [root.op.accumulated_input]:
        return is_element(root.operands[sides[0]], output)
    return False


def merging_ops(root: Expr, output: int) -> list[ScalarOp]:
    """Those by which the output's element takes in terms; none if it has any other use."""
    node: Expr | None = root
    ops = []
    while isinstance(node, Apply) and node.reads(output):
        sides, op = _sides(node, output), node.op
        commutes = op.at_zero.regroups or op.name == at_zero.REDUCE
        if not (sides in ([0], [1]) if commutes else sides == [0] and op.name in at_zero.SUM_OF):
            return []
        ops.append(op)
        node = node.operands[sides[0]]
    return ops


def _sides(node: Apply, output: int) -> list[int]:
    return [n for n, operand in enumerate(node.operands) if operand and operand.reads(output)]


def check_stays_sparse(kernel: Kernel) -> None:
    """Declines the bodies for which the loops might have to visit every absent entry."""

    def may_be_absent(node: Expr, operands: list[bool | None]) -> bool:
        if not isinstance(node, Apply):
            return isinstance(node, Element) and bool(kernel.nest.operands[node.tensor].encoding)
        if any(operands) and not _keeps_sparsity(node):
            raise DeclineError(Reason.SCALAR_OP, node.op.name, site=node.op.site)
        is_union = node.op.at_zero.needs_one_of and node.op.name in at_zero.ALWAYS_SPARSE
        return all(operands) if is_union else any(operands)

    root = kernel.expression
    if any(kernel.nest.is_reduction) and not _is_sum(root, kernel.output):
        if isinstance(root, Apply):
            raise DeclineError(Reason.REDUCTION, root.op.name, site=root.op.site)
        raise DeclineError(Reason.REDUCTION)
    fold(root, may_be_absent)


def _keeps_sparsity(node: Apply) -> bool:
    name = node.op.name
    if name in at_zero.DIVISIONS or name in at_zero.SHIFTS:
        second = node.operands[1]
        assert second is not None
        if name in at_zero.SHIFTS:
            return isinstance(second, Invariant) or evaluate(second) is not None
        return bool(evaluate(second))
    return node.op.is_semiring or name in at_zero.ALWAYS_SPARSE or is_relu(node)


def _is_sum(root: Expr, output: int) -> bool:
    if not isinstance(root, Apply):
        return False
    if root.op.name == at_zero.REDUCE:
        return True
    behaviour = at_zero.ALWAYS_SPARSE.get(root.op.name)
    if behaviour is None or not behaviour.accumulates:
        return False
    subtracted = None if behaviour.regroups else root.operands[1]
    return subtracted is None or not subtracted.reads(output)
