"""How the loops of a kernel get from the top of an operand's storage to its current element."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from sparse_opt.algebra.declined import DeclineError, Reason
from sparse_opt.algebra.loop_nest import KernelOperand
from sparse_opt.algebra.subscripts import LinearSubscript, linear
from sparse_opt.formats import BATCH, Levels, LevelType
from sparse_opt.ir.affine_expr import AffineDim, AffineExpr

BEFORE_LOOPS = -1


class Move(Enum):
    VISIT = "visit"
    """The loop runs over the level's coordinates."""
    LOCATE = "locate"
    """The subscript is computed as soon as it can be. A sparse level is searched for it."""
    SLIDE = "slide"
    """For a subscript `i + k`: the outer loop moves a window along the level."""
    SCAN = "scan"
    """And the inner loop runs over what is in the window."""


class Step(NamedTuple):
    move: Move
    loop: int
    level: int
    type: LevelType
    stride: int = 1
    offset: int = 0
    """The loop's index `i` stands for the coordinate `stride * i + offset`."""


class AccessPath(NamedTuple):
    tensor: int
    """The number of the operand."""
    operand: KernelOperand
    steps: tuple[Step, ...]
    """In the order that they are taken."""

    @property
    def subscripts(self) -> tuple[AffineExpr, ...]:
        return self.operand.map.results

    @property
    def levels(self) -> Levels:
        return self.operand.levels

    @property
    def has_encoding(self) -> bool:
        return self.operand.encoding is not None

    @property
    def depth(self) -> int:
        """The number of loops after which the element no longer changes."""
        return 1 + max((loop for e in self.subscripts for loop in e.dims), default=BEFORE_LOOPS)

    @property
    def searched_levels(self) -> list[int]:
        return [s.level for s in self.steps if s.move is Move.LOCATE and s.type.is_sparse]

    @property
    def is_plain(self) -> bool:
        """Whether each level has a loop that runs over it just as it is stored."""
        if self.levels.encoding.is_slice or self.levels.batch_rank or self.operand.is_padded:
            return False
        return all((s.move, s.stride, s.offset) == (Move.VISIT, 1, 0) for s in self.steps)

    def step_of(self, loop: int) -> Step | None:
        """The step that follows the loop's index, if one does."""
        return next((s for s in self.steps if s.loop == loop and s.move is not Move.LOCATE), None)


def plan_access(tensor: int, operand: KernelOperand, *, may_search: bool = False) -> AccessPath:
    """With `may_search`, a sparse level takes any subscript, but at the price of a search."""
    steps = (
        _stored_steps(tensor, operand.levels.lvl_types, operand.map.results, may_search)
        if operand.encoding
        else _array_steps(operand.map.results)
    )
    return AccessPath(tensor, operand, tuple(sorted(steps, key=lambda s: s.loop)))


def _array_steps(subscripts: Sequence[AffineExpr]) -> list[Step]:
    """A tensor without an encoding is subscripted directly. Its steps only give loops a size."""
    return [
        Step(Move.VISIT, subscript.position, level, BATCH)
        for level, subscript in enumerate(subscripts)
        if isinstance(subscript, AffineDim) and subscripts.index(subscript) == level
    ]


def _stored_steps(
    tensor: int, types: Sequence[LevelType], subscripts: Sequence[AffineExpr], may_search: bool
) -> list[Step]:
    forms = [linear(subscript) for subscript in subscripts]
    has_windows = any(t.is_sparse and _is_window(f) for t, f in zip(types, forms, strict=True))
    steps: list[Step] = []
    for level, (type, subscript, form) in enumerate(zip(types, subscripts, forms, strict=True)):
        reached = steps[-1].loop if steps else BEFORE_LOOPS
        ready = max([reached, *subscript.dims])
        follows_loop = form is not None and form.ascends and len(form.terms) == 1
        windowed = has_windows and not type.is_batch and _is_window(form)
        if windowed and form and (window := _window_steps(steps, level, type, form)):
            steps += window
        elif not type.is_sparse:
            visits = isinstance(subscript, AffineDim) and subscript.position > reached
            steps.append(Step(Move.VISIT if visits else Move.LOCATE, ready, level, type))
        elif form and follows_loop and form.terms[0].loop > reached:
            ((loop, stride),) = form.terms
            steps.append(Step(Move.VISIT, loop, level, type, stride, form.offset))
        elif follows_loop and _only_needs_reordering(subscripts[: level + 1]):
            raise DeclineError(Reason.LOOP_ORDER, tensor=tensor, level=level)
        elif may_search:
            steps.append(Step(Move.LOCATE, ready, level, type))
        else:
            raise DeclineError(Reason.SUBSCRIPT, str(subscript), tensor=tensor, level=level)
    return steps


def _only_needs_reordering(subscripts: Sequence[AffineExpr]) -> bool:
    """A transposed copy is then far cheaper than a search for every coordinate."""
    loops = [loop for subscript in subscripts for loop in subscript.dims]
    return len(set(loops)) == len(loops) == len(subscripts)


def _is_window(form: LinearSubscript | None) -> bool:
    return form is not None and form.ascends and len(form.terms) == 2 and not form.offset


def _window_steps(
    earlier: Sequence[Step], level: int, type: LevelType, form: LinearSubscript
) -> list[Step] | None:
    """A window may be placed before the one above it is scanned, but not before it is placed."""
    outer, inner = form.terms
    if earlier:
        parent = earlier[-1]
        placed = earlier[-2] if parent.move is Move.SCAN else parent
        shares_loop = any(step.loop == outer.loop for step in earlier)
        if outer.loop <= placed.loop or inner.loop <= parent.loop or shares_loop:
            return None
    return [
        Step(Move.SLIDE, outer.loop, level, type, outer.stride),
        Step(Move.SCAN, inner.loop, level, type, inner.stride),
    ]


def check_lone_slice(tensor: int, levels: Levels) -> None:
    """The rows of a dense level are as far apart as in the tensor that was cut."""
    for level, (above, type) in enumerate(pairwise(levels.lvl_types), start=1):
        if type.is_dense and not above.is_batch:
            detail = "a slice does not know how long its dense rows were"
            raise DeclineError(Reason.STORAGE, detail, tensor=tensor, level=level)


def check_storage(access: AccessPath) -> None:
    """Declines the levels in which a coordinate cannot be found in one pass."""
    if not access.has_encoding:
        return
    if access.operand.is_lone_slice:
        check_lone_slice(access.tensor, access.levels)
    for level, (above, type) in enumerate(pairwise(access.levels.lvl_types), start=1):
        if not above.unique and not type.is_branchless:
            detail = "only a singleton level can follow a nonunique one"
            raise DeclineError(Reason.STORAGE, detail, tensor=access.tensor, level=level)
    for step in access.steps:
        if not step.type.ordered and step.move is not Move.VISIT:
            raise DeclineError(Reason.UNORDERED, tensor=access.tensor, level=step.level)
