"""An n-dimensional vector is nested arrays of rows, each a one-dimensional vector."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from sparse_opt.dialects import llvm
from sparse_opt.ir import Op, Value, VectorType
from sparse_opt.lowering.function import RULES, Lowering
from sparse_opt.lowering.types import UnlowerableError, llvm_type

Position: TypeAlias = tuple[int, ...]
RowRule: TypeAlias = Callable[..., Value | Sequence[Value]]
"""Takes the lowering, the op, and a scalar or a row for each operand."""


def row_positions(type: VectorType) -> Iterator[Position]:
    return itertools.product(*map(range, type.shape[:-1]))


def row_type(type: VectorType) -> VectorType:
    return VectorType(type.shape[-1:] or (1,), llvm_type(type.element), type.scalable[-1:])


def by_rows(c: Lowering, type: VectorType, row: Callable[[Position], Value]) -> Value:
    return c.assemble(c.llvm_type(type), ((at, row(at)) for at in row_positions(type)))


def lanewise(*names: str) -> Callable[[RowRule], RowRule]:
    """Registers a rule for ops that treat all elements alike."""

    def register(rule: RowRule) -> RowRule:
        def lower(c: Lowering, op: Op) -> Value | Sequence[Value]:
            type, operands = op.results[0].type, c.all(op.operands)
            if not isinstance(type, VectorType) or type.rank < 2:
                return rule(c, op, *operands)
            return _each_row(c, op, rule, operands)

        RULES.update(dict.fromkeys(names, lower))
        return rule

    return register


def _each_row(c: Lowering, op: Op, rule: RowRule, operands: list[Value]) -> list[Value]:
    rows: dict[Position, Sequence[Value]] = {}
    for at in row_positions(op.results[0].typed(VectorType)):
        parts = [c.member(v, *at) if isinstance(v.type, llvm.ArrayType) else v for v in operands]
        made = rule(c, op, *parts)
        rows[at] = [made] if isinstance(made, Value) else made
    return [
        c.assemble(c.llvm_type(result.type), ((at, made[n]) for at, made in rows.items()))
        for n, result in enumerate(op.results)
    ]


def lane_count(type: VectorType) -> int:
    """Of a row, where that has to be known."""
    if any(type.scalable):
        raise UnlowerableError(f"cannot be lowered for the scalable {type}; use a fixed size")
    return type.shape[-1] if type.shape else 1


def each_lane(c: Lowering, scalar: Callable[..., Value], *operands: Value) -> Value:
    """Applies a function of scalars to scalars, or to rows lane by lane."""
    type = operands[0].type
    if not isinstance(type, VectorType):
        return scalar(*operands)
    lanes = range(lane_count(type))
    return c.from_lanes([scalar(*(c.lane(row, n) for row in operands)) for n in lanes])


def rearrange(
    c: Lowering, type: VectorType, origin: Callable[[Position], tuple[Value, Sequence[int]]]
) -> Value:
    """The vector whose element at each position is that of an old vector at another."""
    extracted: dict[Any, Value] = {}

    def source(at: Position) -> tuple[Value, int]:
        vector, (*outer, lane) = _with_lane(*origin(at[: type.rank]))
        if (vector, *outer) not in extracted:
            extracted[vector, *outer] = c.member(c[vector], *outer)
        return extracted[vector, *outer], lane

    def row(at: Position) -> Value:
        picks = [source((*at, lane)) for lane in range(lane_count(type))]
        rows = list(dict.fromkeys(row for row, _ in picks))
        if len(rows) > 2 or rows[0].type is not rows[-1].type:
            return c.from_lanes([c.lane(*pick) for pick in picks])
        width = lane_count(rows[0].typed(VectorType))
        mask = [lane + width * (row is not rows[0]) for row, lane in picks]
        return rows[0] if mask == list(range(width)) else c.shuffle(rows[0], rows[-1], mask)

    return by_rows(c, type, row)


def _with_lane(vector: Value, position: Sequence[int]) -> tuple[Value, Sequence[int]]:
    return vector, position or (0,)


def in_memory(c: Lowering, vector: Value) -> Value:
    """A pointer to a copy of a new vector, so that loops can pick its rows. It is read-only."""
    return c.spilled.get(vector) or c.spill(vector)
