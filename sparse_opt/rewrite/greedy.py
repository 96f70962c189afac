"""Applies folders and patterns until nothing changes.

The order in which ops are visited decides the order of the ops and constants that come out, so it
is mlir-opt's. The worklist is a stack. An op that changes is pushed, and so are the ops around it.
"""

from __future__ import annotations

from collections.abc import Iterable

from sparse_opt.ir import Block, InsertionPoint, Op, Region, start_of
from sparse_opt.ir.effects import is_trivially_dead
from sparse_opt.ir.folding import fold_results
from sparse_opt.ir.per_class import PerClass
from sparse_opt.ir.traits import COMMUTATIVE, CONSTANT_LIKE, ISOLATED
from sparse_opt.rewrite.constants import ConstantPool
from sparse_opt.rewrite.patterns import REWRITTEN, Pattern, PatternSet
from sparse_opt.rewrite.regions import (
    RegionSimplification,
    erase_unreachable_blocks,
    simplify_regions,
)
from sparse_opt.rewrite.rewriter import Rewriter


def apply_patterns(
    root: Op,
    patterns: Iterable[Pattern] | PatternSet,
    *,
    top_down: bool = False,
    regions: RegionSimplification = RegionSimplification.AGGRESSIVE,
    fold: bool = True,
    max_rounds: int | None = 10,
    max_rewrites: int | None = None,
) -> bool:
    """Rewrites the ops inside `root`, and drops dead ones. Gives whether the IR came to rest.

    A round visits every op; `max_rewrites` limits the patterns applied in each.
    """
    indexed = patterns if isinstance(patterns, PatternSet) else PatternSet(patterns)
    converged = True
    for region in root.regions:
        if region.blocks:
            driver = _Driver(region, indexed, fold=fold, max_rewrites=max_rewrites)
            converged &= driver.run(top_down, regions, max_rounds)
    return converged


def _can_fold(kind: type[Op]) -> bool:
    folds = kind.fold is not Op.fold or COMMUTATIVE in kind.traits
    return folds and CONSTANT_LIKE not in kind.traits


_FOLDABLE = PerClass(_can_fold)


class _Driver(Rewriter):
    def __init__(
        self, scope: Region, patterns: PatternSet, *, fold: bool, max_rewrites: int | None
    ) -> None:
        super().__init__(start_of(scope.entry))
        self._scope = scope
        self._patterns = patterns
        self._folding = fold
        self._max_rewrites = max_rewrites
        self._worklist: dict[Op, None] = {}
        self._settled: set[Op] = set()
        """The functions in the scope that have not changed since the round began."""
        self._queued_around: Block | None = None
        """A block whose enclosing ops are all known to be in the worklist, and not settled."""

    def run(self, top_down: bool, level: RegionSimplification, max_rounds: int | None) -> bool:
        rounds = 0
        while rounds != max_rounds:
            rounds += 1
            # A function that a whole round left alone has come to rest.
            outermost = [op for block in self._scope.blocks for op in block]
            active = [op for op in outermost if op not in self._settled]
            branching = self._fill_worklist(active, top_down)
            self._settled = {op for op in outermost if ISOLATED in op.traits}
            self._queued_around = None
            changed = False
            for region in branching:
                changed |= erase_unreachable_blocks(self, region)
            changed |= self._drain_worklist()
            if level is not RegionSimplification.DISABLED:
                # Where nothing branches, the worklist has left no dead op in what did not change.
                clean = () if branching else self._settled
                changed |= simplify_regions(self, self._scope, level, clean)
            if not changed:
                return True
        return False

    def _fill_worklist(self, outermost: list[Op], top_down: bool) -> list[Region]:
        """Queues these ops and all inside them. Gives the regions that have several blocks."""
        ops = [op for outer in outermost for op in outer.walk(post_order=not top_down)]
        self._patterns.prepare(dict.fromkeys(map(type, ops)))
        worklist = self._worklist = {}
        constants = ConstantPool(self)
        branching = [self._scope] if len(self._scope.blocks) > 1 else []
        self._queued_around = None
        for op in ops:
            if CONSTANT_LIKE in op.traits and not constants.adopt(op):
                continue
            if op.parent is self._queued_around:
                worklist[op] = None
            else:
                self._touched(op)
            if op.regions:
                branching += [region for region in op.regions if len(region.blocks) > 1]
        if top_down:
            self._worklist = dict.fromkeys(reversed(worklist))
        return branching

    def _drain_worklist(self) -> bool:
        worklist, patterns, folding = self._worklist, self._patterns, self._folding
        changed = False
        rewrites, limit = 0, self._max_rewrites
        while worklist and rewrites != limit:
            op = worklist.popitem()[0]
            block, self._queued_around = op.parent, None
            if block is None or op.erased:
                continue
            results = op.results
            if not (results and results[0].users) and is_trivially_dead(op):
                self._discard(op)
                changed = True
                continue
            kind = type(op)
            if folding and _FOLDABLE[kind] and (folded := fold_results(op)) is not None:
                self._apply_fold(op, folded)
                changed = True
                continue
            candidates = patterns[kind]
            if candidates:
                point, loc = InsertionPoint(block, op), op.loc
                for candidate in candidates:
                    self.point, self.loc = point, loc
                    if candidate.rewrite(op, self) is REWRITTEN:
                        changed = True
                        rewrites += 1
                        break
        for op in list(worklist):  # Cut short by the limit, so their functions are not at rest.
            self._touched(op)
        return changed

    def _touched(self, op: Op) -> None:
        worklist, home = self._worklist, op.parent
        if home is self._queued_around and home is not None:
            worklist[op] = None
            return
        scope, chain = self._scope, [op]
        while (block := op.parent) is not None and (region := block.parent) is not None:
            if region is scope:
                self._settled.discard(op)
                for member in chain:
                    worklist[member] = None
                if len(chain) > 1:
                    self._queued_around = home
                return
            if region.parent is None:
                return
            op = region.parent
            chain.append(op)

    def _discard(self, op: Op) -> None:
        if op.regions:
            for region in reversed(op.regions):
                for block in reversed(region.blocks):
                    for nested in reversed(block):
                        self._discard(nested)
        for value in op.operands:
            # It is about to have one user or none, which may let it fold or go.
            if value.op is not None and len(value.users) <= 2:
                self._touched(value.op)
        self._worklist.pop(op, None)
        if op.parent is not self._queued_around:
            self._settled.difference_update(op.ancestors())
        op.erase()
