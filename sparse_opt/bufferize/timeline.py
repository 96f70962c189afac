"""Numbers the ops of a function, so that "between" is a comparison of numbers."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from sparse_opt.bufferize.flow import (
    BRANCHES,
    IN_PARALLEL,
    PARALLEL,
    RUN_ONCE,
    Use,
)
from sparse_opt.dialects import func
from sparse_opt.ir import Block, Op, Region, Value
from sparse_opt.ir.dominance import blocks_in_order


class Read(NamedTuple):
    """The contents that `use` reads must last from just after `start` to `end`."""

    use: Use
    start: int
    end: int
    repeats_after: int
    """A write after this time is in a loop with the read, so it comes before the next one."""


class Timeline:
    def __init__(self, scope: Op) -> None:
        self._scope = scope
        self._clock = count()
        self.enter: dict[Op | Block, int] = {}
        self.leave: dict[Op, int] = {}
        self._cyclic: set[Region | None] = set()
        self._number(scope)

    def _number(self, op: Op) -> None:
        self.enter[op] = next(self._clock)
        for region in op.regions:
            for block in blocks_in_order(region):
                self.enter[block] = next(self._clock)
                if any(successor in self.enter for successor in block.successors):
                    self._cyclic.add(region)
                for nested in block:
                    if not isinstance(nested, func.FuncOp):
                        self._number(nested)
        self.leave[op] = next(self._clock)

    def birth(self, value: Value) -> int:
        return self.leave[value.op] if value.op else self.enter[value.block]

    def fork_time(self, op: Op) -> int:
        """When the innermost parallel loop around `op` begins; 0 if there is none."""
        loops = (outer for outer in op.ancestors() if outer.name in PARALLEL)
        return next((self.enter.get(loop, 0) for loop in loops), 0)

    def read(self, use: Use, start: int, until: int) -> Read:
        """For contents that were written at `start`: they must outlast the loops begun since."""
        op = use.op
        end = repeats_after = until
        while op is not self._scope and self.enter[op.block] > start:
            region, parent = op.block.parent, op.parent_op
            assert parent is not None
            if region in self._cyclic:
                end, repeats_after = self.leave[parent], max(start, self.enter[parent])
            elif self.enter[parent] > start and parent.name not in (*RUN_ONCE, IN_PARALLEL):
                end, repeats_after = self.leave[parent], self.enter[parent]
            op = parent
        return Read(use, start, max(end, until), repeats_after)

    def last_use(self, buffer: Value, users: Iterable[Op]) -> int:
        """When those of `users` that are in this function are done with a buffer."""
        start = self.birth(buffer)
        reads = (self.read(Use(op, 0), start, self.leave[op]) for op in users if op in self.leave)
        return max((read.end for read in reads), default=start)

    def are_exclusive(self, first: Op, second: Op) -> bool:
        """Whether two ops are in different arms of one branch."""
        time = self.enter[second]
        while (parent := first.parent_op) is not None and first is not self._scope:
            if self.enter[parent] < time < self.leave[parent]:
                last = first.block.terminator
                in_same_arm = self.enter[first.block] < time < self.leave.get(last, time + 1)
                return parent.name in BRANCHES and not in_same_arm
            first = parent
        return False
