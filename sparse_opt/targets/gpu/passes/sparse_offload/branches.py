"""Puts each loop of cf branches into an scf.execute_region, so that it is placed as scf.for is."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, cf, memref, scf, ub
from sparse_opt.ir import Block, Builder, Op, Region, Type, Value, before, end_of, i32
from sparse_opt.ir.dominance import is_available, reverse_post_order
from sparse_opt.targets.gpu.passes.sparse_offload.runs import can_store


def enclose_loops(region: Region, header: Block | None = None) -> None:
    """But for the one that goes back to `header`."""
    for block in reverse_post_order(region):
        if block.parent is region and block is not header and (cycle := _cycle(block, header)):
            enclose_loops(_enclose(block, cycle).regions[0], block)


def _cycle(start: Block, header: Block | None) -> list[Block]:
    """`start`, and the blocks on the ways from it back to it. Nothing if there is no way."""
    ahead = dict.fromkeys(block for block in start.successors if block is not header)
    for block in (pending := [*ahead]):
        new = [each for each in block.successors if each not in ahead and each is not header]
        ahead |= dict.fromkeys(new)
        pending += new
    found = [start] * (start in ahead)
    for block in found:
        found += dict.fromkeys(p for p in block.predecessors if p in ahead and p not in found)
    return found[:1] + [block for block in ahead if block in found[1:]]


def _enclose(header: Block, cycle: Sequence[Block]) -> Op:
    """It gives the number of the edge that leaves it, and all values that are used beyond."""
    region, loc = header.parent, header.terminator.loc
    assert region is not None
    if any(entered not in cycle for block in cycle[1:] for entered in block.predecessors):
        raise header.terminator.error("is in a loop with two ways in, which cannot move to a GPU")
    inside = {op for block in cycle for op in block.walk()}
    _take_addresses_again(cycle, inside)
    exits = [
        (block.terminator, edge, target, [*(block.terminator.successor_operands(edge) or ())])
        for block in cycle
        for edge, target in enumerate(block.successors)
        if target not in cycle
    ]
    passed = {value for *_, operands in exits for value in operands}
    defined = (value for block in cycle for value in block.definitions())
    given = [v for v in defined if v in passed or not inside.issuperset(v.users)]
    known = [[is_available(value, branch) for value in given] for branch, *_ in exits]

    front = region.insert(Block(header.argument_types, loc), region.blocks.index(header))
    for branch in [op for op in header.users if op not in inside]:
        branch.set_successors([front if block is header else block for block in branch.successors])
    body = Region(Block(), *map(region.remove, cycle))
    b = Builder(end_of(body.entry), loc)
    cf.br(b, header, front.arguments)
    b.point = end_of(front)
    types = [i32, *(value.type for value in given)]
    loop = b.create(scf.ExecuteRegionOp, results=types, regions=[body])
    results = dict(zip(given, loop.results[1:], strict=True))
    for value, result in results.items():
        value.replace_uses(result, [user for user in value.users if user not in inside])
    ways = [(target, [results.get(v, v) for v in operands]) for *_, target, operands in exits]
    if len(ways) > 1:
        b.insert(
            cf.SwitchOp.of(loop.results[0], ways[-1], [(n, *w) for n, w in enumerate(ways[:-1])])
        )
    elif ways:
        cf.br(b, *ways[0])
    else:
        b.create(ub.UnreachableOp)

    for number, (branch, edge, _, _) in enumerate(exits):
        b.point = end_of(body.insert(Block()))
        values = [
            v if is_known else _filler(b, v.type)
            for v, is_known in zip(given, known[number], strict=True)
        ]
        scf.yield_(b, [arith.int_constant(b, number, i32), *values])
        branch.set_successors([*branch.successors[:edge], b.block, *branch.successors[edge + 1 :]])
        branch.set_successor_operands(edge, [])
    return loop


def _take_addresses_again(cycle: Sequence[Block], inside: set[Op]) -> None:
    """Where they are compared after the loop, since it can hand on a buffer but no address."""
    for op in (op for block in cycle for op in block):
        if isinstance(op, memref.ExtractAlignedPointerAsIndexOp):
            for user in [user for user in op.result.users if user not in inside]:
                op.result.replace_uses(Builder(before(user)).clone(op).result, [user])


def _filler(b: Builder, type: Type) -> Value:
    return arith.zero(b, type) if can_store(type) else ub.poison(b, type)
