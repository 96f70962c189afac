"""Blocks and regions, which hold ops."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from sparse_opt.ir.locations import UNKNOWN, Location
from sparse_opt.ir.spelling import Type
from sparse_opt.ir.traits import TERMINATOR
from sparse_opt.ir.values import BlockArgument, Value

if TYPE_CHECKING:
    from sparse_opt.ir.core import Op, OpT

_ORDER_GAP = 1 << 32


class Block:
    """Arguments, and ops in a linked list. The current op may be erased while iterating."""

    __slots__ = ("_ordered", "arguments", "first", "last", "parent", "users")

    def __init__(self, argument_types: Iterable[Type] = (), loc: Location = UNKNOWN) -> None:
        self.arguments: list[BlockArgument] = []
        for type in argument_types:
            self.arguments.append(BlockArgument(type, self, len(self.arguments), loc))
        self.first: Op | None = None
        self.last: Op | None = None
        self.parent: Region | None = None
        self.users: dict[Op, int] = {}
        """How often each op branches to the block."""
        self._ordered = False

    def __iter__(self) -> Iterator[Op]:
        op = self.first
        while op is not None:
            following = op.next
            yield op
            op = following

    def __reversed__(self) -> Iterator[Op]:
        op = self.last
        while op is not None:
            preceding = op.previous
            yield op
            op = preceding

    @property
    def parent_op(self) -> Op | None:
        return self.parent.parent if self.parent else None

    @property
    def argument_types(self) -> list[Type]:
        return [argument.type for argument in self.arguments]

    @property
    def is_terminated(self) -> bool:
        return self.last is not None and TERMINATOR in self.last.traits

    @property
    def terminator(self) -> Op:
        """The last op of a block that is known to have one."""
        assert self.last is not None
        return self.last

    @property
    def successors(self) -> tuple[Block, ...]:
        return self.last.successors if self.last else ()

    @property
    def predecessors(self) -> list[Block]:
        """One entry for each edge into this block."""
        return [op.block for op, count in self.users.items() for _ in range(count)]

    def definitions(self) -> list[Value]:
        """Its arguments, then the results of its ops."""
        return [*self.arguments, *(result for op in self for result in op.results)]

    def ancestor_of(self, op: Op) -> Op | None:
        """The op of this block that is or contains `op`."""
        current: Op | None = op
        while current is not None and current.parent is not self:
            current = current.parent_op
        return current

    def add_argument(
        self, type: Type, loc: Location = UNKNOWN, position: int | None = None
    ) -> BlockArgument:
        argument = BlockArgument(type, self, len(self.arguments), loc)
        if position is None:
            self.arguments.append(argument)
        else:
            self.arguments.insert(position, argument)
            self._number_arguments(position)
        return argument

    def erase_argument(self, *positions: int) -> None:
        for position in sorted(positions, reverse=True):
            del self.arguments[position]
        self._number_arguments(min(positions, default=len(self.arguments)))

    def _number_arguments(self, start: int) -> None:
        for position in range(start, len(self.arguments)):
            self.arguments[position].index = position

    def insert(self, op: OpT, before: Op | None = None) -> OpT:
        """Puts a detached op before another, or at the end."""
        previous = self.last if before is None else before.previous
        op.parent, op.previous, op.next = self, previous, before
        if previous is None:
            self.first = op
        else:
            previous.next = op
        if before is None:
            self.last = op
        else:
            before.previous = op
        if self._ordered:
            self._place(op)
        return op

    def _place(self, op: Op) -> None:
        if op.previous is None:
            op._order = op.next._order - _ORDER_GAP if op.next else 0
        elif op.next is None:
            op._order = op.previous._order + _ORDER_GAP
        else:
            # Small steps, since builders insert many ops in a row before the same one.
            step = min((op.next._order - op.previous._order) // 2, 1 << 16)
            op._order = op.previous._order + step
            self._ordered = step > 0

    def _renumber(self) -> None:
        for position, op in enumerate(self):
            op._order = position * _ORDER_GAP
        self._ordered = True

    def split_before(self, op: Op | None) -> Block:
        """Moves `op` and those after it to a new block, which follows this one."""
        assert self.parent is not None
        rest = self.parent.insert(Block(), self.parent.blocks.index(self) + 1)
        while op is not None:
            moved, op = op, op.next
            rest.insert(moved.detach())
        return rest

    def walk(self, *, post_order: bool = False) -> list[Op]:
        """A snapshot of all ops in the block, nested ones included."""
        found: list[Op] = []
        self._collect(found, post_order)
        return found

    def _collect(self, found: list[Op], post_order: bool) -> None:
        op = self.first
        while op is not None:
            if not post_order:
                found.append(op)
            if op.regions:
                for region in op.regions:
                    for block in region.blocks:
                        block._collect(found, post_order)
            if post_order:
                found.append(op)
            op = op.next


class Region:
    __slots__ = ("blocks", "parent")

    def __init__(self, *blocks: Block) -> None:
        self.blocks = list(blocks)
        self.parent: Op | None = None
        for block in blocks:
            block.parent = self

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    def insert(self, block: Block, position: int | None = None) -> Block:
        """Puts a detached block at `position`, or at the end."""
        self.blocks.insert(len(self.blocks) if position is None else position, block)
        block.parent = self
        return block

    def remove(self, block: Block) -> Block:
        """Detaches a block, with its ops intact."""
        self.blocks.remove(block)
        block.parent = None
        return block

    def take(self) -> Region:
        """A new region with these blocks; this one is left empty."""
        taken, self.blocks = Region(*self.blocks), []
        return taken

    def walk(self, *, post_order: bool = False) -> list[Op]:
        """A snapshot of all ops in the region, nested ones included."""
        found: list[Op] = []
        self._collect(found, post_order)
        return found

    def _collect(self, found: list[Op], post_order: bool) -> None:
        for block in self.blocks:
            block._collect(found, post_order)

    def clone(self, mapping: dict[Value, Value] | None = None) -> Region:
        """A detached deep copy, as `Op.clone` makes."""
        mapping = {} if mapping is None else mapping
        copy = self._copy(mapping, {})
        copy._remap_forward_uses(mapping)
        return copy

    def _copy(self, values: dict[Value, Value], blocks: dict[Block, Block]) -> Region:
        for block in self.blocks:
            blocks[block] = Block()
            for argument in block.arguments:
                values[argument] = blocks[block].add_argument(argument.type, argument.location)
        for block in self.blocks:
            for op in block:
                blocks[block].insert(op._copy(values, blocks))
        return Region(*(blocks[block] for block in self.blocks))

    def _remap_forward_uses(self, values: dict[Value, Value]) -> None:
        """Mends the uses that were copied before their definitions."""
        fresh = self.walk()
        copied = set(fresh)
        for op in fresh:
            for position, value in enumerate(op.operands):
                if value in values and values[value].op in copied:
                    op.set_operand(position, values[value])
