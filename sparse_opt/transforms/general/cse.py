"""The cse pass."""

from __future__ import annotations

from sparse_opt.ir import UNKNOWN, Block, Op, Region, UnregisteredOp, Value
from sparse_opt.ir.dominance import DominatorTree
from sparse_opt.ir.effects import FIXED_EFFECTS, READ, WRITE, EffectKind, is_trivially_dead
from sparse_opt.ir.traits import COMMUTATIVE, ISOLATED, RECURSIVE_EFFECTS, TERMINATOR
from sparse_opt.passes import Pass
from sparse_opt.rewrite.equivalence import op_shape, same_regions
from sparse_opt.transforms._pins import Pins

_Table = dict[tuple[object, ...], Op]
"""Ops by `_key`, oldest first, so that leaving a scope pops those that it added."""


class CSE(Pass):
    """Replace an op with an earlier one that computes the same, and drop unused ops."""

    def run(self, op: Op) -> None:
        eliminator = _Eliminator()
        for region in op.regions:
            eliminator.visit_region(region, {})
        for redundant in eliminator.redundant:
            redundant.erase()


class _Eliminator:
    def __init__(self) -> None:
        self.redundant: list[Op] = []
        self._pins = Pins()

    def visit_region(self, region: Region, known: _Table) -> None:
        outer_size = len(known)
        if len(region.blocks) < 2:
            for block in region.blocks:
                self._visit_block(block, known)
            _truncate(known, outer_size)
            return
        children = DominatorTree(region).children
        pending = [(region.entry, outer_size)]
        while pending:
            block, size = pending.pop()
            _truncate(known, size)
            self._visit_block(block, known)
            pending += [(child, len(known)) for child in reversed(children.get(block, ()))]
        _truncate(known, outer_size)

    def _visit_block(self, block: Block, known: _Table) -> None:
        reads: _Table = {}  # Since the last op of this block that may write.
        for op in block:
            traits, results = op.traits, op.results
            if op.regions:
                isolated = ISOLATED in traits or isinstance(op, UnregisteredOp)
                for region in op.regions:
                    self.visit_region(region, {} if isolated else known)
            if TERMINATOR in traits:
                continue
            if not (results and results[0].users) and is_trivially_dead(op):
                self.redundant.append(op)
                continue
            effects = FIXED_EFFECTS[type(op)]
            if effects is None:
                effects = _effect_kinds(op)
            if not effects:
                self._merge(op, known)
            elif WRITE in effects:
                reads.clear()
            elif effects.count(READ) == len(effects) and (not op.regions or op.effects()):
                self._merge(op, reads)

    def _merge(self, op: Op, table: _Table) -> None:
        if op.regions and any(len(region.blocks) > 1 for region in op.regions):
            return
        key = _key(op)
        while (earlier := table.setdefault(key, op)) is not op:
            if not op.regions or same_regions(earlier, op):
                if op in self._pins or earlier in self._pins:
                    return
                for old, new in zip(op.results, earlier.results, strict=True):
                    old.replace_uses(new, reversed(old.users))
                if earlier.loc is UNKNOWN:
                    earlier.loc = op.loc
                self.redundant.append(op)
                return
            key = (earlier,)  # Ops that differ only inside their regions form a chain.


def _effect_kinds(op: Op) -> tuple[EffectKind, ...]:
    """The kinds in `all_effects`, or only WRITE as soon as one is that, or unknown."""
    found: list[EffectKind] = []
    pending = [op]
    while pending:
        current = pending.pop()
        kinds = FIXED_EFFECTS[type(current)]
        if kinds is None:
            effects = current.effects()
            kinds = (WRITE,) if effects is None else tuple([effect.kind for effect in effects])
            if RECURSIVE_EFFECTS in current.traits:
                pending += current.children()
        if WRITE in kinds:
            return (WRITE,)
        found += kinds
    return tuple(found)


def _key(op: Op) -> tuple[object, ...]:
    operands = op.operands
    if COMMUTATIVE in op.traits:
        operands = sorted(operands, key=id)
    if op.regions:
        return op_shape(op), _summarize_regions(op), *operands
    return op_shape(op), *operands


def _summarize_regions(op: Op) -> object:
    """The kinds of the nested ops and the values that they capture."""
    nested = op.walk()[1:]
    own: set[Value] = {result for inner in nested for result in inner.results}
    for block in dict.fromkeys(inner.block for inner in nested):
        own.update(block.arguments)
    captured = frozenset(v for inner in nested for v in inner.operands if v not in own)
    return tuple(map(op_shape, nested)), captured


def _truncate(table: _Table, size: int) -> None:
    for _ in range(len(table) - size):
        table.popitem()
