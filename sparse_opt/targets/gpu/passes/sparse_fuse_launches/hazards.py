"""Which ops have to stay in their order, for the memory that they touch."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from sparse_opt.dialects import memref
from sparse_opt.ir import MemRefType, Op, Value
from sparse_opt.ir.effects import all_effects
from sparse_opt.targets._loops.aliasing import are_disjoint
from sparse_opt.targets.gpu.origins import Origins


class Touch(NamedTuple):
    op: Op
    buffer: Value
    writes: bool
    """Or frees."""


def is_transparent(op: Op) -> bool:
    """Whether all that it does is done to buffers that it names."""
    effects = all_effects(op)
    return effects is not None and all(effect.value for effect in effects)


def base_of(buffer: Value) -> Value:
    """Through the views that leave each element its subscripts."""
    while (view := buffer.op) and _keeps_subscripts(view):
        buffer = view.operands[0]
    return buffer


def _keeps_subscripts(op: Op) -> bool:
    if isinstance(op, memref.SubViewOp):
        return op.box.is_prefix and len(op.box.sizes) == op.result.typed(MemRefType).rank
    return isinstance(op, memref.CastOp) and isinstance(op.operands[0].type, MemRefType)


class Hazards:
    def __init__(self, origins: Origins) -> None:
        self._origins = origins

    def touches(self, op: Op) -> list[Touch]:
        """Those of a transparent op."""
        return [Touch(each, *found) for each in op.walk() for found in self._origins.accesses(each)]

    def _memory_of(self, buffer: Value) -> set[object]:
        """Several ops may get one global."""
        return {
            origin.op.symbol if isinstance(origin.op, memref.GetGlobalOp) else origin
            for origin in self._origins.of(buffer)
        }

    def may_overlap(self, first: Value, second: Value) -> bool:
        is_related = not self._memory_of(first).isdisjoint(self._memory_of(second))
        return is_related and not are_disjoint(first, second)

    def may_change(self, touches: Iterable[Touch], buffer: Value) -> bool:
        return any(touch.writes and self.may_overlap(touch.buffer, buffer) for touch in touches)

    def between(self, earlier: list[Touch], later: list[Touch]) -> list[tuple[Touch, Touch]]:
        pairs = ((a, b) for a in earlier for b in later if a.writes or b.writes)
        return [(a, b) for a, b in pairs if self.may_overlap(a.buffer, b.buffer)]
