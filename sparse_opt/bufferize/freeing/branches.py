"""Prepares blocks that branch, so that each sees only the buffers that it makes or is passed."""

from __future__ import annotations

from sparse_opt.bufferize.flow import RUN_ONCE
from sparse_opt.bufferize.freeing.callees import is_memory
from sparse_opt.dialects import cf, func
from sparse_opt.ir import Block, Builder, Op, Region, Value, end_of


def localize_buffers(function: func.FuncOp) -> bool:
    """Gives False, and changes nothing, if the function branches in ways that are not known."""
    regions = {r: op for op in function.walk() for r in op.regions if len(r.blocks) > 1}
    for region, holder in regions.items():
        if holder is not function and holder.name not in RUN_ONCE:
            return False
        if any(b.successors and b.terminator.dialect != "cf" for b in region.blocks):
            return False
    for region in regions:
        _pass_live_buffers(region, set(function.arguments))
        for block in list(region.blocks):
            if len(block.successors) > 1:
                _pass_alike(region, block.terminator)
    return True


def _pass_live_buffers(region: Region, unowned: set[Value]) -> None:
    defined = [(block, value) for block in region.blocks for value in block.definitions()]
    for home, value in defined:
        if not is_memory(value) or value in unowned:
            continue
        users = {user: _block_in(region, user) for user in value.users}
        names = {home: value}
        pending = list(users.values())
        while pending:
            block = pending.pop()
            if block not in names:
                names[block] = block.add_argument(value.type)
                pending += block.predecessors
        for user, block in users.items():
            if block is not home:
                value.replace_uses(names[block], [user])
        for block, name in names.items():
            for edge, successor in enumerate(block.successors):
                if successor in names and successor is not home:
                    passed = block.terminator.successor_operands(edge) or ()
                    block.terminator.set_successor_operands(edge, [*passed, name])


def _block_in(region: Region, op: Op) -> Block:
    return next(outer.block for outer in (op, *op.ancestors()) if outer.block.parent is region)


def _pass_alike(region: Region, branch: Op) -> None:
    """Gives each edge a block that gets the buffers of all edges, to free those not its own."""
    edges = [list(branch.successor_operands(n) or ()) for n in range(len(branch.successors))]
    buffers = list(dict.fromkeys(value for edge in edges for value in edge if is_memory(value)))
    if not buffers:
        return
    landings = [region.insert(Block([v.type for v in buffers], branch.loc)) for _ in edges]
    for landing, target, passed in zip(landings, branch.successors, edges, strict=True):
        names = dict(zip(buffers, landing.arguments, strict=True))
        cf.br(Builder(end_of(landing), branch.loc), target, [names.get(v, v) for v in passed])
    branch.set_successors(landings)
    for edge in range(len(edges)):
        branch.set_successor_operands(edge, buffers)
