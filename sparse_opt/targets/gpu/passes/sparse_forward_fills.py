"""The sparse-forward-fills pass.

    out = alloc; out[:, :] = 0
    parallel i: parallel j: out[i, j] = f(out[i, j])

takes two launches, and moves `out` three times. It becomes

    out = alloc
    parallel i: parallel j: out[i, j] = f(0)
"""

from __future__ import annotations

from sparse_opt.dialects import memref
from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.targets._loops.fills import Fill, Range, first_fills, ranges_of, users_of


class SparseForwardFills(Pass):
    """Drop the fill of a new buffer, if the next loops overwrite each element once."""

    def run(self, op: Op) -> None:
        for fill, user in first_fills(op):
            _try_to_forward(fill, user)


def _try_to_forward(fill: Fill, nest: Op) -> None:
    accesses = [user for user in users_of(fill.buffer) if nest.contains(user)]
    loads = [op for op in accesses if isinstance(op, memref.LoadOp)]
    match [op for op in accesses if op not in loads]:
        case [memref.StoreOp() as store] if _covers(store, nest, fill):
            place = [*store.operands[1:]]
            is_own = ([*load.operands] == place and load.block is store.block for load in loads)
            if all(is_own) and all(load.is_before(store) for load in loads):
                for load in loads:
                    load.result.replace_uses(fill.value)
                    load.erase()
                fill.nest.erase()


def _covers(store: memref.StoreOp, nest: Op, fill: Fill) -> bool:
    """Whether the loops around a store take it to each element of the fill exactly once."""
    ranges, op = list[Range](), store.parent_op
    while op and (found := ranges_of(op)):
        ranges += found
        if op is nest:
            wanted = [*map(Range, store.indices, fill.sizes)]
            return (
                store.memref is fill.buffer
                and len(wanted) == len(ranges)
                and {*wanted} == {*ranges}
            )
        op = op.parent_op
    return False
