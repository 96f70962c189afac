"""Builds loops and branches. In a `with`, the builder stands inside the new region.

    with scf.for_(b, lo, hi, carry=[zero]) as loop:
        loop.yield_(arith.addf(b, loop.carried[0], memref.load(b, values, [loop.index])))
    (total,) = loop.results

A region left without a terminator gets one that yields nothing. Each function creates its op at
once, so code that enters and leaves loops at different times can use `.op` and move the builder.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Generic, Self

from sparse_opt.dialects import arith
from sparse_opt.dialects.scf.ops import (
    ConditionOp,
    ForOp,
    IfOp,
    ParallelOp,
    ReduceOp,
    ReduceReturnOp,
    WhileOp,
    YieldOp,
)
from sparse_opt.ir import Attributes, Block, Builder, Op, Region, Type, Value, end_of, index
from sparse_opt.ir.core import OpT

Combiner = Callable[[Value, Value], Value]


def yield_(b: Builder, values: Sequence[Value] = ()) -> YieldOp:
    return b.create(YieldOp, values)


def condition(b: Builder, proceed: Value, values: Sequence[Value] = ()) -> ConditionOp:
    return b.create(ConditionOp, proceed, values)


def reduce(
    b: Builder, values: Sequence[Value] = (), combiners: Sequence[Combiner] = ()
) -> ReduceOp:
    """Each combiner builds, with `b`, the op that merges two partial results."""
    regions = [Region(Block([value.type] * 2, b.loc)) for value in values]
    op = b.create(ReduceOp, values, regions=regions)
    for region, combine in zip(regions, combiners, strict=True):
        with b.at(end_of(region.entry)):
            b.create(ReduceReturnOp, combine(*region.entry.arguments))
    return op


class _Scope(Generic[OpT]):
    """An op under construction. `with` on it enters its first region."""

    terminator: type[Op] = YieldOp

    def __init__(self, b: Builder, op: OpT) -> None:
        self.b = b
        self.op = op
        self.results = op.results

    @contextmanager
    def _inside(self, block: Block) -> Iterator[list[Value]]:
        with self.b.at(end_of(block)):
            yield [*block.arguments]
            if not block.is_terminated:
                self.b.point = end_of(block)
                self.b.create(self.terminator)

    def __enter__(self) -> Self:
        self._entered = self._inside(self.op.regions[0].entry)
        self._entered.__enter__()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, fault: BaseException | None, _: object
    ) -> None:
        self._entered.__exit__(kind, fault, None)

    def yield_(self, *values: Value) -> None:
        yield_(self.b, values)


class ForLoop(_Scope[ForOp]):
    @property
    def index(self) -> Value:
        return self.op.induction_var

    @property
    def carried(self) -> list[Value]:
        return [*self.op.region_iter_args]


class WhileLoop(_Scope[WhileOp]):
    """`with loop.before() as carried: ...; loop.condition(go_on, carried)`, then `loop.after()`."""

    def before(self) -> AbstractContextManager[list[Value]]:
        return self._inside(self.op.before.entry)

    def after(self) -> AbstractContextManager[list[Value]]:
        return self._inside(self.op.after.entry)

    def condition(self, proceed: Value, values: Sequence[Value] = ()) -> None:
        condition(self.b, proceed, values)


class Branch(_Scope[IfOp]):
    """`with branch:` or `with branch.then():`, and then `with branch.otherwise():`."""

    def then(self) -> AbstractContextManager[list[Value]]:
        return self._inside(self.op.then_block)

    def otherwise(self) -> AbstractContextManager[list[Value]]:
        return self._inside(self.op.else_block or self.op.else_region.insert(Block()))


class ParallelLoop(_Scope[ParallelOp]):
    terminator = ReduceOp

    @property
    def index(self) -> Value:
        (only,) = self.op.induction_vars
        return only

    def reduce(self, values: Sequence[Value], combiners: Sequence[Combiner]) -> None:
        reduce(self.b, values, combiners)


def _types(values: Sequence[Value]) -> list[Type]:
    return [value.type for value in values]


def for_(
    b: Builder,
    lower: Value,
    upper: Value,
    step: Value | None = None,
    *,
    carry: Sequence[Value] = (),
    attributes: Attributes | None = None,
) -> ForLoop:
    step = step or arith.one(b, lower.type)
    types = _types(carry)
    body = Region(Block([lower.type, *types], b.loc))
    op = b.create(
        ForOp, lower, upper, step, carry, results=types, attributes=attributes, regions=[body]
    )
    return ForLoop(b, op)


def while_(
    b: Builder,
    carry: Sequence[Value],
    results: Sequence[Type] | None = None,
    *,
    attributes: Attributes | None = None,
) -> WhileLoop:
    """`results` are the types that the condition passes on; by default those carried."""
    results = _types(carry) if results is None else results
    regions = [Region(Block(types, b.loc)) for types in (_types(carry), results)]
    return WhileLoop(
        b, b.create(WhileOp, carry, results=results, attributes=attributes, regions=regions)
    )


def if_(
    b: Builder, test: Value, results: Sequence[Type] = (), *, with_else: bool = False
) -> Branch:
    """The else block exists from the start if there are results or `with_else` is set."""
    otherwise = Region(Block()) if results or with_else else Region()
    return Branch(b, b.create(IfOp, test, results=results, regions=[Region(Block()), otherwise]))


def parallel(
    b: Builder,
    lower: Value | Sequence[Value],
    upper: Value | Sequence[Value],
    step: Value | Sequence[Value] | None = None,
    *,
    initial: Sequence[Value] = (),
    attributes: Attributes | None = None,
) -> ParallelLoop:
    rank = 1 if isinstance(lower, Value) else len(lower)
    step = step or [arith.one(b, index)] * rank
    op = b.create(
        ParallelOp,
        lower,
        upper,
        step,
        initial,
        results=_types(initial),
        attributes=attributes,
        regions=[Region(Block([index] * rank, b.loc))],
    )
    return ParallelLoop(b, op)
