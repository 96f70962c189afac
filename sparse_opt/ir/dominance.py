"""Which blocks and values come first on every path."""

from __future__ import annotations

from collections.abc import Callable

from sparse_opt.ir.blocks import Block, Region
from sparse_opt.ir.core import Op
from sparse_opt.ir.values import Value


def reverse_post_order(region: Region) -> list[Block]:
    """The reachable blocks, each after its dominators."""
    finished: list[Block] = []
    seen = {region.entry}
    stack = [(region.entry, iter(region.entry.successors))]
    while stack:
        block, successors = stack[-1]
        following = next((s for s in successors if s not in seen), None)
        if following is None:
            finished.append(block)
            stack.pop()
        else:
            seen.add(following)
            stack.append((following, iter(following.successors)))
    return finished[::-1]


def blocks_in_order(region: Region) -> list[Block]:
    """Each block after those that dominate it, and the unreachable ones last."""
    if len(region.blocks) < 2:
        return region.blocks
    return list(dict.fromkeys([*reverse_post_order(region), *region.blocks]))


def definitions_first(root: Op, enters: Callable[[Op], bool] | None = None) -> list[Op]:
    """The ops inside `root` by `blocks_in_order`, with those inside each op that it `enters`."""
    found: list[Op] = []
    for region in root.regions:
        for block in blocks_in_order(region):
            for op in block:
                found.append(op)
                if op.regions and (enters is None or enters(op)):
                    found += definitions_first(op, enters)
    return found


class DominatorTree:
    """Over the reachable blocks of a region, by Cooper, Harvey and Kennedy's iteration."""

    def __init__(self, region: Region) -> None:
        order = reverse_post_order(region)
        self._rank = {block: n for n, block in enumerate(order)}
        self._parent = {region.entry: region.entry}
        changed = True
        while changed:
            changed = False
            for block in order[1:]:
                first = self._common_dominator([p for p in block.predecessors if p in self._parent])
                changed |= self._parent.get(block) is not first
                self._parent[block] = first
        self.children: dict[Block, list[Block]] = {block: [] for block in order}
        """The blocks that each reachable block dominates immediately."""
        for block in order[1:]:
            self.children[self._parent[block]].append(block)

    def _common_dominator(self, blocks: list[Block]) -> Block:
        common = blocks[0]
        below: set[Block] = set()  # Spares climbing a long chain once for each of its blocks.
        for block in blocks:
            while block is not common and block not in below:
                if self._rank[common] > self._rank[block]:
                    below.add(common)
                    common = self._parent[common]
                else:
                    below.add(block)
                    block = self._parent[block]
        return common

    def dominates(self, a: Block, b: Block) -> bool:
        """Every block dominates itself, and the unreachable ones."""
        return b not in self._rank or (a in self._rank and self._common_dominator([a, b]) is a)


def loop_headers(region: Region) -> dict[Block, list[Block]]:
    """For each block of `reverse_post_order`, the headers of the loops around it, outer first."""
    tree = DominatorTree(region)
    found: dict[Block, list[Block]] = {block: [] for block in tree.children}
    for header in found:
        members = [block for block in header.predecessors if tree.dominates(header, block)]
        for block in members:
            if block in found and header not in found[block]:
                found[block].append(header)
                members += block.predecessors if block is not header else ()
    return found


def is_available(value: Value, op: Op) -> bool:
    """Whether `op` could use `value`: its definition dominates the op."""
    home = value.block
    for user in (op, *op.ancestors()):
        if user.parent is home:
            return value.op is None or value.op.is_before(user)
        if user.parent is not None and home.parent and user.parent.parent is home.parent:
            return DominatorTree(home.parent).dominates(home, user.parent)
    return False
