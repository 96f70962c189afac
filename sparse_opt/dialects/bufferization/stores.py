"""Finds the loads that are sure to see the contents with which a tensor's buffer began."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from sparse_opt.ir import Block, Op, Region, Value
from sparse_opt.ir.constraints import ANY_MEMREF
from sparse_opt.ir.effects import FIXED_EFFECTS, READ
from sparse_opt.ir.traits import TERMINATOR

_RUN_AT_MOST_ONCE = ("scf.if", "scf.index_switch", "affine.if")


def _only_reads(op: Op) -> bool:
    if (kinds := FIXED_EFFECTS[type(op)]) is not None:
        return kinds.count(READ) == len(kinds)
    effects = op.effects()
    return effects is not None and all(effect.kind is READ for effect in effects)


def _possible_writers(buffers: Iterable[Value]) -> Iterator[Op]:
    """The ops that may write to these buffers or views of them, or let them out of sight."""
    views = list(buffers)
    seen: set[Op] = set()
    for view in views:
        for user in view.users:
            if not _only_reads(user) or user.regions or TERMINATOR in user.traits:
                yield user
            elif user not in seen:
                seen.add(user)
                views += [value for value in user.results if ANY_MEMREF.accepts(value.type)]


class Stores:
    """Where the buffers of one tensor may be written."""

    def __init__(self, tensor: Value, buffers: Iterable[Value]) -> None:
        self._home = tensor.block
        self._first: dict[Block, Op] = {}
        """In each block, the first op that is or contains a writer."""
        self._written_regions: set[Region | None] = set()
        for writer in _possible_writers(buffers):
            for op in self._outward(writer):
                self._written_regions.add(op.block.parent)
                first = self._first.get(op.block)
                if first is None or op.is_before(first):
                    self._first[op.block] = op

    def _outward(self, op: Op) -> Iterator[Op]:
        """`op` and the ops around it, up to the region that defines the tensor."""
        enclosing: Op | None = op
        while enclosing is not None:
            yield enclosing
            if enclosing.block.parent is self._home.parent:
                return
            enclosing = enclosing.parent_op

    def may_precede(self, load: Op) -> bool:
        """Whether a write can come first, be it in an earlier iteration of a loop."""
        for op in self._outward(load) if self._first else ():
            region, first = op.block.parent, self._first.get(op.block)
            if region is not None and len(region.blocks) > 1 and region in self._written_regions:
                return True
            if first is op and op.name not in _RUN_AT_MOST_ONCE:
                return True
            if first is not None and first.is_before(op):
                return True
        return False
