"""Canonicalization of scf.if, scf.index_switch and scf.execute_region."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith
from sparse_opt.dialects.scf import builders
from sparse_opt.dialects.scf.flow import channels
from sparse_opt.dialects.scf.ops import ExecuteRegionOp, IfOp, IndexSwitchOp
from sparse_opt.ir import Block, Op, Value, before, end_of
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


def _yielded(block: Block | None) -> list[Value]:
    return block.terminator.operands if block else []


def _does_nothing(block: Block | None) -> bool:
    return block is None or block.first is block.last


def _negates(value: Value, other: Value) -> bool:
    xor = value.defined_by(arith.XOrIOp)
    return xor is not None and xor.operands[0] is other and xor.operands[1].constant_int == 1


def _fill(rewriter: Rewriter, target: Block, sources: Sequence[Block | None]) -> None:
    """Runs the sources one after the other in `target`, which yields all that they yield."""
    values: list[Value] = []
    for source in filter(None, sources):
        values += _yielded(source)
        rewriter.erase(source.terminator)
        if source is not target:
            rewriter.merge_blocks(source, target)
    with rewriter.at(end_of(target)):
        builders.yield_(rewriter, values)


@pattern(IfOp)
def merge_adjacent(op: IfOp, rewriter: Rewriter) -> Outcome:
    """Two branches in a row on one condition, or on it and its negation, become one."""
    first = op.previous
    if not isinstance(first, IfOp):
        return NoMatch("no branch comes just before")
    if op.condition is first.condition:
        sequels = [op.then_block, op.else_block]
    elif _negates(op.condition, first.condition) or _negates(first.condition, op.condition):
        sequels = [op.else_block, op.then_block]
    else:
        return NoMatch("the conditions are unrelated")
    pairs = list(zip((first.then_block, first.else_block), sequels, strict=True))
    for block, sequel in pairs:
        for result, value in zip(first.results, _yielded(block), strict=True):
            inside = [user for user in result.users if sequel and sequel.ancestor_of(user)]
            rewriter.replace_uses(result, value, inside)
    types = first.result_types + op.result_types
    merged = builders.if_(rewriter, first.condition, types, with_else=any(pairs[1])).op
    for region, sources in zip(merged.regions, pairs, strict=True):
        if region.blocks and sources[0] and sources[0].parent:
            # The first block moves whole, since in a long row of branches it grows and grows.
            rewriter.erase_block(region.entry)
            rewriter.inline_region(sources[0].parent, region)
        if region.blocks:
            _fill(rewriter, region.entry, sources)
    rewriter.replace(first, merged.results[: len(first.results)])
    return rewriter.replace(op, merged.results[len(first.results) :])


@pattern(IfOp)
def merge_nested(op: IfOp, rewriter: Rewriter) -> Outcome:
    """`if a { if b { ... } }` becomes `if a and b { ... }`."""
    inner = op.then_block.first
    if not isinstance(inner, IfOp) or inner.next is not op.then_block.last:
        return NoMatch("the branch holds more than another branch")
    if not (_does_nothing(op.else_block) and _does_nothing(inner.else_block)):
        return NoMatch("an else block does work")
    if_true, if_false = _yielded(op.then_block)[:], _yielded(op.else_block)[:]
    selected = [n for n, value in enumerate(if_true) if value.op is not inner]
    for n, value in enumerate(if_true):
        if value.op is inner:
            if _yielded(inner.else_block)[value.index] is not if_false[n]:
                return NoMatch("the else blocks yield different values")
            if_true[n] = _yielded(inner.then_block)[value.index]
    both = arith.andi(rewriter, op.condition, inner.condition)
    merged = builders.if_(rewriter, both, op.result_types).op
    results = list(merged.results)
    with rewriter.at(before(merged)):
        for n in selected:
            results[n] = arith.select(rewriter, op.condition, if_true[n], if_false[n])
    inner.then_block.terminator.set_operands(if_true)
    _fill(rewriter, merged.then_block, [inner.then_block])
    if merged.else_block:
        _fill(rewriter, merged.else_block, [op.else_block])
    return rewriter.replace(op, results)


@pattern(IfOp)
def propagate_condition(op: IfOp, rewriter: Rewriter) -> Outcome:
    """Inside a branch its condition is a constant."""
    condition = op.condition
    outcome: Outcome = NoMatch("the condition is not used inside")
    if len(condition.users) == 1 or condition.constant is not None:
        return outcome
    # Thousands of branches may share a condition, and each must not look at all the others.
    users = condition.users
    if len(users) > 64 and isinstance(op.next, IfOp) and op.next.condition is condition:
        return NoMatch("the next branch is to be merged first")
    inside: dict[bool, list[Op]] = {}
    for user in reversed(op.walk() if len(users) > 64 else list(users)):
        for block, truth in ((op.else_block, False), (op.then_block, True)):
            if user in users and block and block.ancestor_of(user):
                inside.setdefault(truth, []).append(user)
    for truth, group in inside.items():
        outcome = rewriter.replace_uses(condition, arith.bool_constant(rewriter, truth), group)
    return outcome


@pattern(IfOp)
def select_outer_values(op: IfOp, rewriter: Rewriter) -> Outcome:
    """A result that only chooses between values from outside is a select."""
    pairs = list(zip(_yielded(op.then_block), _yielded(op.else_block), strict=True))
    trivial = [
        n
        for n, (a, b) in enumerate(pairs)
        if a.block is not op.then_block and b.block is not op.else_block
    ]
    if not trivial:
        return NoMatch("every result is computed inside")
    for n in trivial:
        a, b = pairs[n]
        rewriter.replace_uses(
            op.results[n], a if a is b else arith.select(rewriter, op.condition, a, b)
        )
    channels(op)[0].drop(trivial)
    return rewriter.modified(op)


@pattern(IfOp)
def drop_empty_else(op: IfOp, rewriter: Rewriter) -> Outcome:
    if op.results or op.else_block is None or not _does_nothing(op.else_block):
        return NoMatch("there is no idle else block")
    rewriter.erase_block(op.else_block)
    return rewriter.modified(op)


@pattern(IfOp)
def take_constant_branch(op: IfOp, rewriter: Rewriter) -> Outcome:
    truth = op.condition.constant_int
    if truth is None:
        return NoMatch("the condition is not a constant")
    block = op.then_block if truth else op.else_block
    return rewriter.replace_with_block(op, block) if block else rewriter.erase(op)


@pattern(IfOp)
def result_is_condition(op: IfOp, rewriter: Rewriter) -> Outcome:
    """For constants `true` and `false` defined inside, which `select_outer_values` leaves."""
    outcome: Outcome = NoMatch("no result restates the condition")
    for result, a, b in zip(
        op.results, _yielded(op.then_block), _yielded(op.else_block), strict=True
    ):
        truths = a.constant_int, b.constant_int
        if result.users and result.type is op.condition.type and truths in ((1, 0), (0, 1)):
            value = op.condition
            if truths == (0, 1):
                value = arith.xori(rewriter, value, arith.bool_constant(rewriter, True))
            outcome = rewriter.replace_uses(result, value)
    return outcome


@pattern(IndexSwitchOp)
def take_constant_case(op: IndexSwitchOp, rewriter: Rewriter) -> Outcome:
    number = op.arg.constant_int
    if number is None:
        return NoMatch("the selector is not a constant")
    regions = dict(zip(op.cases.values, op.case_regions, strict=True))
    return rewriter.replace_with_block(op, regions.get(number, op.default_region).entry)


@pattern(ExecuteRegionOp)
def inline_single_block(op: ExecuteRegionOp, rewriter: Rewriter) -> Outcome:
    if op.no_inline or len(op.region.blocks) > 1 or op.region.entry.terminator.dialect != "scf":
        return NoMatch("the region must stay")
    return rewriter.replace_with_block(op, op.region.entry)


PATTERNS = patterns_in(__name__)
