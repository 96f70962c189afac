"""Takes an scf.parallel apart: its iterations, its body and its combiners."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from math import prod

from sparse_opt.dialects import arith, scf
from sparse_opt.ir import Attribute, Builder, Op, Region, Value, before, index
from sparse_opt.rewrite import Rewriter
from sparse_opt.sparsifier.emit.loops import LOOP_TAG


class Iterations:
    """Numbers those of a loop from 0, with the last dimension fastest.

    The host prepares reciprocals for the threads. They do not do so themselves: LLVM may widen
    that division to 128 bits, which it then cannot compile.
    """

    def __init__(self, b: Builder, loop: scf.ParallelOp, *, on_host: bool = True) -> None:
        self._lower, self._step = loop.lower_bound, loop.step
        self._counts = [_count(b, *range) for range in ranges_of(loop)]
        self.total = reduce(partial(times, b), self._counts)
        self._reciprocals = [
            _reciprocal(b, count) if on_host else None for count in self._counts[1:]
        ]

    def point(self, b: Builder, number: Value) -> list[Value]:
        """The induction variables."""
        steps: list[Value] = []
        for count, reciprocal in zip(self._counts[:0:-1], self._reciprocals[::-1], strict=True):
            number, rest = _divide(b, number, count, reciprocal)
            steps.insert(0, rest)
        parts = zip(self._lower, [number, *steps], self._step, strict=True)
        return [plus(b, times(b, taken, step), lower) for lower, taken, step in parts]


def ranges_of(loop: scf.ParallelOp) -> list[tuple[Value, Value, Value]]:
    return [*zip(loop.lower_bound, loop.upper_bound, loop.step, strict=True)]


def plus(b: Builder, lhs: Value, rhs: Value) -> Value:
    return b.folded(arith.addi(b, lhs, rhs))


def times(b: Builder, lhs: Value, rhs: Value) -> Value:
    return b.folded(arith.muli(b, lhs, rhs))


def shares(b: Builder, total: Value, each: int, most: int) -> Value:
    """How many it takes to share `total` with `each` for everyone, but at most `most`."""
    needed = b.folded(arith.ceildivui(b, total, arith.index_constant(b, each)))
    return b.folded(arith.minui(b, needed, arith.index_constant(b, most)))


def _count(b: Builder, lower: Value, upper: Value, step: Value) -> Value:
    span = b.folded(arith.subi(b, b.folded(arith.maxsi(b, upper, lower)), lower))
    return b.folded(arith.ceildivui(b, span, step))


def _reciprocal(b: Builder, divisor: Value) -> Value | None:
    """In units of 2^-64. A GPU has no instruction to divide, and LLVM does this for constants."""
    if divisor.constant_int:
        return None
    return arith.divui(b, arith.index_constant(b, -1), arith.maxui(b, divisor, arith.one(b, index)))


def _divide(
    b: Builder, number: Value, divisor: Value, reciprocal: Value | None
) -> tuple[Value, Value]:
    """The quotient and the remainder. Barrett's estimate is right, or one too small."""
    if reciprocal is None:
        return arith.divui(b, number, divisor), arith.remui(b, number, divisor)
    estimate = b.create(arith.MulUIExtendedOp, number, reciprocal, results=[index] * 2).results[1]
    rest = arith.subi(b, number, arith.muli(b, estimate, divisor))
    is_short = arith.cmpi(b, "uge", rest, divisor)
    quotient = arith.select(b, is_short, arith.addi(b, estimate, arith.one(b, index)), estimate)
    return quotient, arith.select(b, is_short, arith.subi(b, rest, divisor), rest)


def static_count(loop: Op) -> int | None:
    """How often the body of an scf.for or scf.parallel runs."""
    if isinstance(loop, scf.ForOp) and not loop.unsigned_cmp:
        ranges = [(loop.lower_bound, loop.upper_bound, loop.step)]
    elif isinstance(loop, scf.ParallelOp):
        ranges = ranges_of(loop)
    else:
        return None
    counts = []
    for lower, upper, step in ([bound.constant_int for bound in range] for range in ranges):
        if lower is None or upper is None or not step:
            return None
        counts.append(max(-((lower - upper) // step), 0))
    return prod(counts)


def take_body(b: Builder, loop: scf.ParallelOp, point: Sequence[Value]) -> list[Value]:
    """Moves the body to the builder, and gives what it would reduce. The combiners stay."""
    for variable, value in zip(loop.induction_vars, point, strict=True):
        variable.replace_uses(value)
    for op in [*loop.body][:-1]:
        b.insert(op.detach())
    return [*loop.body.terminator.operands]


def combiners_of(loop: scf.ParallelOp) -> tuple[Region, ...]:
    return loop.body.terminator.regions


def combine(b: Builder, combiner: Region, lhs: Value, rhs: Value) -> Value:
    mapping: dict[Value, Value] = dict(zip(combiner.entry.arguments, (lhs, rhs), strict=True))
    *ops, end = combiner.entry
    for op in ops:
        b.clone(op, mapping)
    return mapping.get(end.operands[0], end.operands[0])


def combine_all(
    b: Builder, loop: scf.ParallelOp, lhs: Sequence[Value], rhs: Sequence[Value]
) -> list[Value]:
    return [combine(b, *parts) for parts in zip(combiners_of(loop), lhs, rhs, strict=True)]


def tag_of(loop: Op) -> dict[str, Attribute | None]:
    return {LOOP_TAG: loop.attributes.get(LOOP_TAG)}


def serialize(root: Op) -> None:
    """Turns each parallel loop of `root`, which may be one itself, into serial ones."""
    for loop in root.find_all(scf.ParallelOp, post_order=True):
        b = Rewriter(before(loop), loop.loc)
        b.replace(loop, _serial_nest(b, loop, [], loop.init_vals))


def _serial_nest(
    b: Builder, loop: scf.ParallelOp, point: list[Value], carried: Sequence[Value]
) -> Sequence[Value]:
    if len(point) == len(loop.induction_vars):
        return combine_all(b, loop, carried, take_body(b, loop, point))
    bounds = ranges_of(loop)[len(point)]
    with scf.for_(b, *bounds, carry=carried, attributes=tag_of(loop)) as level:
        level.yield_(*_serial_nest(b, loop, [*point, level.index], level.carried))
    return level.results
