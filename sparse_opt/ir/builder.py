"""Creates ops at an insertion point."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Self

from sparse_opt.ir.blocks import Block, Region
from sparse_opt.ir.core import Attributes, Op, OperandGroup, OpT
from sparse_opt.ir.folding import constant_op, fold_results
from sparse_opt.ir.locations import UNKNOWN, Location
from sparse_opt.ir.spelling import Attribute, Type
from sparse_opt.ir.values import Value


class InsertionPoint(NamedTuple):
    block: Block
    following: Op | None
    """New ops go before this one; None for the end of the block."""


def before(op: Op) -> InsertionPoint:
    return InsertionPoint(op.block, op)


def after(op: Op) -> InsertionPoint:
    return InsertionPoint(op.block, op.next)


def start_of(block: Block) -> InsertionPoint:
    return InsertionPoint(block, block.first)


def end_of(block: Block) -> InsertionPoint:
    return InsertionPoint(block, None)


def after_definition(value: Value) -> InsertionPoint:
    return after(value.op) if value.op else start_of(value.block)


class Builder:
    """Assign to `point` to move it, and to `loc` to change the location of new ops."""

    def __init__(self, point: InsertionPoint, loc: Location = UNKNOWN) -> None:
        self.point = point
        self.loc = loc

    @property
    def block(self) -> Block:
        return self.point.block

    @contextmanager
    def at(self, point: InsertionPoint) -> Iterator[Self]:
        """Builds at another point for the length of a `with`."""
        saved, self.point = self.point, point
        try:
            yield self
        finally:
            self.point = saved

    def insert(self, op: OpT) -> OpT:
        """Puts a detached op at the point. Every new op passes through here."""
        block, following = self.point
        return block.insert(op, following)

    def create(
        self,
        kind: type[OpT],
        *operands: OperandGroup,
        results: Sequence[Type] = (),
        attributes: Attributes | None = None,
        regions: Sequence[Region] = (),
        successors: Sequence[Block] = (),
    ) -> OpT:
        """`kind.create(...)`, inserted."""
        op = kind.create(
            *operands,
            results=results,
            attributes=attributes,
            regions=regions,
            successors=successors,
            loc=self.loc,
        )
        return self.insert(op)

    def value(
        self,
        kind: type[Op],
        *operands: OperandGroup,
        type: Type,
        attributes: Attributes | None = None,
    ) -> Value:
        """Creates an op with one result, and gives that."""
        op = kind.create(*operands, results=(type,), attributes=attributes, loc=self.loc)
        return self.insert(op).results[0]

    def constant(self, value: Attribute, type: Type) -> Value:
        """A constant of the dialect that suits `value`."""
        return self.insert(constant_op(value, type, self.loc)).results[0]

    def _materialize(self, folded: Value | Attribute, type: Type, op: Op) -> Value:
        """What a result of `op` folded to, as a value."""
        if isinstance(folded, Value):
            return folded
        if op.dialect == "index":
            return self.insert(constant_op(folded, type, self.loc, op.dialect)).results[0]
        return self.constant(folded, type)

    def clone(self, op: OpT, mapping: dict[Value, Value] | None = None) -> OpT:
        return self.insert(op.clone(mapping))

    def erase(self, op: Op) -> None:
        """Erases an op, and keeps the point valid if it was just before it."""
        if self.point.following is op:
            self.point = after(op)
        op.erase()

    def folded(self, value: Value) -> Value:
        """For the result of an op just built: what it folds to, with the op erased if it does."""
        op = value.op
        results = fold_results(op) if op is not None and value.constant is None else None
        if op is None or not results:
            return value
        self.erase(op)
        return self._materialize(results[value.index], value.type, op)
