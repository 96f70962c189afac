"""Finds where the value of a sum inside an expression is not needed."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.algebra.expression import Number, zero_of
from sparse_opt.planner.steps import Contraction
from sparse_opt.planner.terms import Apply, Gate, Read, Sum, Term, reads, rewritten

_SELECT = "arith.select"


def with_gates(factors: Sequence[Term]) -> tuple[Term, ...]:
    """Makes absent what is zero wherever a sparse element is absent, such as `a != 0`."""
    known: dict[Term, dict[Read, Number | None]] = {}
    """The value of each node without each of its sparse elements; None if it varies."""

    def gated(_: Term, node: Term) -> Term:
        values: dict[Read, Number | None] = {}
        if isinstance(node, Apply):
            for read in dict.fromkeys(read for operand in node.operands for read in known[operand]):
                numbers = [known[operand].get(read, operand.constant) for operand in node.operands]
                values[read] = _value(node, numbers)
        for read, value in values.items():
            if value == 0 and read not in node.masks:
                node = Gate(read, node)
        known[node] = values | dict.fromkeys(node.masks, zero_of(node.type))
        return node

    return rewritten(factors, gated)


def _value(node: Apply, numbers: list[Number | None]) -> Number | None:
    op = node.op.scalar
    if op.name == _SELECT and numbers[0] is not None:
        return numbers[1 if numbers[0] else 2]
    return op.compute(numbers) if op.compute and None not in numbers else None


def masks_of(sum: Sum, contraction: Contraction) -> list[Read]:
    """The sparse elements, among its own indices, without which it does not count."""
    factors = contraction.factors
    return [
        read
        for read in reads(factors)
        if read.masks and read.indices and not read.indices & ~sum.indices
        if (contraction.skips_absent and any(read in factor.masks for factor in factors))
        or not _is_needed(sum, factors, read)
    ]


def _is_needed(sum: Sum, factors: Sequence[Term], absent: Read) -> bool:
    seen, pending = set[Term](), [*factors]
    while pending:
        node = pending.pop()
        if node not in seen and absent not in node.masks:
            seen.add(node)
            is_choice = isinstance(node, Apply) and node.op.scalar.name == _SELECT
            is_decided = is_choice and absent in node.operands[0].masks
            pending += node.operands[2:] if is_decided else node.operands
    return sum in seen
