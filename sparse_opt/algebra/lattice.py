"""Iteration lattices: what an expression comes to, by which sparse operands store a coordinate.

For `a * b + c` with all three sparse, the points are

    {a, b, c}: a * b + c      {a, b}: a * b      {c}: c

At any coordinate the first point whose operands all store it applies; where none does, the value
is absent. A point that needs no operand applies everywhere, and makes the loop a dense one.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from sparse_opt.algebra.at_zero import ALWAYS_SPARSE
from sparse_opt.algebra.declined import DeclineError, Reason
from sparse_opt.algebra.expression import Apply, Expr, evaluate, nodes

MOST_POINTS = 256


class Point(NamedTuple):
    stored: int
    """A bit for each operand that has to store the coordinate."""
    expression: Expr

    @property
    def tensors(self) -> list[int]:
        return [n for n in range(self.stored.bit_length()) if self.stored >> n & 1]

    def covers(self, other: Point) -> bool:
        """Whether `other` needs no operand that this point does not."""
        return other.stored & ~self.stored == 0


Lattice: TypeAlias = tuple[Point, ...]
"""No point comes after one that it covers, and the first covers all."""

_Choices: TypeAlias = dict[int, tuple[Expr | None, ...]]
"""For each set of stored operands, what the operands of an op come to."""


def build_lattice(root: Expr, sparse: int) -> Lattice:
    """The lattice for a loop in which the operands with a bit in `sparse` may lack coordinates."""
    lattices: dict[Expr | None, Lattice] = {None: ()}
    for node in nodes(root):
        if isinstance(node, Apply) and node.tensors & sparse:
            lattices[node] = _combine(node, [lattices[operand] for operand in node.operands])
        else:
            lattices[node] = (Point(node.tensors & sparse, node),)
    return lattices[root]


def is_total(lattice: Lattice) -> bool:
    """Whether some point applies at every coordinate."""
    return bool(lattice) and not lattice[-1].stored


def _combine(node: Apply, operands: Sequence[Lattice]) -> Lattice:
    absorbing = node.op.at_zero.absorbing
    choices: _Choices = {0: ()}
    for position, lattice in enumerate(operands):
        optional = position not in absorbing and not is_total(lattice)
        choices = _extend(choices, lattice, optional=optional)
    points = [
        Point(stored, expression)
        for stored, chosen in choices.items()
        if (expression := node.on(chosen)) and (stored or not _is_implicit_zero(expression))
    ]
    check_size(len(points))
    return tuple(points)


def _extend(choices: _Choices, lattice: Lattice, *, optional: bool) -> _Choices:
    """Adds an operand: its conjunctions with those before, then those alone, then it alone."""
    some = [(stored, chosen) for stored, chosen in choices.items() if any(chosen)]
    none = [(stored, chosen) for stored, chosen in choices.items() if not any(chosen)]
    extended: _Choices = {}
    for group in (some, none):
        for stored, chosen in group:
            for point in lattice:
                if stored | point.stored not in extended:
                    extended[stored | point.stored] = (*chosen, point.expression)
            check_size(len(extended) - 1)
        if optional:
            for stored, chosen in group:
                extended.setdefault(stored, (*chosen, None))
    return extended


def _is_implicit_zero(expression: Expr) -> bool:
    """Whether an op gives zero because operands are absent, as `max(a, 0)` does without `a`."""
    if not isinstance(expression, Apply) or None not in expression.operands:
        return False
    # mlir-opt stores `0 > 1` and `0 - 0` wherever an operand is present.
    if expression.op.name in ALWAYS_SPARSE and any(expression.operands):
        return False
    return evaluate(expression) == 0


def check_size(points: int) -> None:
    if points > MOST_POINTS:
        raise DeclineError(Reason.TOO_LARGE, f"a lattice has more than {MOST_POINTS} points")
