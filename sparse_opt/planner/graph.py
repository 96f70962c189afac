"""Plans a graph of kernels: which to compute inside their readers, and which to change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from sparse_opt.planner.elimination import Setting, bytes_of, fuse
from sparse_opt.planner.estimates import Estimator
from sparse_opt.planner.expressions import ExpressionPlanner, flattened
from sparse_opt.planner.semirings import Reduction
from sparse_opt.planner.steps import Numbering, Step
from sparse_opt.planner.tensors import Dimension
from sparse_opt.planner.terms import (
    Read,
    Sum,
    Term,
    bits,
    element,
    members,
    nodes,
    reads,
    rewritten,
)

_WORTH_CHANGING = 0.85
"""The estimates are rough, so a plan has to take less than this share of the work as written."""
_MOST_READS, _MOST_NODES = 24, 160
"""Of an expression with all that is computed inside it."""


@dataclass(eq=False)
class Definition:
    """A kernel of the program. Its loops are its indices."""

    result: Read
    dimensions: tuple[Dimension, ...]
    term: Term
    reduction: Reduction | None
    """How the terms go into the output, if they are not just stored."""
    is_closed: bool
    """Whether its result owes nothing to what the output held."""
    keeps_presence: bool
    """Whether its result has an entry exactly where its expression is not absent."""
    repeats: float = 1
    """How often it runs."""
    epoch: int = 0
    """Between two kernels of one epoch, no tensor is changed or freed."""
    escapes: bool = False
    """Whether its result is used by anything but definitions of its epoch."""
    sees_presence: bool = False
    """Whether it, or what follows from it, can tell a stored zero from an absent entry."""

    @property
    def summed(self) -> int:
        return bits(range(len(self.dimensions))) & ~self.result.indices

    @cached_property
    def reads(self) -> list[Read]:
        return reads([self.term])

    def estimate_result(self) -> None:
        """Once those that it reads have been estimated."""
        tensor = self.result.tensor
        if tensor.is_sparse:
            estimator = Estimator(self.dimensions)
            supports = estimator.supports([self.term])
            tensor.entries = estimator.entries(supports, self.result.indices)
            tensor.peaks = estimator.peaks(supports, self.result.subscripts)


class Plan(NamedTuple):
    definition: Definition
    step: Step
    written_work: float
    """Of it and of the kernels that it takes in, as the program has them."""
    is_adopted: bool
    """If not, `step` is the kernel as it stands."""


class GraphPlanner:
    def __init__(self, definitions: Sequence[Definition], memory: float) -> None:
        """The definitions come in the order of the program."""
        self._definitions, self._numbering = definitions, Numbering()
        made = {definition.result.tensor: definition for definition in definitions}
        given = (bytes_of(r.tensor) for d in definitions for r in d.reads if r.tensor not in made)
        self._memory = max([memory, *given])
        self._made = made
        self._readers: dict[Definition, list[Definition]] = {d: [] for d in definitions}
        self._inputs: dict[Definition, list[Definition]] = {}
        for definition in definitions:
            found = dict.fromkeys(filter(None, (made.get(r.tensor) for r in definition.reads)))
            self._inputs[definition] = [d for d in found if d.epoch == definition.epoch]
            for input in self._inputs[definition]:
                self._readers[input].append(definition)
        self.written = {definition: self._as_written(definition) for definition in definitions}
        self._inlined: set[Definition] = set()
        self._steps: dict[tuple[Definition, ...], Step] = {}

    def _setting(self, root: Definition, dimensions: Sequence[Dimension]) -> Setting:
        """What is no larger than an operand or the result is taken to fit."""
        memory = max(self._memory, bytes_of(root.result.tensor))
        return Setting(Estimator(dimensions), self._numbering, memory)

    def _as_written(self, d: Definition) -> Step:
        return fuse(
            self._setting(d, d.dimensions), flattened(d.term, d.reduction, d.summed), d.result
        )

    def plans(self) -> list[Plan]:
        """One for each definition that is still to be computed, in their order."""
        candidates = [d for d in self._definitions if self._can_inline(d)]
        for definition in filter(self._has_one_use, candidates):
            self._inlined.add(definition)
            if not self._is_small(self._readers[definition][0]):
                self._inlined.remove(definition)
        for definition in reversed(candidates):
            if not self._has_one_use(definition):
                self._try_inlining(definition)
        plans: dict[Definition, Plan] = {}
        for group in self._groups():
            plans.update((plan.definition, plan) for plan in self._settle(group))
        return [plans[definition] for definition in self._definitions if definition in plans]

    # What to compute inside its readers

    def _can_inline(self, d: Definition) -> bool:
        readers = self._readers[d]
        is_custom = d.reduction is not None and d.reduction.is_custom
        must_be_exact = is_custom or any(reader.sees_presence for reader in readers)
        # Otherwise an index might be left without an operand that gives its size.
        is_sized = d.term.indices == bits(range(len(d.dimensions)))
        return (
            bool(readers) and d.is_closed and is_sized and (d.keeps_presence or not must_be_exact)
        )

    def _has_one_use(self, d: Definition) -> bool:
        """If so, to compute it apart is among the plans of its reader, or else a waste."""
        reader, *others = self._readers[d]
        uses = sum(read.tensor is d.result.tensor for read in reader.reads)
        return not (others or d.escapes) and uses == 1 and reader.repeats == d.repeats

    def _is_root(self, d: Definition) -> bool:
        return d.escapes or d not in self._inlined

    def _cone(self, root: Definition) -> tuple[Definition, ...]:
        """It and those that are computed inside it."""
        found = [root]
        for definition in found:
            found += [d for d in self._inputs[definition] if d in self._inlined and d not in found]
        return tuple(found)

    def _roots_over(self, definition: Definition) -> list[Definition]:
        """Those inside which it is computed, or would be."""
        found = [*self._readers[definition]]
        for reader in found:
            found += [
                d for d in self._readers[reader] if reader in self._inlined and d not in found
            ]
        return [*filter(self._is_root, found)]

    def _is_small(self, root: Definition) -> bool:
        read_count = node_count = 0
        pending = [root]
        while pending and node_count <= _MOST_NODES:
            definition = pending.pop()
            inside = [self._made.get(read.tensor) for read in definition.reads]
            inside = [d for d in inside if d in self._inlined and d in self._inputs[definition]]
            read_count += len(definition.reads) - len(inside)
            node_count += len(nodes([definition.term]))
            pending += filter(None, inside)
        return read_count <= _MOST_READS and node_count <= _MOST_NODES

    def _work(self, roots: Sequence[Definition]) -> float:
        return sum(root.repeats * self._step(root).total_work for root in roots)

    def _try_inlining(self, definition: Definition) -> None:
        roots = self._roots_over(definition)
        self._inlined.add(definition)
        is_small = all(map(self._is_small, roots))
        inside = self._work([*roots, *[definition] * definition.escapes]) if is_small else None
        self._inlined.remove(definition)
        if inside is not None and inside < _WORTH_CHANGING * self._work([*roots, definition]):
            self._inlined.add(definition)

    def _step(self, root: Definition) -> Step:
        cone = self._cone(root)
        if cone not in self._steps:
            dimensions = [*root.dimensions]
            term = self._expanded(root, range(len(dimensions)), dimensions, {})
            sees_presence = any(definition.sees_presence for definition in cone)
            planner = ExpressionPlanner(
                self._setting(root, dimensions), sees_presence=sees_presence
            )
            self._steps[cone] = planner.plan(term, root.reduction, root.summed, root.result)
        return self._steps[cone]

    def _expanded(
        self,
        d: Definition,
        names: Sequence[int],
        dimensions: list[Dimension],
        known: dict[Read, Term],
    ) -> Term:
        """The term of `d` with these names for its indices. Sums add theirs to `dimensions`."""

        def substituted(_: Term, node: Term) -> Term:
            if not isinstance(node, Read):
                return node
            read = element(node.tensor, (names[index] for index in node.subscripts))
            source = self._made.get(node.tensor)
            if source is None or source not in self._inlined or source.epoch != d.epoch:
                return read
            if read not in known:
                known[read] = self._value(source, read, dimensions, known)
            return known[read]

        return rewritten([d.term], substituted)[0]

    def _value(
        self, d: Definition, read: Read, dimensions: list[Dimension], known: dict[Read, Term]
    ) -> Term:
        names = dict(zip(d.result.subscripts, read.subscripts, strict=True))
        for index in members(d.summed):
            names[index] = len(dimensions)
            dimensions.append(d.dimensions[index])
        term = self._expanded(d, [names[index] for index in sorted(names)], dimensions, known)
        if d.reduction is None or not d.summed:
            return term
        summed = bits(names[index] for index in members(d.summed))
        return Sum(d.reduction, summed, term, was_dense=not d.result.tensor.is_sparse)

    # What to change

    def _groups(self) -> list[list[Definition]]:
        """Those that are changed together or not at all."""
        groups, seen = [], set[Definition]()
        for start in self._definitions:
            group = [] if start in seen else [start]
            seen.add(start)
            for d in group:
                inputs = [input for input in self._inputs[d] if input in self._inlined]
                linked = [*inputs, *(self._readers[d] if d in self._inlined else ())]
                group += [other for other in linked if other not in seen]
                seen.update(linked)
            groups += [group] * bool(group)
        return groups

    def _written_work(self, definitions: Sequence[Definition]) -> float:
        return sum(d.repeats * self.written[d].loops.work for d in definitions)

    def _settle(self, group: Sequence[Definition]) -> list[Plan]:
        roots = [*filter(self._is_root, group)]
        if self._work(roots) >= _WORTH_CHANGING * self._written_work(group):
            return [*map(self._kept, group)]
        plans = []
        for root in roots:
            step, cone = self._step(root), self._cone(root)
            is_changed = len(cone) > 1 or bool(step.inputs)
            work = self._written_work(cone) / root.repeats
            plans.append(Plan(root, step, work, True) if is_changed else self._kept(root))
        return plans

    def _kept(self, d: Definition) -> Plan:
        step, work = self.written[d], self.written[d].loops.work
        if self._is_root(d) and len(self._cone(d)) == 1:
            best = self._step(d)
            step.rival = best if best.inputs else best.rival
        return Plan(d, step, work, False)
