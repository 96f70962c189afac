"""Canonicalization of cf ops."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith
from sparse_opt.dialects.cf import builders
from sparse_opt.dialects.cf.ops import AssertOp, BranchOp, CondBranchOp, SwitchOp
from sparse_opt.ir import Block, IntegerAttr, Op, Value
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in

Edge = tuple[Block, Sequence[Value]]


def _edge(op: Op, position: int) -> Edge:
    return op.successors[position], op.successor_operands(position) or []


def _jump(op: Op, rewriter: Rewriter, edge: Edge) -> Outcome:
    builders.br(rewriter, *edge)
    return rewriter.erase(op)


def _only_jump(block: Block) -> BranchOp | None:
    return block.first if isinstance(block.first, BranchOp) else None


def _shortcut(block: Block, operands: Sequence[Value]) -> Edge | None:
    """Where an edge leads if its block only passes control on."""
    jump = _only_jump(block)
    if jump is None or any(user is not jump for a in block.arguments for user in a.users):
        return None
    seen = {block}
    onward: BranchOp | None = jump
    while onward is not None:
        if onward.dest in seen:
            return None
        seen.add(onward.dest)
        onward = _only_jump(onward.dest)
    given: dict[Value, Value] = dict(zip(block.arguments, operands, strict=True))
    return jump.dest, [given.get(value, value) for value in jump.operands]


@pattern(AssertOp)
def drop_true_assertion(op: AssertOp, rewriter: Rewriter) -> Outcome:
    return rewriter.erase(op) if op.arg.constant_int == 1 else NoMatch("it may fail")


@pattern(BranchOp)
def merge_only_successor(op: BranchOp, rewriter: Rewriter) -> Outcome:
    source, (target, operands) = op.block, _edge(op, 0)
    if target is source or len(target.predecessors) > 1 or any(v.block is target for v in operands):
        return NoMatch("the block is also reached from elsewhere")
    outcome = rewriter.erase(op)
    rewriter.merge_blocks(target, source, operands)
    return outcome


@pattern(CondBranchOp)
def take_constant_branch(op: CondBranchOp, rewriter: Rewriter) -> Outcome:
    truth = op.condition.constant_int
    if truth is None:
        return NoMatch("the condition is not a constant")
    return _jump(op, rewriter, _edge(op, 1 - truth))


@pattern(BranchOp, CondBranchOp, SwitchOp)
def skip_forwarding_blocks(op: Op, rewriter: Rewriter) -> Outcome:
    outcome: Outcome = NoMatch("each successor does work")
    for position in range(len(op.successors)):
        if edge := _shortcut(*_edge(op, position)):
            op.set_successors([*op.successors[:position], edge[0], *op.successors[position + 1 :]])
            op.set_successor_operands(position, edge[1])
            outcome = rewriter.modified(op)
    return outcome


@pattern(CondBranchOp)
def merge_equal_successors(op: CondBranchOp, rewriter: Rewriter) -> Outcome:
    target, if_true, if_false = op.true_dest, op.true_dest_operands, op.false_dest_operands
    if target is not op.false_dest or (if_true != if_false and len(target.users) > 1):
        return NoMatch("the edges differ")
    pairs = zip(if_true, if_false, strict=True)
    chosen = [a if a is b else arith.select(rewriter, op.condition, a, b) for a, b in pairs]
    return _jump(op, rewriter, (target, chosen))


@pattern(CondBranchOp)
def propagate_condition(op: CondBranchOp, rewriter: Rewriter) -> Outcome:
    """In a block that only one edge reaches, the condition is known."""
    outcome: Outcome = NoMatch("no successor uses the condition")
    for block, truth in ((op.true_dest, True), (op.false_dest, False)):
        users = [user for user in op.condition.users if user.parent is block and user is not op]
        if users and len(block.predecessors) == 1:
            outcome = rewriter.replace_uses(
                op.condition, arith.bool_constant(rewriter, truth), users
            )
    return outcome


@pattern(SwitchOp)
def simplify_switch(op: SwitchOp, rewriter: Rewriter) -> Outcome:
    default = _edge(op, 0)
    cases = [(case.value, *_edge(op, n)) for n, case in enumerate(op.cases, 1)]
    flag = op.flag.constant
    if isinstance(flag, IntegerAttr):
        return _jump(op, rewriter, next((c[1:] for c in cases if c[0] == flag.value), default))
    distinct = [case for case in cases if case[1:] != default]
    if not distinct:
        return _jump(op, rewriter, default)
    if len(distinct) == len(cases):
        return NoMatch("each case matters")
    rewriter.insert(SwitchOp.of(op.flag, default, distinct)).loc = op.loc
    return rewriter.erase(op)


@pattern(CondBranchOp)
def avoid_unreachable(op: CondBranchOp, rewriter: Rewriter) -> Outcome:
    for position, block in enumerate(op.successors):
        if block.first is not None and block.first.name == "ub.unreachable":
            return _jump(op, rewriter, _edge(op, 1 - position))
    return NoMatch("both successors may be reached")


@pattern(SwitchOp)
def switch_after_switch(op: SwitchOp, rewriter: Rewriter) -> Outcome:
    """The only edge into the block tells what the flag is, or what it is not."""
    edges = op.block.predecessors
    earlier = edges[0].last if len(edges) == 1 else None
    if not isinstance(earlier, SwitchOp) or earlier is op or earlier.flag is not op.flag:
        return NoMatch("the block is not reached by one edge of a switch on the same flag")
    taken, tested = earlier.successors.index(op.block), [case.value for case in earlier.cases]
    cases = [(case.value, *_edge(op, n)) for n, case in enumerate(op.cases, 1)]
    if taken:
        matches = (case[1:] for case in cases if case[0] == tested[taken - 1])
        return _jump(op, rewriter, next(matches, _edge(op, 0)))
    possible = [case for case in cases if case[0] not in tested]
    if len(possible) == len(cases):
        return NoMatch("each case may still be taken")
    rewriter.insert(SwitchOp.of(op.flag, _edge(op, 0), possible)).loc = op.loc
    return rewriter.erase(op)


PATTERNS = patterns_in(__name__)
