"""A plan: kernels, each of which reads the temporaries that others compute."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sparse_opt.planner.cost import Loops, Nest
from sparse_opt.planner.semirings import Reduction
from sparse_opt.planner.terms import Apply, Operation, Read, Scalar, Term, nodes, reads


class Contraction(NamedTuple):
    """The reduction of a product."""

    factors: tuple[Term, ...]
    product: Operation | None = None
    reduction: Reduction | None = None
    summed: int = 0

    @property
    def skips_absent(self) -> bool:
        """Whether there is nothing to do where a factor is absent."""
        return self.product is None or self.product.absorbs


@dataclass(eq=False)
class Step:
    result: Read
    contraction: Contraction
    nest: Nest
    loops: Loops
    key: int
    """Equal for the steps that compute the same tensor."""
    careful: Step | None = None
    """The same without dense temporaries, to be run if the result holds a NaN."""
    rival: Step | None = None
    """The best other way to the result."""

    @property
    def inputs(self) -> list[Step]:
        found = (read.tensor.step for read in reads(self.contraction.factors))
        return list(dict.fromkeys(filter(None, found)))

    def with_inputs(self) -> list[Step]:
        """Each step that it takes once, and itself last."""
        found: dict[int, Step] = {}
        pending = [(self, False)]
        while pending:
            step, is_expanded = pending.pop()
            if is_expanded:
                found.setdefault(step.key, step)
            elif step.key not in found:
                pending += [(step, True), *((input, False) for input in reversed(step.inputs))]
        return list(found.values())

    @property
    def total_work(self) -> float:
        return sum(step.loops.work for step in self.with_inputs())


class Numbering:
    """Gives the same number to what computes the same, whatever its indices are called."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def _number(self, *parts: Hashable) -> int:
        return self._numbers.setdefault(parts, len(self._numbers))

    def of_step(self, result: Read, contraction: Contraction, order: Sequence[int]) -> int:
        def positions(indices: Iterable[int]) -> tuple[int, ...]:
            return tuple(map(order.index, indices))

        known: dict[Term, int] = {}
        for node in nodes(contraction.factors):
            own: Hashable = type(node).__name__
            if isinstance(node, Read):
                tensor = node.tensor
                own = tensor.step.key if tensor.step else tensor, positions(node.subscripts)
            elif isinstance(node, Scalar):
                own = node.source
            elif isinstance(node, Apply):
                own = node.op.key
            known[node] = self._number(own, *(known[operand] for operand in node.operands))
        factors, product, reduction, _ = contraction
        layout = positions(result.subscripts), result.tensor.order, result.tensor.compressed
        numbers = sorted(known[factor] for factor in factors)
        return self._number(layout, product and product.key, reduction, *numbers)
