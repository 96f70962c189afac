"""Gathers constants, one of each value, at the entry of the nearest isolated region."""

from __future__ import annotations

from sparse_opt.ir import UNKNOWN, Block, Op, UnregisteredOp, start_of
from sparse_opt.ir.traits import CONSTANT_LIKE, ISOLATED
from sparse_opt.rewrite.rewriter import Rewriter


class ConstantPool:
    def __init__(self, rewriter: Rewriter) -> None:
        self._rewriter = rewriter
        self._by_value: dict[tuple[object, ...], Op] = {}
        self._members: set[Op] = set()

    def adopt(self, op: Op) -> bool:
        """Hoists a constant, or else replaces it with an equal one and returns False."""
        block = op.block
        home = home_block(block)
        key = (home, op.name, op.attributes.get("value"), op.results[0].type)
        known = self._by_value.setdefault(key, op)
        if known is not op:
            self._rewriter.replace(op, known)
            known.loc = UNKNOWN
            return False
        self._members.add(op)
        if block is not home:
            op.loc = UNKNOWN
        elif op.previous is None or op.previous in self._members:
            return True
        home.insert(op.detach(), home.first)
        return True


def gather_constants(root: Op) -> None:
    """Does ahead of time what the greedy driver does first."""
    for region in root.regions:
        if region.blocks:
            pool = ConstantPool(Rewriter(start_of(region.entry)))
            for op in region.walk(post_order=True):
                if CONSTANT_LIKE in op.traits:
                    pool.adopt(op)


def home_block(block: Block) -> Block:
    while block.parent is not None:
        owner = block.parent.parent
        if (
            owner is None
            or owner.parent is None
            or ISOLATED in owner.traits
            or isinstance(owner, UnregisteredOp)
        ):
            return block.parent.entry
        block = owner.parent
    return block
