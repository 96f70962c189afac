"""Lowers scf to branches. Parallel loops run serially."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from sparse_opt.dialects import scf
from sparse_opt.dialects.llvm import ops
from sparse_opt.ir import Block, Op, Region
from sparse_opt.lowering.code import Loop
from sparse_opt.lowering.function import Lowered, Lowering, lowers

if TYPE_CHECKING:
    from sparse_opt.dialects.scf.forall import ForallOp


@lowers(scf.ForOp)
def _for(c: Lowering, op: scf.ForOp) -> list[Lowered]:
    bounds = c[op.lower_bound], c[op.upper_bound], c[op.step]
    with c.loop(*bounds, c.flat(op.init_args), unsigned=op.unsigned_cmp) as loop:
        loop.following = c.flat(c.lower_body(op.body, [loop.index, *loop.carried]))
    return c.unflatten(op.results, loop.carried)


@lowers(scf.WhileOp)
def _while(c: Lowering, op: scf.WhileOp) -> list[Lowered]:
    header, body, after = c.block_for(op.inits), c.new_block(), c.new_block()
    c.jump(header, c.flat(op.inits))
    condition, *passed = c.lower_body(op.before.entry, c.enter(header))
    flat = c.flat(passed)
    c.branch(c[condition], body, after)
    c.enter(body)
    c.jump(header, c.flat(c.lower_body(op.after.entry, flat)))
    c.enter(after)
    return c.unflatten(op.results, flat)


def _join(c: Lowering, op: Op, arms: Sequence[tuple[Block, Region]], after: Block) -> list[Lowered]:
    """Lowers each region into its block, from where it goes on to `after`."""
    for block, region in arms:
        c.enter(block)
        c.jump(after, c.flat(c.lower_body(region.entry)))
    return c.unflatten(op.results, c.enter(after))


@lowers(scf.IfOp)
def _if(c: Lowering, op: scf.IfOp) -> list[Lowered]:
    arms = [(c.new_block(), region) for region in op.regions if region.blocks]
    after = c.block_for(op.results)
    c.branch(c[op.condition], arms[0][0], arms[1][0] if arms[1:] else after)
    return _join(c, op, arms, after)


@lowers(scf.IndexSwitchOp)
def _index_switch(c: Lowering, op: scf.IndexSwitchOp) -> list[Lowered]:
    arms = [(c.new_block(), region) for region in op.regions]
    cases = [(case, block, ()) for case, (block, _) in zip(op.cases.values, arms[1:], strict=True)]
    c.insert(ops.SwitchOp.of(c[op.arg], (arms[0][0], ()), cases)).loc = op.loc
    return _join(c, op, arms, c.block_for(op.results))


@lowers(scf.ParallelOp)
def _parallel(c: Lowering, op: scf.ParallelOp) -> list[Lowered]:
    loops: list[Loop] = []
    with ExitStack() as nest:
        carried = c.flat(op.init_vals)
        for lower, upper, step in zip(op.lower_bound, op.upper_bound, op.step, strict=True):
            loop = nest.enter_context(c.loop(c[lower], c[upper], c[step], carried))
            if loops:
                loops[-1].following = loop.carried
            loops.append(loop)
            carried = loop.carried
        terms = c.lower_body(op.body, [loop.index for loop in loops])
        # Until the loops end, the results stand for the totals so far.
        c.bind(op.results, c.unflatten(op.results, carried))
        totals = [
            c.lower_body(region.entry, c.flat([total, term]))[0]
            for region, total, term in zip(op.reduce_op.regions, op.results, terms, strict=True)
        ]
        loops[-1].following = c.flat(totals)
    return c.unflatten(op.results, loops[0].carried)


@lowers("scf.forall")
def _forall(c: Lowering, op: ForallOp) -> None:
    for result in op.results:
        c.llvm_type(result.type)  # Refuses tensors, with advice.
    with ExitStack() as nest:
        lower, upper, step = map(c.mixed, (op.lower_bound, op.upper_bound, op.step))
        loops = [nest.enter_context(c.loop(*each)) for each in zip(lower, upper, step, strict=True)]
        c.lower_body(op.body, [loop.index for loop in loops])


@lowers(scf.ExecuteRegionOp)
def _execute_region(c: Lowering, op: scf.ExecuteRegionOp) -> list[Lowered]:
    after = c.exits[op.region] = c.block_for(op.results)
    c.lower_region(op.region)
    return c.unflatten(op.results, c.enter(after))


@lowers(scf.YieldOp)
def _yield(c: Lowering, op: scf.YieldOp) -> None:
    assert op.block.parent is not None
    c.jump(c.exits[op.block.parent], c.flat(op.operands))
