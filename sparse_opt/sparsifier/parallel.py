"""Which loops may run in parallel."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from sparse_opt.dialects import sparse_tensor
from sparse_opt.formats import levels_of
from sparse_opt.ir import Op
from sparse_opt.ir.effects import is_removable
from sparse_opt.sparsifier.access import Access, Move
from sparse_opt.sparsifier.at_zero import SEMIRING_OPS, at_zero
from sparse_opt.sparsifier.expression import Apply, Expr, applications, fold, is_element
from sparse_opt.sparsifier.lattice import Point
from sparse_opt.sparsifier.output import Output


class Strategy(Enum):
    NONE = "none"
    DENSE_OUTER_LOOP = "dense-outer-loop"
    ANY_STORAGE_OUTER_LOOP = "any-storage-outer-loop"
    DENSE_ANY_LOOP = "dense-any-loop"
    ANY_STORAGE_ANY_LOOP = "any-storage-any-loop"

    @property
    def takes_inner(self) -> bool:
        return self in (Strategy.DENSE_ANY_LOOP, Strategy.ANY_STORAGE_ANY_LOOP)

    @property
    def takes_sparse(self) -> bool:
        return self in (Strategy.ANY_STORAGE_OUTER_LOOP, Strategy.ANY_STORAGE_ANY_LOOP)


class Serial(Enum):
    """Why a loop is not parallel."""

    NOT_ASKED = "the parallelization strategy is none"
    INNER = "the strategy takes only the outermost loop"
    SPARSE = "the strategy takes only dense loops"
    SEARCHES = "each iteration starts where the one before stopped"
    INSERTS = "entries are inserted into the sparse output in order"
    WINDOWS = "its iterations share the cursors of a sliding window"
    RACES = "several iterations write the same element of the output"
    REDUCTION = "its partial results cannot be combined in any order"
    SIDE_EFFECTS = "the body has side effects"


class Accumulation(NamedTuple):
    """`output = combiner(output, term)`."""

    combiner: Op
    term: Expr


def as_accumulation(expression: Expr, output: int) -> Accumulation | None:
    """The expression as a reduction that may be regrouped, if it is one."""
    if not isinstance(expression, Apply) or not (combiner := _combiner(expression.op)):
        return None
    first, second = expression.operands[:2]
    term = second if is_element(first, output) else first if is_element(second, output) else None
    if term is None or _depends_on(term, output) or any(map(_may_give_nothing, applications(term))):
        return None
    return Accumulation(combiner, term)


def _depends_on(root: Expr, tensor: int) -> bool:
    """Whether the value of an element matters, and not only that it is stored."""

    def depends(node: Expr, operands: list[bool | None]) -> bool:
        if isinstance(node, Apply) and isinstance(node.op, sparse_tensor.UnaryOp):
            present = node.op.present_region.blocks
            if not (present and present[0].arguments[0].users):
                return any(operands[1:])
        return is_element(node, tensor) or any(operands)

    return bool(fold(root, depends))


def _combiner(op: Op) -> Op | None:
    if isinstance(op, sparse_tensor.ReduceOp):
        block = op.region.entry
        inner = block.terminator.operands[0].op
        if inner is None or set(inner.operands) != set(block.arguments):
            return None
        op = inner
    return op if at_zero(op).regroups else None


def _may_give_nothing(node: Apply) -> bool:
    return isinstance(node.op, SEMIRING_OPS) and not node.op.regions[0].blocks


class ParallelRules(NamedTuple):
    strategy: Strategy
    accesses: Sequence[Access]
    output: Output
    loop_count: int

    def objection(self, loop: int, point: Point, *, alone: bool, reducing: bool) -> Serial | None:
        """Why the loop for `point` has to be serial, if it has.

        It is `alone` if it has no other case, and `reducing` if it carries the output's element.
        """
        if self.strategy is Strategy.NONE:
            return Serial.NOT_ASKED
        if loop and not self.strategy.takes_inner:
            return Serial.INNER
        if point.stored and not self.strategy.takes_sparse:
            return Serial.SPARSE
        if self.output.inserts:
            return Serial.INSERTS
        if not alone or not self._is_counted(loop, point):
            return Serial.SEARCHES
        if self._slides_windows(loop, point.expression):
            return Serial.WINDOWS
        if not all(_is_quiet(node.op) for node in applications(point.expression)):
            return Serial.SIDE_EFFECTS
        if not reducing:
            return None if loop in self.output.distinct_loops else Serial.RACES
        regroups = as_accumulation(point.expression, self.output.tensor) is not None
        return None if regroups and loop == self.loop_count - 1 else Serial.REDUCTION

    def _is_counted(self, loop: int, point: Point) -> bool:
        """Whether the iterations are a range of coordinates or of positions."""
        if len(point.tensors) != 1:
            return not point.stored
        access = self.accesses[point.tensors[0]]
        step = access.step_of(loop)
        assert step is not None
        is_plain = step.move is Move.VISIT and (step.stride, step.offset) == (1, 0)
        return is_plain and step.type.unique and not levels_of(access.value).encoding.is_slice

    def _slides_windows(self, loop: int, expression: Expr) -> bool:
        return any(
            step.move is Move.SLIDE and step.type.is_sparse and step.loop >= loop
            for access in self.accesses
            if expression.reads(access.tensor)
            for step in access.steps
        )


def _is_quiet(op: Op) -> bool:
    inner = [child for child in op.children() if child is not child.block.last]
    return all(map(is_removable, [op, *inner]))
