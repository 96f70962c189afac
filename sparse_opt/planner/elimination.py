"""Splits the reduction of a product into kernels, by choosing which indices to sum out first.

Summing out a connected set of indices takes the factors that have any of them, and leaves a
temporary over their other indices. Its last kernel sums out one of the set, or else all at once.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from sparse_opt.planner import formats
from sparse_opt.planner.cost import Loops, Nest, Output, narrow_last
from sparse_opt.planner.estimates import Estimator, Support
from sparse_opt.planner.semirings import has_nan
from sparse_opt.planner.steps import Contraction, Numbering, Step
from sparse_opt.planner.tensors import Tensor
from sparse_opt.planner.terms import Pattern, Read, Term, bits, element, members, reads

_MOST_KERNELS = 200
"""Beyond this many candidates the search is greedy. A chain of ten matrices has 165."""
_DENSE_BYTES, _SPARSE_BYTES = 8, 16
_ROOT = -1


class Setting(NamedTuple):
    """What the searches for one plan share."""

    estimator: Estimator
    numbering: Numbering
    memory: float
    """The most bytes of a temporary."""


class _Option(NamedTuple):
    """One way to a result."""

    total: float
    summed: int
    last: int
    """The indices that its last kernel sums out."""
    own: int
    """A bit for each factor that this kernel reads."""
    inputs: tuple[_Option, ...]
    result: Read
    nest: Nest
    loops: Loops


def bytes_of(tensor: Tensor | Output) -> float:
    return tensor.entries * (_SPARSE_BYTES if tensor.is_sparse else _DENSE_BYTES)


def eliminate(setting: Setting, contraction: Contraction, result: Read | Output) -> Step:
    """The cheapest steps to a tensor of the program, or to a new temporary."""
    reduction = contraction.reduction
    is_sparse = result.tensor.is_sparse if isinstance(result, Read) else result.is_sparse
    is_exact = is_sparse or (reduction is not None and reduction.is_custom)
    search = _Search(setting, contraction, is_exact=is_exact)
    best, *others = search.root(result)
    step = search.build(best)
    if others:
        step.rival = search.build(others[0])
    if reduction and has_nan(reduction.type) and search.fills_absences(best):
        lasts = {option.summed: [option.last] for option in _below(best)} | {_ROOT: [best.last]}
        careful = _Search(setting._replace(memory=inf), contraction, is_exact=True, lasts=lasts)
        step.careful = careful.build(careful.root(result)[0])
    return step


def fuse(setting: Setting, contraction: Contraction, result: Read | Output) -> Step:
    """A single kernel."""
    search = _Search(setting, contraction, is_exact=True, lasts={_ROOT: [contraction.summed]})
    return search.build(search.root(result)[0])


def _below(option: _Option) -> list[_Option]:
    return [found for input in option.inputs for found in (*_below(input), input)]


class _Search:
    def __init__(
        self,
        setting: Setting,
        contraction: Contraction,
        *,
        is_exact: bool,
        lasts: Mapping[int, Sequence[int]] | None = None,
    ) -> None:
        """An exact search keeps absent entries absent in each temporary."""
        self._setting, self._estimator, self._contraction = setting, setting.estimator, contraction
        self._is_exact, self._factors = is_exact, contraction.factors
        groups: dict[int, int] = {}
        for index in members(contraction.summed):
            holders = self._touching(1 << index)
            groups[holders] = groups.get(holders, 0) | 1 << index
        self._groups = {group: self._indices(holders) for holders, group in groups.items()}
        """Indices with the same factors are summed out together. Each such set has neighbours."""
        self._options: dict[int, list[_Option]] = {}
        self._scopes: dict[int, tuple[int, int]] = {}
        self._splits: dict[int, list[int]] = {}
        self._lasts = dict(lasts or {})

    # The shape of the problem

    def _touching(self, indices: int) -> int:
        return bits(n for n, factor in enumerate(self._factors) if factor.indices & indices)

    def _indices(self, factors: int) -> int:
        found = 0
        for n in members(factors):
            found |= self._factors[n].indices
        return found

    def _scope(self, summed: int) -> tuple[int, int]:
        """The factors and the indices of a temporary. It takes in the masks that it can."""
        if summed not in self._scopes:
            factors = self._touching(summed)
            kept = self._indices(factors) & ~summed
            for n, factor in enumerate(self._factors if self._contraction.skips_absent else ()):
                if factor.masks and factor.indices and not factor.indices & ~kept:
                    factors |= 1 << n
            self._scopes[summed] = factors, kept
        return self._scopes[summed]

    def _components(self, summed: int) -> list[int]:
        if summed not in self._splits:
            found: list[int] = []
            for group, neighbours in self._groups.items():
                if group & summed:
                    joined = group | sum(other for other in found if other & neighbours)
                    found = [*(other for other in found if not other & joined), joined]
            self._splits[summed] = found
        return self._splits[summed]

    def _singles(self, summed: int) -> list[int]:
        return [group for group in self._groups if group & summed]

    def _is_small(self) -> bool:
        seen, kernels = {self._contraction.summed}, 0
        pending = [*seen]
        while pending and kernels <= _MOST_KERNELS:
            summed = pending.pop()
            for last in self._singles(summed):
                kernels += 1
                new = [part for part in self._components(summed & ~last) if part not in seen]
                seen.update(new)
                pending += new
        return kernels <= _MOST_KERNELS

    def _choose_greedily(self) -> None:
        """Each time, sums out what takes the least work and leaves the least."""
        done, last = 0, 0
        while left := self._singles(self._contraction.summed & ~done):
            works: dict[tuple[int, int], float] = {}
            for group in left:
                summed = next(part for part in self._components(done | group) if part & group)
                self._lasts.setdefault(summed, [group, summed])
                works[group, summed] = min(
                    (
                        o.total
                        - sum(self._best(part)[0].total for part in self._parts(summed, group))
                        for o in self._best(summed)
                    ),
                    default=inf,
                )
            last, summed = min(works, key=works.__getitem__)
            if works[last, summed] == inf:
                break
            done |= last
        self._lasts[_ROOT] = [self._contraction.summed & ~done or last, self._contraction.summed]

    def _parts(self, summed: int, last: int) -> list[int]:
        """Those whose temporaries fit in memory."""
        return [part for part in self._components(summed & ~last) if self._best(part)]

    # The search

    def root(self, result: Read | Output) -> list[_Option]:
        """The best first."""
        summed, every = self._contraction.summed, (1 << len(self._factors)) - 1
        if not self._lasts and not self._is_small():
            self._choose_greedily()
        parts = self._components(summed)
        has_rest = len(parts) > 1 or (bool(parts) and self._scope(summed)[0] != every)
        lasts = self._lasts.get(_ROOT) or [summed, *self._singles(summed), *[0] * has_rest]
        if isinstance(result, Read):
            tensor = result.tensor
            order = tuple(result.subscripts[dim] for dim in tensor.order)
            output = Output(result.indices, tensor.entries, tensor.is_sparse, order)
        else:
            output = result
        found = sorted(self._ways(summed, every, output, lasts, prunes=False), key=_total)
        if isinstance(result, Read):
            return [option._replace(result=result) for option in found]
        return found

    def _best(self, summed: int) -> list[_Option]:
        """The best for each format that the temporary may have."""
        if summed not in self._options:
            factors, kept = self._scope(summed)
            lasts = self._lasts.get(summed) or [*self._singles(summed), summed]
            self._options[summed] = [
                min(ways, key=_total)
                for output in self._outputs(factors, kept)
                if (ways := [*self._ways(summed, factors, output, lasts, prunes=True)])
            ]
        return self._options[summed]

    def _terms(self, factors: int) -> list[Term]:
        return [self._factors[n] for n in members(factors)]

    def _supports(self, terms: Sequence[Term]) -> list[Support]:
        return self._estimator.supports(terms) if self._contraction.skips_absent else []

    def _may_be_absent(self, factors: int) -> bool:
        reduction = self._contraction.reduction
        skips = reduction is None or reduction.skips_absent
        return skips and any(term.may_be_absent for term in self._terms(factors))

    def _outputs(self, factors: int, kept: int) -> list[Output]:
        estimator, memory = self._estimator, self._setting.memory
        dense = Output(kept, estimator.places(kept), is_sparse=False)
        choices = [dense]
        if self._may_be_absent(factors):
            entries = estimator.entries(self._supports(self._terms(factors)), kept)
            sparse = Output(kept, entries, is_sparse=True)
            if self._is_exact or not formats.is_affordable(estimator, kept):
                choices = [sparse]
            elif not formats.suits_an_array(estimator, kept, entries):
                # Even a vector with few entries may be better off where they can be looked up.
                choices = [dense, sparse] if kept.bit_count() == 1 else [sparse]
        return [output for output in choices if bytes_of(output) <= memory]

    def _ways(
        self, summed: int, factors: int, output: Output, lasts: Sequence[int], *, prunes: bool
    ) -> Iterator[_Option]:
        """With `prunes`, only those that beat all before them."""
        bound, lasts = inf, [*dict.fromkeys(lasts)]
        for last in lasts:
            parts = self._components(summed & ~last)
            choices = [self._best(part) for part in parts]
            if not all(choices):
                continue
            own = factors
            for part in parts:
                own &= ~self._scope(part)[0]
            for end in (0, -1) if any(len(choice) > 1 for choice in choices) else (0,):
                inputs = tuple(choice[end] for choice in choices)
                if (
                    len(inputs) == 1
                    and not self._lasts
                    and not self._indices(own) & ~inputs[0].result.indices
                ):
                    # This kernel adds no loop, so the one before it might do its work.
                    lasts += {last | inputs[0].last}.difference(lasts)
                    if prunes and not own:
                        continue
                before = self._total_of(inputs)
                if before >= bound:
                    continue
                terms = [*self._terms(own), *(input.result for input in inputs)]
                nest = Nest(self._estimator, terms, self._supports(terms), output)
                if before + nest.least_work >= bound:
                    continue
                loops = nest.cheapest()
                if (total := before + loops.work) < bound:
                    bound = total if prunes else inf
                    result = self._temporary(factors, output, loops.order)
                    yield _Option(total, summed, last, own, inputs, result, nest, loops)

    def _total_of(self, inputs: Sequence[_Option]) -> float:
        """Those that take the same work on the same tensors are likely to be one."""
        if len(inputs) < 2:
            return sum(map(_total, inputs))
        totals = {}
        for input in inputs:
            tensors = (read.tensor for read in reads(self._terms(self._scope(input.summed)[0])))
            totals[frozenset(tensors), f"{input.total:.6e}"] = input.total
        return sum(totals.values())

    def _temporary(self, factors: int, output: Output, loops: Sequence[int]) -> Read:
        estimator, reduction, terms = (
            self._estimator,
            self._contraction.reduction,
            self._terms(factors),
        )
        order = tuple(index for index in loops if output.indices >> index & 1)
        compressed, peaks = (False,) * len(order), (1.0,) * len(order)
        if output.is_sparse:
            listed = bits(n for read in reads(terms) if read.masks for n in read.subscripts)
            if reduction and reduction.is_custom:
                listed = output.indices  # It could not tell which elements of a block have begun.
            compressed = formats.compressed_levels(estimator, order, listed, output.entries)
            peaks = estimator.peaks(self._supports(terms), order)
        else:
            order = narrow_last(estimator, order)
        type = reduction.type if reduction else terms[0].type
        dims = tuple(range(len(order)))
        return element(Tensor(type, dims, compressed, output.entries, peaks), order)

    # Its outcome

    def fills_absences(self, option: _Option) -> bool:
        """Whether a dense temporary may hold a zero in the place of an absent entry."""
        dense = (o for o in _below(option) if not o.result.tensor.is_sparse)
        return any(self._may_be_absent(self._scope(o.summed)[0]) for o in dense)

    def build(self, root: _Option) -> Step:
        taken: set[int] = set()

        def step_of(option: _Option, *, is_temporary: bool) -> Step:
            inputs = [step_of(input, is_temporary=True).result for input in option.inputs]
            factors: list[Term] = []
            for n in members(option.own):
                # A mask may serve several temporaries, but its value counts once.
                factor = self._factors[n]
                factors += map(Pattern, factor.masks) if n in taken else [factor]
                taken.add(n)
            contraction = self._contraction._replace(
                factors=(*factors, *inputs), summed=option.last
            )
            result = option.result
            if is_temporary:
                result = element(replace(result.tensor, reads={}), result.subscripts)
            key = self._setting.numbering.of_step(result, contraction, option.loops.order)
            step = Step(result, contraction, option.nest, option.loops, key)
            if is_temporary:
                result.tensor.step = step
            return step

        return step_of(root, is_temporary=False)


def _total(option: _Option) -> float:
    return option.total
