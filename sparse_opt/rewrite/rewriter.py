"""Changes the IR in ways that a driver can follow."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sparse_opt.ir import (
    Attribute,
    Block,
    Builder,
    InsertionPoint,
    Op,
    Region,
    Value,
    after,
    before,
    end_of,
)
from sparse_opt.ir.core import OpT
from sparse_opt.ir.folding import fold_results
from sparse_opt.rewrite.patterns import REWRITTEN, Outcome


class Rewriter(Builder):
    """A builder that also replaces, moves and erases.

    A pattern gets one that stands before its op and has that op's location. It makes every change
    through the rewriter, or reports it with `modified`.
    """

    @classmethod
    def before(cls, op: Op) -> Rewriter:
        """A rewriter for use without a driver."""
        return cls(before(op), op.loc)

    def _touched(self, op: Op) -> None:
        """Hears of each op that was inserted, moved or changed."""

    def _discard(self, op: Op) -> None:
        op.erase()

    def insert(self, op: OpT) -> OpT:
        block, following = self.point
        block.insert(op, following)
        self._touched(op)
        return op

    def clone(self, op: OpT, mapping: dict[Value, Value] | None = None) -> OpT:
        copy = self.insert(op.clone(mapping))
        for nested in copy.walk()[1:]:
            self._touched(nested)
        return copy

    def modified(self, op: Op) -> Outcome:
        """Reports that `op` was changed in place."""
        self._touched(op)
        return REWRITTEN

    def replace_uses(self, old: Value, new: Value, users: Iterable[Op] | None = None) -> Outcome:
        """Makes `users`, by default all, use `new` instead of `old`."""
        # Newest user first: the order in which users are revisited shows in the output.
        changed = [*reversed(old.users)] if users is None else [u for u in users if u in old.users]
        old.replace_uses(new, changed)
        for user in changed:
            self._touched(user)
        return REWRITTEN

    def replace(self, op: Op, replacement: Value | Sequence[Value] | Op) -> Outcome:
        """Erases `op`; its users get these values, or the results of this op, instead."""
        if isinstance(replacement, Value):
            self.replace_uses(op.result, replacement)
        else:
            values = replacement.results if isinstance(replacement, Op) else replacement
            for old, new in zip(op.results, values, strict=True):
                self.replace_uses(old, new)
        return self.erase(op)

    def erase(self, op: Op) -> Outcome:  # type: ignore[override]
        """Erases an op whose results have no users."""
        if self.point.following is op:
            self.point = after(op)
        self._discard(op)
        return REWRITTEN

    def fold(self, op: Op) -> bool:
        """Simplifies `op` in place or replaces it, if its folder can."""
        folded = fold_results(op)
        if folded is not None:
            self._apply_fold(op, folded)
        return folded is not None

    def _apply_fold(self, op: Op, folded: Sequence[Value | Attribute]) -> None:
        if not folded:
            self._touched(op)
            return
        point, loc = self.point, self.loc
        self.point, self.loc = before(op), op.loc
        values = [
            self._materialize(found, result.type, op)
            for found, result in zip(folded, op.results, strict=True)
        ]
        self.point, self.loc = point, loc
        self.replace(op, values)

    def move(self, op: Op, point: InsertionPoint) -> None:
        if point.following is not op:
            if self.point.following is op:
                self.point = after(op)
            point.block.insert(op.detach(), point.following)
        self._touched(op)

    # Blocks and regions

    def inline_block(
        self, block: Block, point: InsertionPoint, arguments: Sequence[Value] = ()
    ) -> None:
        """Moves the ops of `block`, its terminator too, to `point`, and drops the block."""
        for old, new in zip(block.arguments, arguments, strict=True):
            self.replace_uses(old, new)
        for op in block:
            self.move(op, point)
        if block.parent is not None:
            block.parent.remove(block)

    def merge_blocks(self, source: Block, target: Block, arguments: Sequence[Value] = ()) -> None:
        """Moves the ops of `source` to the end of `target`, and drops `source`."""
        self.inline_block(source, end_of(target), arguments)

    def replace_with_block(self, op: Op, block: Block, arguments: Sequence[Value] = ()) -> Outcome:
        """Puts the ops of `block` in the place of `op`, whose results become what it yields."""
        terminator = block.terminator
        self.inline_block(block, before(op), arguments)
        self.replace(op, list(terminator.operands))
        return self.erase(terminator)

    def inline_region(self, region: Region, target: Region, following: Block | None = None) -> None:
        """Moves the blocks of `region` into `target`, before `following` or to its end."""
        position = len(target.blocks) if following is None else target.blocks.index(following)
        moved, region.blocks = region.blocks, []
        target.blocks[position:position] = moved
        for block in moved:
            block.parent = target

    def split_block(self, point: InsertionPoint) -> Block:
        """Moves the ops from `point` on to a new block, which follows theirs."""
        rest = point.block.split_before(point.following)
        if self.point.following is not None and self.point.following.parent is rest:
            self.point = before(self.point.following)
        for op in reversed(rest):
            self._touched(op)
        return rest

    def erase_block(self, block: Block) -> None:
        """Erases a block that nothing else refers to, with its ops."""
        for op in reversed(block):
            self.erase(op)
        if block.parent is not None:
            block.parent.remove(block)
