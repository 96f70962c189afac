"""Merges blocks that differ only in the values they use; those become new arguments."""

from __future__ import annotations

from sparse_opt.ir import Block, Op, Region, Value
from sparse_opt.rewrite.equivalence import op_shape
from sparse_opt.rewrite.regions import erase_block_arguments, incoming_edges
from sparse_opt.rewrite.rewriter import Rewriter


def merge_identical_blocks(rewriter: Rewriter, region: Region) -> bool:
    changed = False
    while _merge_once(rewriter, region):
        changed = True
    for block in region.blocks[1:]:
        changed |= _drop_uniform_arguments(rewriter, block)
    return changed


def _merge_once(rewriter: Rewriter, region: Region) -> bool:
    by_successors: dict[tuple[Block, ...], list[Block]] = {}
    for block in region.blocks[1:]:
        by_successors.setdefault(block.successors, []).append(block)
    changed = False
    for blocks in by_successors.values():
        if len(blocks) == 1:
            continue
        groups: dict[object, list[Block]] = {}
        for block in blocks:
            if _is_self_contained(block):
                groups.setdefault(_block_shape(block), []).append(block)
        for group in groups.values():
            changed |= len(group) > 1 and _merge(rewriter, group)
    return changed


def _is_self_contained(block: Block) -> bool:
    """Whether the block has no nested blocks, and no other block uses its values."""
    if any(region.blocks for op in block for region in op.regions):
        return False
    return all(user.parent is block for value in block.definitions() for user in value.users)


def _block_shape(block: Block) -> object:
    """Values of the block count by their number, and those from outside by their type."""
    numbers = {value: number for number, value in enumerate(block.definitions())}
    ops = [(op_shape(op), *(numbers.get(v, v.type) for v in op.operands)) for op in block]
    return tuple(block.argument_types), *ops


def _passes_operands(block: Block) -> bool:
    return all(op.successor_operands(n) is not None for op, n in incoming_edges(block))


def _merge(rewriter: Rewriter, blocks: list[Block]) -> bool:
    leader = blocks[0]
    differing: dict[tuple[Value, ...], list[tuple[Op, int]]] = {}
    for ops in zip(*blocks, strict=True):
        for position, values in enumerate(zip(*(op.operands for op in ops), strict=True)):
            if values[0].block is not leader and any(v is not values[0] for v in values):
                differing.setdefault(values, []).append((ops[0], position))
    if differing and not all(map(_passes_operands, blocks)):
        return False
    for values, uses in differing.items():
        argument = leader.add_argument(values[0].type, values[0].loc)
        for op, position in uses:
            op.set_operand(position, argument)
    for column, block in enumerate(blocks if differing else ()):
        extra = [values[column] for values in differing]
        for branch, number in incoming_edges(block):
            passed = branch.successor_operands(number) or ()
            branch.set_successor_operands(number, [*passed, *extra])
    for block in blocks[1:]:
        for branch in reversed(list(block.users)):
            branch.set_successors([leader if s is block else s for s in branch.successors])
        rewriter.erase_block(block)
    return True


def _drop_uniform_arguments(rewriter: Rewriter, block: Block) -> bool:
    """An argument to which every branch passes the same value is that value."""
    if not block.arguments or not block.users or not _passes_operands(block):
        return False
    edges = incoming_edges(block)
    uniform = []
    for argument in block.arguments:
        first, *others = ((op.successor_operands(n) or ())[argument.index] for op, n in edges)
        if first is not argument and all(value is first for value in others):
            rewriter.replace_uses(argument, first)
            uniform.append(argument.index)
    if uniform:
        erase_block_arguments(rewriter, block, uniform)
    return bool(uniform)
