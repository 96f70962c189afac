"""The convert-scf-to-cf pass."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sparse_opt.dialects import arith, cf, scf
from sparse_opt.dialects.scf.forall import ForallOp
from sparse_opt.dialects.shaped.sizes import as_value, known
from sparse_opt.ir import (
    Attribute,
    Block,
    DialectAttribute,
    Op,
    Region,
    Value,
    before,
    end_of,
    i32,
    i64,
    note,
    start_of,
)
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import REWRITTEN, Outcome, PatternSet, Rewriter, pattern


@dataclass(frozen=True)
class ConvertScfToCf(Pass, title="SCFToControlFlowPass"):
    """Turn structured loops and conditionals into blocks and branches. All loops become serial."""

    allow_pattern_rollback: bool = option(True, "Without effect: no rewrite is ever undone.")

    def run(self, op: Op) -> None:
        _lower_all(op.walk(post_order=True))


def _lower_all(post_order: Sequence[Op]) -> None:
    # Outer ops come first, and later ones: then no op is moved by more than one split.
    for op in reversed(post_order):
        for lower in _PATTERNS[type(op)]:
            _check_room_for_blocks(op)
            b = Rewriter.before(op)
            if isinstance(op, scf.IfOp):
                b.fold(op)
            lower(op, b)


def _check_room_for_blocks(op: Op) -> None:
    parent = op.parent_op
    if parent is not None and any(field.blocks != "any" for field in parent.declared.regions):
        raise op.error(
            f"cannot become branches inside '{parent.name}', which holds a single block",
            note(parent.loc, "lower this op first"),
        )


def _loop_hints(loop: Op) -> dict[str, Attribute]:
    """Attributes of the llvm dialect, which LLVM looks for on the branch back."""
    return {
        key: value
        for key, value in loop.discardable_attributes.items()
        if isinstance(value, DialectAttribute) and value.name.startswith("llvm.")
    }


def _inline(b: Rewriter, region: Region, following: Block) -> Block:
    """Moves the blocks of `region` before another, and gives the first."""
    entry = region.entry
    assert following.parent is not None
    b.inline_region(region, following.parent, following)
    return entry


def _unterminate(b: Rewriter, block: Block) -> list[Value]:
    """Erases the terminator, moves the builder to where it was, and gives its operands."""
    passed = list(block.terminator.operands)
    b.erase(block.terminator)
    b.point = end_of(block)
    return passed


def _inline_arm(b: Rewriter, region: Region, join: Block) -> Block:
    """Like `_inline`, and each scf.yield goes on to `join`."""
    for block in region.blocks:
        if isinstance(block.last, scf.YieldOp):
            cf.br(b, join, _unterminate(b, block))
    return _inline(b, region, join)


def _split_with_results(b: Rewriter, op: Op) -> tuple[Block, Block]:
    """The block up to `op`, and the rest, whose arguments are to replace its results."""
    head, rest = op.block, b.split_block(before(op))
    for type in op.result_types:
        rest.add_argument(type, op.loc)
    return head, rest


def _branch(
    b: Rewriter, test: Value, then: Block, otherwise: Block, passed: Sequence[Value] = ()
) -> Op:
    return b.create(cf.CondBranchOp, test, passed, successors=[then, otherwise])


@pattern(scf.ForOp)
def _for(op: scf.ForOp, b: Rewriter) -> Outcome:
    head, rest = op.block, b.split_block(before(op))
    header = _inline(b, op.region, rest)
    body = header.split_before(header.first)
    counter, *carried = header.arguments
    following = _unterminate(b, body)
    stepped = arith.addi(b, counter, op.step)
    cf.br(b, header, [stepped, *following]).attributes.update(_loop_hints(op))
    b.point = end_of(head)
    cf.br(b, header, [op.lower_bound, *op.init_args])
    b.point = end_of(header)
    goes_on = arith.cmpi(b, "ult" if op.unsigned_cmp else "slt", counter, op.upper_bound)
    _branch(b, goes_on, body, rest)
    return b.replace(op, carried)


@pattern(scf.WhileOp)
def _while(op: scf.WhileOp, b: Rewriter) -> Outcome:
    body = op.after.entry
    only_forwards = body.first is body.last and body.terminator.operands == body.arguments
    head, rest = op.block, b.split_block(before(op))
    header = _inline(b, op.before, rest)
    b.point, b.loc = end_of(head), op.loc
    cf.br(b, header, op.inits)
    b.loc = header.terminator.loc
    goes_on, *passed = _unterminate(b, header)
    back = _branch(b, goes_on, header if only_forwards else body, rest, passed)
    if not only_forwards:
        _inline(b, op.after, rest)
        b.loc = body.terminator.loc
        back = cf.br(b, header, _unterminate(b, body))
    back.attributes.update(_loop_hints(op))
    return b.replace(op, passed)


@pattern(scf.IfOp)
def _if(op: scf.IfOp, b: Rewriter) -> Outcome:
    head, join = _split_with_results(b, op)
    if op.results:
        rest = join.split_before(op)
        b.point = end_of(join)
        cf.br(b, rest)
    then, otherwise = (_inline_arm(b, arm, join) if arm.blocks else join for arm in op.regions)
    b.point = end_of(head)
    _branch(b, op.condition, then, otherwise)
    return b.replace(op, join.arguments)


@pattern(scf.ExecuteRegionOp)
def _execute_region(op: scf.ExecuteRegionOp, b: Rewriter) -> Outcome:
    head, rest = _split_with_results(b, op)
    entry = _inline_arm(b, op.region, rest)
    b.point = end_of(head)
    cf.br(b, entry)
    return b.replace(op, rest.arguments)


@pattern(scf.IndexSwitchOp)
def _index_switch(op: scf.IndexSwitchOp, b: Rewriter) -> Outcome:
    head, rest = _split_with_results(b, op)
    numbers = op.cases.values
    arms = zip(numbers, op.case_regions, strict=True)
    cases = [(number, _inline_arm(b, region, rest), ()) for number, region in arms]
    default = _inline_arm(b, op.default_region, rest)
    b.point = end_of(head)
    type = i32 if all(-(2**31) <= number < 2**31 for number in numbers) else i64
    b.insert(cf.SwitchOp.of(arith.index_cast(b, op.arg, type), (default, ()), cases)).loc = op.loc
    return b.replace(op, rest.arguments)


@pattern(scf.ParallelOp)
def _parallel(op: scf.ParallelOp, b: Rewriter) -> Outcome:
    loops: list[scf.ForOp] = []
    totals: Sequence[Value] = op.init_vals
    for bounds in zip(op.lower_bound, op.upper_bound, op.step, strict=True):
        loop = scf.for_(b, *bounds, carry=totals).op
        if loops:
            scf.yield_(b, loop.results)
        loops.append(loop)
        totals, b.point = loop.region_iter_args, start_of(loop.body)
    reduce = op.reduce_op
    b.inline_block(op.body, b.point, [loop.induction_var for loop in loops])
    combined = []
    for region, total, term in zip(reduce.regions, totals, list(reduce.operands), strict=True):
        last = region.entry.terminator
        b.inline_block(region.entry, before(reduce), [total, term])
        combined += last.operands
        b.erase(last)
    b.erase(reduce)
    scf.yield_(b, combined)
    outcome = b.replace(op, loops[0].results)
    _lower_all(loops[::-1])
    return outcome


@pattern(ForallOp)
def _forall(op: ForallOp, b: Rewriter) -> Outcome:
    if op.results:
        raise op.error("still works on tensors; run --one-shot-bufferize first")
    if op.rank:
        _lower_all([forall_to_parallel(op, b)])
        return REWRITTEN
    b.erase(op.in_parallel)
    b.inline_block(op.body, before(op))
    return b.erase(op)


def forall_to_parallel(op: ForallOp, b: Rewriter) -> scf.ParallelOp:
    """For a loop that shares no tensor, and has at least one index."""
    if any(step is not None and step <= 0 for step in map(known, op.step)):
        raise op.error("needs its steps to be positive")
    b.erase(op.in_parallel)
    bounds = [[as_value(b, n) for n in side] for side in (op.lower_bound, op.upper_bound, op.step)]
    with scf.parallel(b, *bounds) as loop:
        b.inline_block(op.body, b.point, loop.op.induction_vars)
    b.erase(op)
    return loop.op


_PATTERNS = PatternSet([_for, _while, _if, _execute_region, _index_switch, _parallel, _forall])
