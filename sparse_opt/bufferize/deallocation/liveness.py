"""Which memrefs each block needs from elsewhere."""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.ir import Block, MemRefType, Op, UnrankedMemRefType, Value
from sparse_opt.ir.dominance import blocks_in_order

MANUAL = "bufferization.manual_deallocation"
"""Marks the allocations and frees that the program pairs up itself."""


def is_memref(value: Value) -> bool:
    return isinstance(value.type, MemRefType | UnrankedMemRefType)


def memrefs_in(values: Iterable[Value]) -> list[Value]:
    return list(filter(is_memref, values))


class Liveness:
    """For a function whose branches form no loop."""

    def __init__(self, function: Op) -> None:
        self._live_in: dict[Block, set[Value]] = {}
        self._order = {op: position for position, op in enumerate(function.walk())}
        self._visit(function)

    def _visit(self, op: Op) -> set[Value]:
        """Gives what the regions of `op` use from outside."""
        captured: set[Value] = set()
        for region in op.regions:
            for block in reversed(blocks_in_order(region)):
                live = {value for to in block.successors for value in self._live_in.get(to, ())}
                for inner in block:
                    live.update(memrefs_in(inner.operands), self._visit(inner))
                self._live_in[block] = live.difference(block.definitions())
            if region.blocks:
                captured |= self._live_in[region.entry]
        return captured

    def entering(self, block: Block) -> list[Value]:
        """Block arguments first, and then results in the order of their ops."""
        return sorted(self._live_in[block], key=self._rank)

    def _rank(self, value: Value) -> tuple[int, int, int]:
        if value.op:
            return 1, self._order[value.op], value.index
        return 0, value.index, next(self._order[op] for op in value.block if op in self._order)
