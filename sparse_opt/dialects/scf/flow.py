"""How values flow through scf ops: from operands and terminators to block arguments and results."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sparse_opt.dialects.scf.ops import ForOp, WhileOp, YieldOp
from sparse_opt.ir import BlockArgument, Op, Value


class Channel(NamedTuple):
    """The n-th operand of any sender, counted from its offset, may become any n-th receiver."""

    senders: list[tuple[Op, int]]
    receivers: list[Sequence[Value]]

    @property
    def width(self) -> int:
        return len(self.receivers[0])

    def sent(self, position: int) -> tuple[Value, ...]:
        return tuple([op.operands[offset + position] for op, offset in self.senders])

    def all_sent(self) -> list[tuple[Value, ...]]:
        """`sent` for each position."""
        if not self.senders:
            return [()] * self.width
        return list(zip(*[op.operands[offset:] for op, offset in self.senders], strict=False))

    def is_used(self, position: int) -> bool:
        """There are one or two groups of receivers."""
        return bool(self.receivers[0][position].users or self.receivers[-1][position].users)

    def drop(self, positions: Collection[int]) -> None:
        """Removes positions whose receivers are unused."""
        dropped = frozenset(positions)
        for op, offset in self.senders:
            op.set_operands(v for n, v in enumerate(op.operands, -offset) if n not in dropped)
        for group in self.receivers if dropped else ():
            value, indices = group[0], [group[n].index for n in positions]
            if isinstance(value, BlockArgument):
                value.block.erase_argument(*indices)
            elif value.op:
                value.op.erase_result(*indices)


def channels(op: Op) -> list[Channel]:
    if isinstance(op, ForOp):
        body = op.regions[0].blocks[0]
        return [Channel([(op, 3), (body.terminator, 0)], [body.arguments[1:], op.results])]
    if isinstance(op, WhileOp):
        before, after = op.regions[0].blocks[0], op.regions[1].blocks[0]
        return [
            Channel([(op, 0), (after.terminator, 0)], [before.arguments[:]]),
            Channel([(before.terminator, 1)], [after.arguments[:], op.results]),
        ]
    senders: list[tuple[Op, int]] = [
        (block.last, 0)
        for region in op.regions
        for block in region.blocks
        if isinstance(block.last, YieldOp)
    ]
    return [Channel(senders, [op.results])]


def passes_values(op: Op) -> bool:
    return bool(op.results or (isinstance(op, WhileOp) and op.operands))
