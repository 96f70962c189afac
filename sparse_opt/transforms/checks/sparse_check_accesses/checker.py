"""Decides where each check goes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sparse_opt.dialects import affine, arith, cf, linalg, tensor
from sparse_opt.ir import UNIT, Block, Builder, Op, Value, before, index
from sparse_opt.ir.effects import GUARDED
from sparse_opt.ir.traits import LOOP_LIKE, RECURSIVE_EFFECTS
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.storage.checking import all_of, in_all_lanes, require
from sparse_opt.transforms.checks.sparse_check_accesses.claims import Claim, at_ends, unproved
from sparse_opt.transforms.checks.sparse_check_accesses.conditions import Conditions
from sparse_opt.transforms.checks.sparse_check_accesses.facts import Counter, Loop
from sparse_opt.transforms.checks.sparse_check_accesses.inference import infer, is_inside
from sparse_opt.transforms.checks.sparse_check_accesses.polynomials import ONE, Polynomial

Rule = tuple[Any, Callable[[Any, "Checker"], None]]
"""Some classes of ops, and what states the claims of such an op."""

_ELEMENT_BODIES = (linalg.StructuredOp, tensor.GenerateOp, tensor.PadOp)
_AFFINE_ACCESSES = (affine.LoadOp, affine.StoreOp)


def _observable_ops(function: Op) -> set[Op]:
    """Those that may print, call or stop, and those around them. No check moves above one."""
    found: set[Op] = set()
    for op in function.walk(post_order=True)[:-1]:
        effects = op.effects()
        is_quiet = effects is not None and all(effect.value for effect in effects)
        if op in found or not (is_quiet or (op.regions and RECURSIVE_EFFECTS not in op.traits)):
            found.update(filter(None, (op, op.parent_op)))
    return found


class Checker:
    """Takes the claims of one op after another, in the order of the text."""

    def __init__(self, function: Op) -> None:
        self.facts = infer(function)
        self.conditions = Conditions(self.facts)
        self.op = function
        self._observable = _observable_ops(function)
        self._ops = {block: list(block) for op in function.walk() for block in _blocks(op)}
        self._places = {op: n for ops in self._ops.values() for n, op in enumerate(ops)}
        self._floors = dict.fromkeys(self._ops, 0)
        """The first place in each block where the next check may go."""
        self._checked: set[tuple[Block, Claim]] = set()
        self._lasts: dict[int, Polynomial] = {}

    def enter(self, op: Op) -> None:
        self.op, place = op, self._places[op]
        if place and self._ops[op.block][place - 1] in self._observable:
            self._floors[op.block] = place

    def builder(self) -> Builder:
        """For a test just before the op."""
        self._pin()
        return Builder(before(self.op), self.op.loc)

    def _pin(self) -> None:
        """In front of its loop the op would run before its check, or though the loop does not."""
        op = self.op
        is_repeated = _in_kernel(op) or any(LOOP_LIKE in o.traits for o in op.ancestors())
        if is_repeated and op.is_speculatable():
            op.attributes[GUARDED] = UNIT

    def equal(self, first: Polynomial, second: Polynomial, problem: str) -> None:
        difference = min(first - second, second - first, key=lambda number: number.terms)
        self.claim([Claim(difference, is_equation=True)], problem)

    def claim(
        self,
        claims: Sequence[Claim],
        problem: str,
        in_place: Callable[[Builder], Value] | None = None,
    ) -> None:
        """`in_place` builds a cheaper test of all the claims, for when they stay at the op."""
        claims, anchor = unproved(self.facts, claims), self.op
        if claims:
            self._pin()
        claims = self._open(claims, anchor)
        while claims and (outer := self._outside_parent(claims, anchor)) is not None:
            assert anchor.parent_op is not None
            anchor = anchor.parent_op
            claims = self._open(outer, anchor)
        if not claims:
            return
        if not _in_kernel(anchor) and (anchor is not self.op or not in_place):
            self.claim_before(anchor, claims, problem)
            return
        b = self.builder()
        tests = [in_place(b)] if in_place else [self.conditions.holds(b, c) for c in claims]
        self.require(all_of(b, tests), problem)
        if anchor is self.op and not _in_kernel(anchor):
            self._checked.update((anchor.block, claim) for claim in claims)

    def claim_before(self, anchor: Op, claims: Sequence[Claim], problem: str) -> None:
        """As early in the block as can be, so as not to part ops that later passes merge."""
        block, claims = anchor.block, self._open(claims, anchor)
        if not claims:
            return
        ready = [self._ready(unknown, anchor) for claim in claims for unknown in claim.unknowns]
        self._floors[block] = place = max([self._floors[block], *ready])
        b = Builder(before(self._ops[block][place]), self.op.loc)
        tests = [self.conditions.holds(b, claim) for claim in claims]
        require(b, all_of(b, tests), self._message(problem))
        self._checked.update((block, claim) for claim in claims)

    def require(self, condition: Value, problem: str) -> None:
        """Just before the op. In a kernel, one of the op's indices waits for the check."""
        b, op = self.builder(), self.op
        indices = [n for n, operand in enumerate(op.operands) if operand.type is index]
        if indices and _in_kernel(op) and not isinstance(op, _AFFINE_ACCESSES):
            value = op.operands[indices[-1]]
            guarded = cf.guard(b, value, in_all_lanes(b, condition), self._message(problem))
            self.facts.numbers[guarded] = self.facts.number(value)
            op.set_operand(indices[-1], guarded)
        else:
            require(b, condition, self._message(problem))
            self._floors[op.block] = self._places[op]

    def _message(self, problem: str) -> str:
        return f"'{self.op.name}' {problem}"

    def _open(self, claims: Sequence[Claim], anchor: Op) -> list[Claim]:
        left = unproved(self.facts, claims)
        blocks = [op.block for op in (anchor, *anchor.ancestors()) if op.parent] if left else []
        return [claim for claim in left if not any((b, claim) in self._checked for b in blocks)]

    def _ready(self, number: int, anchor: Op) -> int:
        """The first place in the block of `anchor` where an unknown exists."""
        unknown = self.facts.unknowns[number]
        if isinstance(unknown, Counter):
            return 0
        source = (unknown if isinstance(unknown, Value) else unknown.value).op
        if source is None or source.block is not anchor.block:
            return 0
        return self._places[source] + 1 if source in self._places else self._places[anchor]

    def _outside_parent(self, claims: Sequence[Claim], anchor: Op) -> list[Claim] | None:
        """What the claims come to before the loop around `anchor`, if that can be told."""
        facts, holder = self.facts, anchor.parent_op
        if holder not in facts.loops or holder in self._observable:
            return None
        assert holder is not None
        loops = facts.loops[holder]
        indices = [loop.unknown for loop in loops]
        unknowns = [n for claim in claims for n in claim.unknowns if n not in indices]
        if any(is_inside(facts, unknown, holder) for unknown in unknowns):
            return None
        for loop in loops:
            varies = any(loop.unknown in claim.number.unknowns for claim in claims)
            last = self._last(holder, loop) if varies else loop.start
            ends = [at_ends(facts, claim, loop.unknown, loop.start, last) for claim in claims]
            if None in ends:
                return None
            runs = loop.end - loop.start - 1
            claims = [c._replace(premises=(*c.premises, runs)) for e in ends for c in e or ()]
        return list(claims)

    def _last(self, holder: Op, loop: Loop) -> Polynomial:
        """The index in the last iteration, if there is any."""
        span = loop.end - loop.start - 1
        if loop.step == ONE:
            return loop.end - 1
        if span.constant is not None and loop.step.constant:
            return loop.end - 1 - span.constant % loop.step.constant
        if loop.unknown not in self._lasts:
            b, value = Builder(before(holder), holder.loc), self.conditions.value
            rest = arith.remui(b, value(b, span), value(b, loop.step))
            self._lasts[loop.unknown] = loop.end - 1 - self.facts.number(rest)
        return self._lasts[loop.unknown]


def _blocks(op: Op) -> list[Block]:
    return [block for region in op.regions for block in region.blocks]


def _in_kernel(op: Op) -> bool:
    return any(isinstance(o, _ELEMENT_BODIES) or is_kernel_loop(o) for o in op.ancestors())
