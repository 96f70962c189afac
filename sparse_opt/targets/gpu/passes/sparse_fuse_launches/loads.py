"""Loops that have been joined repeat each other's loads, and load what they have just stored."""

from __future__ import annotations

from sparse_opt.dialects import memref
from sparse_opt.ir import Op, Value
from sparse_opt.passes.registry import named_pass
from sparse_opt.targets.gpu.passes.sparse_fuse_launches.hazards import Hazards, base_of


def drop_repeated_loads(loop: Op, hazards: Hazards) -> None:
    """A temporary that is only handed on is then never read."""
    for op in loop.walk():
        if isinstance(op, memref.LoadOp | memref.StoreOp):
            op.memref = base_of(op.memref)
    named_pass("cse").run(loop)
    known: dict[tuple[Value, ...], Value] = {}
    """What an element holds, by its buffer and subscripts."""
    for op in loop.regions[0].entry:
        touches = hazards.touches(op)
        known = {at: value for at, value in known.items() if not hazards.may_change(touches, at[0])}
        for load in op.find_all(memref.LoadOp):
            if (element := tuple(load.operands)) in known:
                load.result.replace_uses(known[element])
                load.erase()
            elif load is op:
                known[element] = load.result
        if isinstance(op, memref.StoreOp):
            known[tuple(op.operands[1:])] = op.value
    named_pass("cse").run(loop)
