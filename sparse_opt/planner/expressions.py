"""Plans one expression: flattens its products and sums, and computes the other sums first."""

from __future__ import annotations

from collections import Counter

from sparse_opt.planner import formats
from sparse_opt.planner.cost import SLOW_OP, Output, additions
from sparse_opt.planner.elimination import Setting, bytes_of, eliminate, fuse
from sparse_opt.planner.masks import masks_of, with_gates
from sparse_opt.planner.semirings import Reduction
from sparse_opt.planner.steps import Contraction, Step
from sparse_opt.planner.terms import Apply, Pattern, Read, Sum, Term, nodes, parts, replaced


def flattened(term: Term, reduction: Reduction | None, summed: int) -> Contraction:
    """As far as the laws allow. What is used twice stays whole."""
    everything = nodes([term], into_sums=True)
    uses = Counter(part for node in everything for part in parts(node, into_sums=True))
    factors, product, pending = [], None, [term]
    while pending:
        node = pending.pop()
        is_open = reduction is not None and uses[node] < 2
        if is_open and isinstance(node, Sum) and node.reduction == reduction:
            summed |= node.summed
            pending.append(node.term)
        elif is_open and isinstance(node, Apply) and _distributes(node, reduction, product):
            product = product or node
            pending += reversed(node.operands)
        else:
            factors.append(node)
    return Contraction(tuple(factors), product.op if product else None, reduction, summed)


def _distributes(node: Apply, reduction: Reduction | None, first: Apply | None) -> bool:
    if first:
        return node.op.key == first.op.key
    op = node.op
    is_closed = reduction is not None and all(o.type is reduction.type for o in node.operands)
    return is_closed and bool(
        reduction and reduction.takes_factors_of(op.combiner, absorbs=op.absorbs)
    )


class ExpressionPlanner:
    def __init__(self, setting: Setting, *, sees_presence: bool) -> None:
        """`sees_presence` tells whether anything can tell a stored zero from an absent entry."""
        self._setting, self._estimator = setting, setting.estimator
        self._sees_presence = sees_presence

    def plan(self, term: Term, reduction: Reduction | None, summed: int, result: Read) -> Step:
        if reduction:
            return self._contract(flattened(term, reduction, summed), result)
        # A product with a sum among its factors is a sum too.
        inner = dict.fromkeys(node.reduction for node in nodes([term]) if isinstance(node, Sum))
        for found in inner:
            suits_result = found.starts_from_zero or (found.is_custom and result.tensor.is_sparse)
            if suits_result and (contraction := flattened(term, found, 0)).summed:
                return self._contract(contraction, result)
        return self._contract(Contraction((term,)), result)

    def _contract(self, contraction: Contraction, result: Read | Sum) -> Step:
        if not self._sees_presence:
            contraction = contraction._replace(factors=with_gates(contraction.factors))
        while sums := [node for node in nodes(contraction.factors) if isinstance(node, Sum)]:
            # One that is sparse may then mask the others.
            first = min(sums, key=lambda sum: not sum.may_be_absent)
            temporary = self._computed(first, contraction)
            contraction = contraction._replace(
                factors=replaced(contraction.factors, first, temporary)
            )
        output = result if isinstance(result, Read) else self._output(result, contraction)
        step = eliminate(self._setting, contraction, output)
        if (lighter := self._without_repeated_work(contraction, output.indices)) is not contraction:
            other = eliminate(self._setting, lighter, output)
            step = min(step, other, key=lambda step: step.total_work)
        return step

    def _computed(self, sum: Sum, around: Contraction) -> Read:
        inner = flattened(sum.term, sum.reduction, sum.summed)
        step = self._contract(inner, sum)
        if sum.reduction.skips_absent and (masks := masks_of(sum, around)):
            masked = inner._replace(factors=(*inner.factors, *map(Pattern, masks)))
            step = min(self._contract(masked, sum), step, key=lambda step: step.total_work)
        step.result.tensor.step = step
        return step.result

    def _output(self, sum: Sum, contraction: Contraction) -> Output:
        estimator, kept = self._estimator, sum.indices
        if (
            kept
            and sum.reduction.skips_absent
            and any(f.may_be_absent for f in contraction.factors)
        ):
            entries = estimator.entries(estimator.supports(contraction.factors), kept)
            is_free = sum.was_dense or not sum.may_be_absent
            is_vector = sum.was_dense and kept.bit_count() == 1
            if not (is_vector or (is_free and formats.suits_an_array(estimator, kept, entries))):
                return Output(kept, entries, is_sparse=True)
        return Output(kept, estimator.places(kept), is_sparse=False)

    def _without_repeated_work(self, contraction: Contraction, kept: int) -> Contraction:
        """Computes ahead each slow dense part that lacks an index, as `sqrt(d(j))` lacks `i`."""
        loops, places = kept | contraction.summed, self._estimator.places
        for node in reversed(nodes(contraction.factors)):
            output = Output(node.indices, places(node.indices), is_sparse=False)
            if (
                isinstance(node, Apply)
                and node.indices not in (0, loops)
                and bytes_of(output) <= self._setting.memory
                and not any(part.may_be_absent for part in nodes([node]))
                and sum(map(additions, nodes([node]))) >= SLOW_OP
            ):
                step = fuse(self._setting, Contraction((node,)), output)
                step.result.tensor.step = step
                factors = replaced(contraction.factors, node, step.result)
                return self._without_repeated_work(contraction._replace(factors=factors), kept)
        return contraction
