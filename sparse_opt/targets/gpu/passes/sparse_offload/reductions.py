"""Splits an outermost loop that reduces: a launch for partial results, and a block to join them.

The parts depend on the number of iterations alone, so each run rounds alike.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sparse_opt.algebra.schedule import BLOCK
from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import DYNAMIC, Builder, MemRefType, Op, Value
from sparse_opt.rewrite import Rewriter
from sparse_opt.storage.grid import group_of, neutral_element, on_grid
from sparse_opt.targets.gpu.origins import inputs_of
from sparse_opt.targets.gpu.passes.sparse_offload import loops
from sparse_opt.targets.gpu.passes.sparse_offload.groups import can_share, known_combiner

_MOST_BLOCKS = 1024
"""About as many as a large card runs at once."""
_MOST_GROUPS = 8192


def is_worth_splitting(loop: scf.ParallelOp) -> bool:
    """Or else one block does it all. The second step has the combiners, but not the body."""
    count = loops.static_count(loop)
    if count is not None and count <= BLOCK and group_of(loop) == 1:
        return False
    ops = [op for combiner in loops.combiners_of(loop) for op in combiner.entry]
    return all(value.block is not loop.body for op in ops for value in inputs_of(op))


def split_reduction(loop: scf.ParallelOp) -> Op:
    """Gives the loop of the second step."""
    b, size = Rewriter.before(loop), group_of(loop)
    iterations = loops.Iterations(b, loop)
    by_blocks = size == 1 and can_share(loop)
    each, most = (BLOCK, _MOST_BLOCKS) if by_blocks else (1, _MOST_GROUPS)
    count = loops.shares(b, iterations.total, each, most)
    buffers = [memref.alloc(b, MemRefType((DYNAMIC,), type), [count]) for type in loop.result_types]
    # Whole lines of the cache for each block.
    rounds = loops.shares(b, iterations.total, BLOCK * _MOST_BLOCKS, 2**48)
    with on_grid(b, count, group=BLOCK if by_blocks else size) as first:
        if by_blocks:
            values = _part_of_block(b, loop, iterations, first.index, rounds)
        else:
            values = _part_of_group(b, loop, iterations, first.index, count)
        for value, buffer in zip(values, buffers, strict=True):
            memref.store(b, value, buffer, [first.index])
    with on_grid(b, count, initial=loop.init_vals) as second:
        _reduce(b, loop, [memref.load(b, buffer, [second.index]) for buffer in buffers])
    for buffer in buffers:
        memref.dealloc(b, buffer)
    b.replace(loop, second.op)
    return second.op


def _reduce(b: Builder, loop: scf.ParallelOp, values: Sequence[Value]) -> None:
    combiners = [partial(loops.combine, b, region) for region in loops.combiners_of(loop)]
    scf.reduce(b, values, combiners)


def _part_of_block(
    b: Builder, loop: scf.ParallelOp, iterations: loops.Iterations, block: Value, rounds: Value
) -> Sequence[Value]:
    """A range of the iterations, which may be empty."""
    length = loops.times(b, rounds, arith.index_constant(b, BLOCK))
    start = arith.muli(b, block, length)
    end = arith.minui(b, arith.addi(b, start, length), iterations.total)
    combiners = filter(None, map(known_combiner, loops.combiners_of(loop)))
    neutral = [neutral_element(b, op.name, op.result.type) for op in combiners]
    with scf.parallel(b, start, end, initial=neutral, attributes=loops.tag_of(loop)) as lanes:
        _reduce(b, loop, loops.take_body(b, loop, iterations.point(b, lanes.index)))
    return lanes.results


def _part_of_group(
    b: Builder, loop: scf.ParallelOp, iterations: loops.Iterations, group: Value, groups: Value
) -> Sequence[Value]:
    """At least one iteration, so that no neutral element has to be known."""
    with scf.for_(b, group, iterations.total, groups, carry=loop.init_vals) as turns:
        values = loops.take_body(b, loop, iterations.point(b, turns.index))
        is_first = scf.if_(b, arith.cmpi(b, "eq", turns.index, group), loop.result_types)
        with is_first.then():
            is_first.yield_(*values)
        with is_first.otherwise():
            is_first.yield_(*loops.combine_all(b, loop, turns.carried, values))
        turns.yield_(*is_first.results)
    return turns.results
