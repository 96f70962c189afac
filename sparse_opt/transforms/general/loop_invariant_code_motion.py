"""The loop-invariant-code-motion pass."""

from __future__ import annotations

from collections import deque

from sparse_opt.ir import Op, Region
from sparse_opt.ir.effects import GUARDED, is_effect_free
from sparse_opt.ir.traits import LOOP_LIKE, PURE, TERMINATOR
from sparse_opt.passes import Pass
from sparse_opt.transforms._pins import Pins


class LoopInvariantCodeMotion(Pass):
    """Move pure ops that compute the same in every iteration in front of their loop."""

    def run(self, op: Op) -> None:
        pins = Pins()
        for loop in op.walk(post_order=True):
            if LOOP_LIKE in loop.traits and loop is not op:
                for region in loop.regions:
                    _hoist_invariants(loop, region, pins)


def _hoist_invariants(loop: Op, region: Region, pins: Pins) -> None:
    pending = deque(op for block in region.blocks for op in block)
    while pending:
        op = pending.popleft()
        is_invariant = op.block.parent is region and _is_invariant(op, region)
        if is_invariant and _is_pure(op) and op not in pins:
            op.move_before(loop)
            pending += (user for result in op.results for user in reversed(result.users))


def _is_invariant(op: Op, region: Region) -> bool:
    """Whether nothing in `op`, which stands directly in `region`, uses a value of that region."""
    return not any(value.block.parent is region for inner in op.walk() for value in inner.operands)


def _is_pure(op: Op) -> bool:
    if TERMINATOR in op.traits or not is_effect_free(op):
        return False
    return _is_speculatable(op)


def _is_speculatable(op: Op) -> bool:
    if GUARDED in op.attributes:
        return False
    return op.is_speculatable() and (PURE in op.traits or all(map(_is_speculatable, op.children())))
