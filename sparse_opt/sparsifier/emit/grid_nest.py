"""A kernel as loops for the grid of a GPU, as `storage/grid` describes them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import takewhile

from sparse_opt.algebra import assembly, conflicts, grid
from sparse_opt.algebra.access import Step
from sparse_opt.algebra.lattice import is_total
from sparse_opt.algebra.plan import Case, Plan, Stage
from sparse_opt.algebra.schedule import Split
from sparse_opt.dialects import arith, linalg, memref, scf
from sparse_opt.ir import Builder, Value, index
from sparse_opt.levels import Place, Span
from sparse_opt.sparsifier.emit.chunks import Chunks, positions_in
from sparse_opt.sparsifier.emit.loops import LoopSequence, emitted_from
from sparse_opt.sparsifier.emit.operands import Operand
from sparse_opt.sparsifier.emit.scf_nest import ScfNest
from sparse_opt.sparsifier.emit.shares import Shares
from sparse_opt.sparsifier.emit.state import Carried, Scope
from sparse_opt.sparsifier.emit.writers import Storing
from sparse_opt.sparsifier.iterators.base import Cursor, Iterator
from sparse_opt.sparsifier.iterators.seeking import Seeking
from sparse_opt.sparsifier.iterators.stored import Entries, Positions
from sparse_opt.storage.grid import combining, in_groups_of, neutral_element

_STEPS_PER_LANE = 16
"""Enough to pay for finding a share, and few enough that all threads get some."""
_MOST_STEPS, _FEWEST_STEPS_PER_LANE = 128, 4
"""In a share of entries, whose lanes may have to take each step together."""

_Body = Callable[[Sequence[Value], Carried], Carried]
"""Builds an iteration at these induction variables."""


class GridNest(ScfNest):
    _outer: Sequence[Value] = ()
    """The induction variables of the launch, if it is over several loops."""
    _cut: tuple[int, Span] | None = None
    """Under a split by entries: the operand, and the positions of the current share in it."""

    def loops(self, stage: Stage, scope: Scope, carried: Carried) -> Carried:
        split = self.plan.schedule.split
        if stage.loop or self.rows or split is Split.ROWS:
            return super().loops(stage, scope, carried)
        inside = partial(super().loops, stage, scope)
        by = self._by_entries if split is Split.ENTRIES else self._by_ranges
        carried, self.rows = by(inside, carried), None
        return carried

    def _by_entries(self, inside: Callable[[Carried], Carried], carried: Carried) -> Carried:
        plan, cut = self.plan, conflicts.cut_loop(self.plan)
        assert cut is not None
        # The group alone decides, so that kernels over one pattern get the same shares.
        tensor, group = cut[0], plan.schedule.group or 1
        steps = min(_STEPS_PER_LANE * group, max(_MOST_STEPS, _FEWEST_STEPS_PER_LANE * group))
        shares = Shares(self.b, self.levels[tensor], steps)

        def body(at: Sequence[Value], carried: Carried) -> Carried:
            self.rows, entries = shares.share(at[0])
            self._cut = tensor, entries
            return inside(carried)

        carried, self._cut = self._spread(0, [self._up_to(shares.count)], carried, body), None
        shares.free()
        return carried

    def _by_ranges(self, inside: Callable[[Carried], Carried], carried: Carried) -> Carried:
        chunks = self.chunks(_STEPS_PER_LANE * (self.plan.schedule.group or 1))

        def body(at: Sequence[Value], carried: Carried) -> Carried:
            self.rows = chunks.rows(at[0])
            return inside(carried)

        carried = self._spread(0, [self._up_to(chunks.count)], carried, body)
        chunks.free()
        return carried

    def chunks(self, steps: int, *, counts_rows: bool = False) -> Chunks:
        """Ranges of the outermost loop with about so many entries, or entries and rows."""
        b, plan = self.b, self.plan
        assert plan.root is not None
        guides = [
            [*takewhile(lambda level: level.type.is_packed, levels)]
            for n, levels in self.levels.items()
            if assembly.follows_output(plan.accesses[n], 1)
        ]
        counts_rows = counts_rows or is_total(plan.root.lattice) or not guides
        entries = [positions_in(b, levels, None).end for levels in guides]
        work = reduce(partial(arith.addi, b), [*entries, *self.sizes[:counts_rows]])
        count = arith.divui(b, work, arith.index_constant(b, steps))
        count = arith.maxui(b, count, arith.one(b, index))
        return Chunks(
            b, self.sizes[0], guides, count, are_many=True, counts_rows=counts_rows, weight=work
        )

    def _up_to(self, end: Value) -> Span:
        return Span(arith.zero(self.b, index), end)

    def _begin(self, iterator: Iterator, parent: Place, rows: Span | None) -> Cursor:
        if self._cut is None or not isinstance(iterator, Positions):
            return super()._begin(iterator, parent, rows)
        b, (tensor, share) = self.b, self._cut
        if rows:
            return iterator.between(b, parent, *rows)
        if iterator.level is not self.levels[tensor][1]:
            return iterator.begin(b, parent)
        first, end = iterator.level.entries(b, parent)
        first, end = arith.maxui(b, first, share.first), arith.minui(b, end, share.end)
        return iterator.between(b, parent, first, end)

    def _seeking(self, iterator: Iterator, step: Step) -> Iterator:
        """One thread would have to fill a table of buckets."""
        return Seeking(iterator.level) if isinstance(iterator, Entries) else iterator

    def _is_first_term(self, stage: Stage, identity: Value) -> bool:
        return not isinstance(self.writer, Combining) and super()._is_first_term(stage, identity)

    def _sums_apart(self, stage: Stage) -> bool:
        return not isinstance(self.writer, Combining) and super()._sums_apart(stage)

    def _parallel_loop(
        self,
        sequence: LoopSequence,
        keys: Sequence[int],
        stage: Stage,
        leader: Case,
        scope: Scope,
        carried: Carried,
    ) -> Sequence[Value]:
        def body(at: Sequence[Value], carried: Carried) -> Carried:
            self._outer = self._outer if stage.loop else at
            iteration = sequence.iteration_at(keys, at[0])
            return self.case(leader, self._enter(stage, leader, scope, iteration), carried)

        outer = grid.outer_loops(self.plan)
        if stage.loop in outer[1:]:
            return body(self._outer[stage.loop :], carried).values
        others = [] if stage.loop else [self._up_to(self.sizes[loop]) for loop in outer[1:]]
        ranges = [Span(*sequence.range_of(keys)), *others]
        return self._spread(stage.loop, ranges, carried, body).values

    def _spread(self, loop: int, ranges: Sequence[Span], carried: Carried, body: _Body) -> Carried:
        """A parallel loop. During a reduction each iteration has a partial result of its own."""
        b, total, name = self.b, carried.partial, conflicts.combiner(self.plan)
        team = grid.TEAM if grid.member_loop(self.plan) == loop + 1 else 1
        group = in_groups_of(team if loop else self.plan.schedule.group or 1)
        attributes = {**emitted_from(linalg.GenericOp.name), **group}
        initial = [*filter(None, (total, carried.touched))]
        with scf.parallel(
            b, *zip(*ranges, strict=True), initial=initial, attributes=attributes
        ) as op:
            if total is None:
                body(op.op.induction_vars, carried)
                return carried
            assert name is not None
            fresh = carried._replace(partial=neutral_element(b, name, total.type))
            combiners = [combining(b, name), combining(b, arith.OrIOp.name)][: len(initial)]
            op.reduce(body(op.op.induction_vars, fresh).values[: len(initial)], combiners)
        return carried.with_values([*op.results, *carried.values[len(initial) :]])


class Combining(Storing):
    """Threads meet in the elements. So each starts from nothing, and adds its part atomically."""

    def __init__(self, b: Builder, plan: Plan, operand: Operand) -> None:
        super().__init__(b, plan, operand)
        self._combiner = conflicts.combiner(plan) or ""

    def read(self, scope: Scope, identity: Value | None) -> Value:
        return neutral_element(self.b, self._combiner, self.element)

    def write(self, scope: Scope, value: Value, touched: Value | None = None) -> None:
        subscripts = self.operand.subscripts(self.b, scope)
        memref.atomic_rmw(self.b, self._combiner, value, self.operand.storage.values, subscripts)
