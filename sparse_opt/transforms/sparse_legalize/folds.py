"""Recognizes the reductions that combine the output with terms that do not depend on it."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.algebra.at_zero import SUM_OF
from sparse_opt.dialects import arith, linalg, math, sparse_tensor
from sparse_opt.ir import Builder, Op, Value, before, registry
from sparse_opt.sparsifier.reader import at_zero
from sparse_opt.transforms.sparse_legalize.rebuilding import Rebuilder, inputs_of

_DIFFERENCE_OF = {sum_: difference for difference, sum_ in SUM_OF.items()}


def apply(b: Builder, name: str, left: Value, right: Value) -> Value:
    kind = registry.find_op(name)
    assert kind is not None
    return b.value(kind, left, right, type=left.type)


class Fold(NamedTuple):
    """`output = step(output, term)`, where the order of the terms does not matter."""

    step: Op
    term: Value

    @property
    def ignores_zeros(self) -> bool:
        """Whether absent terms leave the output as it is."""
        return self.is_custom or at_zero(self.step).accumulates

    @property
    def is_custom(self) -> bool:
        return isinstance(self.step, sparse_tensor.ReduceOp)

    @property
    def merger(self) -> str:
        """The op that combines two partial results."""
        return SUM_OF.get(self.step.name, self.step.name)

    @property
    def is_sum(self) -> bool:
        return self.merger in _DIFFERENCE_OF


def _dependents(kernel: linalg.GenericOp) -> set[Value]:
    """The values that are computed from the output's element."""
    found: set[Value] = {kernel.body.arguments[-1]}
    for op in kernel.body:
        if any(value in found for value in inputs_of(op)):
            found.update(op.results)
    return found


def _steps(kernel: linalg.GenericOp) -> list[Fold] | None:
    """The ops from the output's element to the result, if each brings in one term."""
    varying, value, steps = _dependents(kernel), kernel.yielded[0], []
    while value.op is not None and value in varying:
        op = value.op
        sides = [n for n, operand in enumerate(inputs_of(op)) if operand in varying]
        commutes = at_zero(op).regroups or isinstance(op, sparse_tensor.ReduceOp)
        if not ((sides == [0] and op.name in SUM_OF) or (sides in ([0], [1]) and commutes)):
            return None
        steps.append(Fold(op, op.operands[1 - sides[0]]))
        value = op.operands[sides[0]]
    return steps[::-1] if len({step.merger for step in steps}) == 1 else None


def find_fold(kernel: linalg.GenericOp) -> Fold | None:
    steps = _steps(kernel)
    return steps[0] if steps and len(steps) == 1 else None


def isolate_output(rebuilder: Rebuilder) -> bool:
    """Turns `(out + a) - b` into `out + (a - b)`, and `fma(a, b, out)` into `out + a * b`."""
    kernel, b = rebuilder.kernel, rebuilder.b
    if not rebuilder.reduction_loops:
        return False
    root = kernel.yielded[0]
    if isinstance(root.op, math.FmaOp) and root.op.operands[2] is rebuilder.accumulator:
        with b.at(before(root.op)):
            total = arith.addf(b, rebuilder.accumulator, arith.mulf(b, *root.op.operands[:2]))
    else:
        steps = _steps(kernel) or []
        if len(steps) < 2 or steps[0].is_custom:
            return False
        first, *later = steps
        with b.at(before(kernel.body.terminator)):
            term = first.term
            for fold in later:
                agrees = fold.step.name == first.step.name
                term = apply(
                    b, fold.merger if agrees else _DIFFERENCE_OF[fold.merger], term, fold.term
                )
            total = apply(b, first.step.name, rebuilder.accumulator, term)
    b.replace(kernel, rebuilder.accumulate(total))
    return True
