"""Chooses an order of loops, and copies the sparse operands that are not stored in that order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise, permutations

from sparse_opt.dialects import linalg
from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import TRUE, AffineMap, TensorType
from sparse_opt.sparsifier.plan import SCHEDULED
from sparse_opt.transforms.sparse_legalize import folds, outputs, reductions, renumbering
from sparse_opt.transforms.sparse_legalize.at_absence import has_pure_body
from sparse_opt.transforms.sparse_legalize.legalizer import Kind
from sparse_opt.transforms.sparse_legalize.parts import (
    Parts,
    Source,
    empty_like,
    plain_encoding,
    sources_of,
)
from sparse_opt.transforms.sparse_legalize.search import element_at
from sparse_opt.transforms.sparse_legalize.subscripts import gather, value_at
from sparse_opt.transforms.sparse_reinterpret_map.kernels import set_loops
from sparse_opt.transforms.sparse_reinterpret_map.loop_nest import LoopNest

Order = Sequence[int]
"""Loops, outermost first."""

_MOST_LOOPS_TO_PERMUTE = 6


def _follows(loops: Sequence[int], order: Order) -> bool:
    return all(order.index(outer) < order.index(inner) for outer, inner in pairwise(loops))


def _storage_fault(source: Source) -> str | None:
    """What keeps a sparse operand from being used as it is, in whatever order."""
    levels = levels_of(source.tensor)
    if not source.map.is_projected_permutation:
        return "its subscripts are not distinct loops"
    if not levels.is_permutation:
        return "its blocks do not suit the other operands"
    if levels.encoding.is_slice:
        return "it is a slice"
    if not levels.is_all_ordered:
        return "its coordinates are not in order"
    if any(not above.unique and not t.is_singleton for above, t in pairwise(levels.lvl_types)):
        return "its coordinates repeat"
    return None


class _Chooser:
    def __init__(self, parts: Parts) -> None:
        self.count = parts.kernel.loop_count
        *inputs, self.output = sources_of(parts.kernel)
        self.sparse = [source for source in inputs if is_sparse(source.tensor.type)]
        self.dense = [s.loops for s in (*inputs, self.output) if not is_sparse(s.tensor.type)]
        self.linked = [set(source.loops) for source in inputs if source.is_sparse]
        self.affordable = [parts.can_afford(loop) for loop in range(self.count)]
        self.fixed = parts.reduction_loops if folds.depends_on_order(parts) else []

    def candidates(self) -> Iterable[Order]:
        loops = range(self.count)
        if self.count <= _MOST_LOOPS_TO_PERMUTE:
            return permutations(loops)
        outer = self.output.loops if self.output.is_sparse else []
        starts = [[*outer, *self.fixed, *source.loops] for source in self.sparse]
        return [[*dict.fromkeys([*start, *loops])] for start in (*starts, [*outer, *self.fixed])]

    def is_valid(self, order: Order) -> bool:
        """Of a sparse output only the last level may be filled inside a reduction."""
        filled = self.output.loops if self.output.is_sparse else []
        outer = order[: max(len(filled) - 1, 0)]
        return all(loop in filled for loop in outer) and _follows(self.fixed, order)

    def fresh_starts(self, order: Order) -> int:
        """How many loops run over a whole sparse input, whatever the loops around them are at."""
        starts = 0
        for depth, loop in enumerate(order):
            holders = [loops for loops in self.linked if loop in loops]
            starts += bool(holders) and all(loops.isdisjoint(order[:depth]) for loops in holders)
        return starts

    def input_fault(self, source: Source, order: Order) -> str | None:
        if fault := _storage_fault(source):
            return fault
        if not _follows(source.loops, order):
            return "the loops do not follow the order of its levels"
        first, is_listed = source.loops[0], levels_of(source.tensor).lvl_types[0].is_sparse
        is_searched = first != order[0] and sum(first in loops for loops in self.linked) > 1
        if is_listed and is_searched and len(source.loops) > 1 and self.affordable[first]:
            return "its rows are looked up, which takes a dense first level"
        return None

    def output_fault(self, order: Order) -> str | None:
        if not is_sparse(self.output.tensor.type):
            return None
        types = levels_of(self.output.tensor).lvl_types
        if any(type.is_structured or type.is_batch for type in types):
            return "its levels cannot be filled entry by entry"
        in_order = _follows(self.output.loops, order)
        fault = _storage_fault(self.output)
        return fault or (None if in_order else "the loops do not follow the order of its levels")

    def cost(self, order: Order) -> tuple[int, int, int]:
        faults = [self.output_fault(order), *(self.input_fault(s, order) for s in self.sparse)]
        strided = sum(not _follows(loops, order) for loops in self.dense)
        return self.fresh_starts(order), sum(map(bool, faults)), strided


def may_pair_all_rows(parts: Parts) -> bool:
    """Whether sparse inputs are joined on a reduction loop, and each has other loops as well."""
    *inputs, output = sources_of(parts.kernel)
    sparse = [source for source in inputs if source.is_sparse]
    if not all(
        s.map.is_projected_permutation and levels_of(s.tensor).is_permutation for s in sparse
    ):
        return False
    if output.is_sparse and not outputs.is_fillable(output):
        return False
    reduced, pairs = set(parts.reduction_loops), combinations((set(s.loops) for s in sparse), 2)
    return any(one & other & reduced and one - other and other - one for one, other in pairs)


def arrange(parts: Parts) -> None:
    """For a kernel whose output is dense, or else empty and subscripted by distinct loops."""
    kernel, b, chooser = parts.kernel, parts.b, _Chooser(parts)
    order = min(filter(chooser.is_valid, chooser.candidates()), key=chooser.cost)
    if _reduce_after_sorting(parts, chooser, order):
        return
    faulty = [source for source in chooser.sparse if chooser.input_fault(source, order)]
    firsts = [min(source.loops, key=order.index) for source in faulty if len(source.loops) > 1]
    looked_up = [loop for loop in dict.fromkeys(firsts) if loop != order[0]]
    dense = [loop for loop in looked_up if renumbering.shorten(Parts(kernel, b), loop)]
    parts = Parts(kernel, b)
    copies: dict[Source, Source] = {}
    sizes_needed = any(not s.map.is_projected_permutation for s in chooser.sparse)
    sizes = parts.sizes(range(len(order))) if sizes_needed else []
    maps = list(kernel.indexing_maps)
    for position, source in enumerate(sources_of(kernel)[:-1]):
        if is_sparse(source.tensor.type) and (fault := chooser.input_fault(source, order)):
            if source not in copies:
                copies[source] = _copy(parts, source, order, sizes, dense)
                b.record(Kind.COPY, f"of input {position}: {fault}", copies[source].tensor.type)
            kernel.set_operand(position, copies[source].tensor)
            maps[position] = copies[source].map
    made = [copy.tensor for source, copy in copies.items() if copy.tensor is not source.tensor]
    if fault := chooser.output_fault(order):
        _write_elsewhere(parts, order)
        b.record(Kind.COPY, f"of the output: {fault}", kernel.result.type)
    b.free_after(kernel, *(copy for copy in made if isinstance(copy.type, TensorType)))
    repeating = parts.reduction_loops
    kinds = [linalg.REDUCTION if n in repeating else linalg.PARALLEL for n in range(len(order))]
    set_loops(kernel, LoopNest.of(maps, kinds).reordered(order), b)
    kernel.attributes[SCHEDULED] = TRUE
    b.arranged.add(kernel)
    b.modified(kernel)


def _reduce_after_sorting(parts: Parts, chooser: _Chooser, order: Order) -> bool:
    """Where filling the output in order would pair all rows of two inputs, as for the sum of
    A(k, i) * B(k, j) * C(k, l), the terms are computed first and then sorted."""
    fold = folds.find_fold(parts.kernel)
    if not (fold and fold.ignores_zeros and has_pure_body(parts.kernel, parts.b.symbols)):
        return False
    best = min(chooser.candidates(), key=chooser.cost)
    loops = parts.loops_of(fold.term)
    if len(parts.sparse_inputs(fold.term)) < 2 or not parts.reduction_loops:
        return False
    if chooser.fresh_starts(best) >= chooser.fresh_starts(order):
        return False
    reason = "the terms are sorted into the order of the output before they are reduced"
    reductions.split_terms(parts, fold, [loop for loop in best if loop in loops], reason)
    return True


def _copy(
    parts: Parts, source: Source, order: Order, sizes: Sequence[Mixed], dense: Sequence[int]
) -> Source:
    """Its first level is dense if that is for one of the loops `dense`."""
    b, levels = parts.b, levels_of(source.tensor)
    if not source.is_sparse:
        return source._replace(tensor=b.converted(source.tensor, levels.with_encoding(None)))
    if not order:
        at = [value_at(b, subscript, {}) for subscript in source.map.results]
        return Source(element_at(b, source.tensor, at), AffineMap.identity(0))
    loops = [loop for loop in order if loop in source.loops] or [order[0]]
    dense_first = loops[0] in dense
    if positions := source.map.is_projected_permutation and source.map.positions:
        encoding = plain_encoding([positions.index(n) for n in loops], dense_first=dense_first)
        return source._replace(tensor=b.converted(source.tensor, levels.with_encoding(encoding)))
    encoding = plain_encoding(range(len(loops)), dense_first=dense_first)
    return Source(
        gather(b, source, loops, sizes, encoding), AffineMap.projection(len(order), loops)
    )


def _write_elsewhere(parts: Parts, order: Order) -> None:
    kernel, b, output = parts.kernel, parts.b, parts.output
    if not output.is_sparse:
        outputs.compute_densely(kernel, b, len(kernel.inputs))
        return
    positions = output.map.positions or ()
    dims = [positions.index(loop) for loop in order if loop in positions]
    type = levels_of(output.tensor).with_encoding(plain_encoding(dims, dense_first=False))
    outputs.compute_into(kernel, b, len(kernel.inputs), empty_like(b, output.tensor, type))
