"""The sparse-hold-elements pass.

    for p in list: y[i[p]] = (for q in p..p + 1: y[i[p]] + f(q))

waits for each store before it can load the same element again. It becomes

    for p in list:
      if i[p] != at: y[at] = held; at = i[p]; held = y[at]
      held += f(p)
    y[at] = held

The loop over the one entry of a singleton level goes in any case.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, Op, Value, before
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Rewriter
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.storage.arrays import plus
from sparse_opt.targets._loops import aliasing, kernels

_AHEAD = 512


class SparseHoldElements(Pass):
    """Keep an element of the result in a register while the entries of a list add to it."""

    def run(self, op: Op) -> None:
        lists: dict[Op | None, None] = {}
        for loop in filter(_runs_once, op.find_all(scf.ForOp)):
            if loop.results and loop.lower_bound.block is loop.block:
                lists[loop.parent_op] = None
            b, last = Rewriter.before(loop), loop.body.terminator
            b.inline_block(loop.body, b.point, [loop.lower_bound, *loop.init_args])
            b.replace(loop, [*last.operands])
            b.erase(last)
        for loop in kernels.innermost_loops(op):
            if loop in lists and (update := _only_update(loop)):
                _hold(loop, *update)


def _runs_once(loop: scf.ForOp) -> bool:
    """Canonicalization cannot know that `p + 1` does not wrap around."""
    end = loop.upper_bound.defined_by(arith.AddIOp)
    is_next = end is not None and end.lhs is loop.lower_bound and end.rhs.constant_int == 1
    return is_next and is_kernel_loop(loop)


def _only_update(loop: scf.ForOp) -> tuple[Op, memref.StoreOp] | None:
    """The load and the store of an element, if nothing else in the loop can touch its buffer."""
    accesses = kernels.accesses(loop)
    if loop.results or accesses is None or len(accesses.stores) != 1:
        return None
    (store,) = accesses.stores
    loads = [op for op in accesses.loads if not aliasing.are_disjoint(op.operands[0], store.memref)]
    if len(loads) != 1 or loads[0].operands != store.operands[1:] or not store.indices:
        return None
    return None if loop.defines(store.memref) or store.is_before(loads[0]) else (loads[0], store)


def _hold(loop: scf.ForOp, load: Op, store: memref.StoreOp) -> None:
    """The new loop has no tag, so that its chain of additions stays free of products."""
    b, buffer = Builder(before(loop), loop.loc), store.memref
    nowhere, nothing = arith.index_constant(b, -1), arith.zero(b, store.value.type)

    def put_back(held: Value, at: Sequence[Value]) -> None:
        with scf.if_(b, arith.cmpi(b, "ne", at[0], nowhere)):
            memref.store(b, held, buffer, at)

    carry = [nothing, *[nowhere] * len(store.indices)]
    with scf.for_(b, loop.lower_bound, loop.upper_bound, carry=carry) as new:
        held, *at = new.carried
        copies: dict[Value, Value] = {loop.induction_var: new.index}
        for op in kernels.body_ops(loop):
            if kernels.streams(loop, op):
                memref.prefetch(b, op.operands[0], [plus(b, new.index, _AHEAD)])
            if op is load:
                wanted = [copies.get(subscript, subscript) for subscript in store.indices]
                changes = map(partial(arith.cmpi, b, "ne"), wanted, at)
                moves = scf.if_(b, reduce(partial(arith.ori, b), changes), [held.type])
                with moves.then():
                    put_back(held, at)
                    moves.yield_(memref.load(b, buffer, wanted))
                with moves.otherwise():
                    moves.yield_(held)
                copies[load.result] = moves.results[0]
            elif op is not store:
                b.clone(op, copies)
        new.yield_(*(copies.get(value, value) for value in (store.value, *store.indices)))
    put_back(new.results[0], new.results[1:])
    loop.erase()
