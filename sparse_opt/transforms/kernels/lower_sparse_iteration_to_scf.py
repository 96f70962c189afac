"""The lower-sparse-iteration-to-scf pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, combinations
from typing import NamedTuple, TypeAlias, TypeVar

from sparse_opt.dialects import arith, memref
from sparse_opt.dialects.sparse_tensor import (
    CoIterateOp,
    ExtractIterSpaceOp,
    ExtractValOp,
    IterateOp,
)
from sparse_opt.dialects.sparse_tensor.loop_ops import SpaceLoopOp
from sparse_opt.formats import BATCH, levels_of
from sparse_opt.ir import Op, Region, Value
from sparse_opt.levels import Place, make_level
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Rewriter
from sparse_opt.sparsifier.emit.loops import Choice, Iteration, LoopSequence, first_that_holds
from sparse_opt.sparsifier.emit.tensors import OpenTensor, TensorLevels
from sparse_opt.sparsifier.iterators.base import Cursor, Iterator, SparseIterator
from sparse_opt.sparsifier.iterators.stored import over_level
from sparse_opt.storage.checking import all_of

T = TypeVar("T")

_SPACE_OPS = (ExtractIterSpaceOp, ExtractValOp, SpaceLoopOp)
_RANGE = -1
"""The key of the iterator that counts through all coordinates."""


class LowerSparseIterationToScf(Pass, anchor="func.func", title="LowerSparseIterationToSCF"):
    """Turn sparse_tensor.iterate and coiterate into scf loops over positions and coordinates."""

    def run(self, op: Op) -> None:
        if any(isinstance(inner, _SPACE_OPS) for inner in op.walk()):
            _Lowering({}, {}).lower(op.children())


class _Space(NamedTuple):
    iterators: Sequence[Iterator]
    """One for each level."""
    cursor: Cursor
    """At the start of the first level."""
    is_list: bool
    """Whether all levels have the same positions, so that one loop does for them all."""


_Body: TypeAlias = Callable[[Sequence[Value], Place, Sequence[Value]], Sequence[Value]]
"""Takes the coordinates of an entry, its place and the carried values."""


def _open_space(b: Rewriter, op: ExtractIterSpaceOp, parent: Place) -> _Space:
    levels, numbers = levels_of(op.tensor), range(op.lo_lvl.value, op.hi_lvl.value)
    types = [levels.lvl_types[level] for level in numbers]
    is_list = types[0].is_sparse and types[-1].unique and all(t.is_branchless for t in types[1:])
    is_list = is_list and not levels.encoding.is_slice
    storage = TensorLevels(op.tensor)
    iterators = [storage.iterator(b, level, every_entry=is_list) for level in numbers]
    return _Space(iterators, iterators[0].begin(b, parent), is_list)


def _loop_over(
    b: Rewriter, space: _Space, carried: Sequence[Value], body: _Body
) -> Sequence[Value]:
    first, *rest = space.iterators

    def iteration(at: Iteration, carried: Sequence[Value]) -> Sequence[Value]:
        place = at.places[0]
        if rest and not space.is_list:
            inner = _Space(rest, rest[0].begin(b, place), False)
            return _loop_over(b, inner, carried, lambda later, *r: body([at.counter, *later], *r))
        cursor = space.cursor.at([place.position_or_zero(b)]) if rest else space.cursor
        later = [it.coordinate(b, cursor) for it in rest if isinstance(it, SparseIterator)]
        return body([at.counter, *later], place, carried)

    return LoopSequence(b, {0: first}, {0: space.cursor}).loop([0], carried, iteration)


def _leaders(cases: Sequence[frozenset[int]]) -> list[frozenset[int]]:
    """The sets of spaces that lead a loop: the cases and their unions, none after a subset."""
    leaders = dict.fromkeys(cases)
    for case in cases:
        leaders.update(dict.fromkeys([case | other for other in leaders]))
    if any(earlier < later for earlier, later in combinations(leaders, 2)):
        return sorted(leaders, key=len, reverse=True)
    return [*leaders]


class _Lowering(NamedTuple):
    spaces: dict[Value, _Space]
    places: dict[Value, Place]
    """Where each iterator is, in the copy of its loop that is being built."""

    def lower(self, ops: Iterable[Op]) -> None:
        opened = []
        for op in ops:
            b = Rewriter.before(op)
            if isinstance(op, ExtractIterSpaceOp):
                parent = _known(self.places, op.parent_iter, op) if op.parent_iter else Place()
                self.spaces[op.result] = _open_space(b, op, parent)
                opened.append(op)
            elif isinstance(op, ExtractValOp):
                place = _known(self.places, op.iterator, op)
                b.replace(op, OpenTensor(b, op.tensor).load(b, place))
            elif isinstance(op, IterateOp):
                b.replace(op, self._iterate(b, op))
            elif isinstance(op, CoIterateOp):
                b.replace(op, self._coiterate(b, op))
            else:
                self._check_has_no_iterator(op)
                self.lower(op.children())
        for op in opened:
            op.erase()

    def _check_has_no_iterator(self, op: Op) -> None:
        if any(value in self.spaces or value in self.places for value in op.operands):
            raise op.error(
                "cannot take an iterator or an iteration space once they are lowered; "
                "if it is a call, run --inline first"
            )

    def _iterate(self, b: Rewriter, op: IterateOp) -> Sequence[Value]:
        unused: list[memref.LoadOp] = []

        def body(point: Sequence[Value], place: Place, carried: Sequence[Value]) -> Sequence[Value]:
            results = self._copy_body(b, op, op.region, point, [place], carried)
            for level, coordinate in enumerate(point):
                load = coordinate.defined_by(memref.LoadOp)
                if load and level not in op.used_levels:
                    unused.append(load)
            return results

        results = _loop_over(b, _known(self.spaces, op.iter_space, op), op.init_args, body)
        for load in unused:
            if not load.result.users:
                b.erase(load)
        return results

    def _coiterate(self, b: Rewriter, op: CoIterateOp) -> Sequence[Value]:
        if op.space_dim != 1:
            raise op.error("can be lowered only over spaces of one level; nest one for each level")
        spaces = [_known(self.spaces, space, op) for space in op.iter_spaces]
        iterators = {n: space.iterators[0] for n, space in enumerate(spaces)}
        cursors = {n: space.cursor for n, space in enumerate(spaces)}
        dense = [n for n, it in iterators.items() if not isinstance(it, SparseIterator)]
        needs = [frozenset(case).difference(dense) for case in op.case_spaces]
        if not all(needs) and not dense:
            iterators[_RANGE] = over_level(make_level(BATCH, iterators[0].extent(b)))
            cursors[_RANGE] = iterators[_RANGE].begin(b, Place())
            dense = [_RANGE]
        sequence = LoopSequence(b, iterators, cursors, visits_all=not all(needs))
        carried: Sequence[Value] = op.init_args
        for leader in _leaders(needs):
            cases = {number: need for number, need in enumerate(needs) if need <= leader}
            body = partial(self._choose_case, b, op, cases)
            carried = sequence.loop([*sorted(leader), *dense], carried, body)
        return carried

    def _choose_case(
        self,
        b: Rewriter,
        op: CoIterateOp,
        cases: Mapping[int, frozenset[int]],
        at: Iteration,
        carried: Sequence[Value],
    ) -> Sequence[Value]:
        def run(number: int) -> Sequence[Value]:
            places = [at.places[space] for space in op.case_spaces[number]]
            return self._copy_body(b, op, op.regions[number], [at.counter], places, carried)

        def holds(need: frozenset[int]) -> Value:
            tests = (at.is_at(b, [space]) for space in sorted(need))
            return all_of(b, chain([arith.bool_constant(b, True)], tests))

        if len(cases) == 1 and len(at.coordinates) <= 1:
            return run(*cases)
        choices = (
            Choice(partial(holds, need), partial(run, number)) for number, need in cases.items()
        )
        return first_that_holds(b, choices, carried)

    def _copy_body(
        self,
        b: Rewriter,
        op: SpaceLoopOp,
        region: Region,
        point: Sequence[Value],
        places: Sequence[Place],
        carried: Sequence[Value],
    ) -> Sequence[Value]:
        """Builds a lowered copy of a loop's region, and gives what it yields."""
        self.places.update(zip(op.iterators(region), places, strict=True))
        mapping: dict[Value, Value] = dict(zip(op.carried(region), carried, strict=True))
        mapping.update(zip(op.coordinates(region), [point[n] for n in op.used_levels], strict=True))
        *copies, terminator = [b.clone(inner, mapping) for inner in region.entry]
        self.lower(copies)
        results = list(terminator.operands)
        b.erase(terminator)
        return results


def _known(lowered: Mapping[Value, T], value: Value, user: Op) -> T:
    if value not in lowered:
        raise user.error(
            f"cannot be lowered, since it is not known where its {value.type} comes from; "
            "if from a caller, run --inline first"
        )
    return lowered[value]
