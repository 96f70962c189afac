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

    def is_used(self, position: int) -> bool:
        return any(group[position].users for group in self.receivers)

    def drop(self, positions: Collection[int]) -> None:
        """Removes positions whose receivers are unused."""
        for op, offset in self.senders:
            op.set_operands(v for n, v in enumerate(op.operands, -offset) if n not in positions)
        for value in [group[n] for group in self.receivers for n in positions]:
            if isinstance(value, BlockArgument):
                value.block.erase_argument(value.index)
            elif value.op:
                value.op.erase_result(value.index)


def channels(op: Op) -> list[Channel]:
    if isinstance(op, ForOp):
        return [Channel([(op, 3), (op.body.terminator, 0)], [op.region_iter_args, op.results])]
    if isinstance(op, WhileOp):
        return [
            Channel([(op, 0), (op.yield_op, 0)], [op.before.entry.arguments[:]]),
            Channel([(op.condition_op, 1)], [op.after.entry.arguments[:], op.results]),
        ]
    lasts = (block.last for region in op.regions for block in region.blocks)
    return [Channel([(last, 0) for last in lasts if isinstance(last, YieldOp)], [op.results])]
