"""Drops unreachable blocks, and the ops and block arguments that nothing needs."""

from __future__ import annotations

from collections.abc import Container
from enum import Enum

from sparse_opt.ir import Block, BlockArgument, Op, Region, Value
from sparse_opt.ir.dominance import reverse_post_order
from sparse_opt.ir.effects import is_removable, is_trivially_dead
from sparse_opt.rewrite.rewriter import Rewriter


class RegionSimplification(Enum):
    DISABLED = "disabled"
    NORMAL = "normal"
    """Drop unreachable blocks, dead ops and dead block arguments."""
    AGGRESSIVE = "aggressive"
    """Also merge identical blocks."""


def simplify_regions(
    rewriter: Rewriter, region: Region, level: RegionSimplification, clean: Container[Op] = ()
) -> bool:
    """Simplifies `region` and those in it, but for those of `clean` ops. Gives whether it did."""
    changed = False
    branching = len(region.blocks) > 1
    if branching:
        changed |= erase_unreachable_blocks(rewriter, region)
        changed |= _erase_dead_cycles(rewriter, region)
    for block in reversed(region.blocks):
        preceding = block.last
        while (op := preceding) is not None:
            preceding, results = op.previous, op.results
            if op.regions and op not in clean:
                for nested in op.regions:
                    changed |= simplify_regions(rewriter, nested, level)
            if not (results and results[0].users) and is_trivially_dead(op):
                rewriter.erase(op)
                changed = True
    if branching and level is RegionSimplification.AGGRESSIVE:
        from sparse_opt.rewrite.block_merging import merge_identical_blocks  # noqa: PLC0415 - rare

        changed |= merge_identical_blocks(rewriter, region)
    return changed


def erase_unreachable_blocks(rewriter: Rewriter, region: Region) -> bool:
    if len(region.blocks) < 2:
        return False
    reachable = set(reverse_post_order(region))
    unreachable = [block for block in region.blocks if block not in reachable]
    for block in unreachable:
        for op in reversed(block):
            rewriter.erase(op)
        block.parent = None
    region.blocks = [block for block in region.blocks if block in reachable]
    return bool(unreachable)


def incoming_edges(block: Block) -> list[tuple[Op, int]]:
    """Each branch to `block`, newest first, with the number of its successor."""
    return [
        (branch, number)
        for branch in reversed(block.users)
        for number in reversed(range(len(branch.successors)))
        if branch.successors[number] is block
    ]


def erase_block_arguments(rewriter: Rewriter, block: Block, positions: list[int]) -> None:
    """Drops unused arguments, given in rising order, with the values passed to them."""
    for branch, number in incoming_edges(block):
        passed = list(branch.successor_operands(number) or ())
        for position in reversed(positions):
            del passed[position]
        branch.set_successor_operands(number, passed)
        rewriter.modified(branch)
    block.erase_argument(*positions)


def _erase_dead_cycles(rewriter: Rewriter, region: Region) -> bool:
    """Values that only feed each other through branches have users, but are dead."""
    live = _live_values(region)
    changed = False
    for block in reversed(region.blocks):
        dead = [argument.index for argument in block.arguments if argument not in live]
        if dead and block is not region.entry:
            erase_block_arguments(rewriter, block, dead)
            changed = True
        for op in reversed(block):
            if op.results and live.isdisjoint(op.results) and is_removable(op):
                rewriter.erase(op)
                changed = True
    return changed


def _live_values(region: Region) -> set[Value]:
    pending: list[Value] = []
    passed_to: dict[Value, list[Value]] = {}
    for block in region.blocks:
        for op in block:
            if op.successors:
                pending += _note_branch(op, passed_to)
            elif not op.results or not is_removable(op):
                pending += _inputs(op)
    live: set[Value] = set()
    while pending:
        value = pending.pop()
        if value not in live:
            live.add(value)
            if isinstance(value, BlockArgument):
                pending += passed_to.get(value, ())
            elif value.op is not None and value.block.parent is region:
                pending += _inputs(value.op)
    return live


def _note_branch(branch: Op, passed_to: dict[Value, list[Value]]) -> list[Value]:
    """Records what `branch` passes to each argument. Gives the values that it needs itself."""
    needed = _inputs(branch)
    for number, successor in enumerate(branch.successors):
        passed = branch.successor_operands(number)
        if passed is None:
            needed += successor.arguments
            continue
        for argument, value in zip(successor.arguments, passed, strict=True):
            passed_to.setdefault(argument, []).append(value)
            needed.remove(value)
    return needed


def _inputs(op: Op) -> list[Value]:
    return [value for user in op.walk() for value in user.operands]
