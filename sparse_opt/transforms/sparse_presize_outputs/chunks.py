"""Fills chunks of rows in parallel, each with a workspace of its own.

The loops run twice. The first run computes no values and counts the entries of each chunk, which
gives the exact size of the arrays and the place in them where each chunk starts.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from sparse_opt.dialects import arith, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.ir import Builder, Op, Value, before, index
from sparse_opt.ir.effects import READ, is_effect_free, is_trivially_dead
from sparse_opt.storage import arrays, chains
from sparse_opt.storage.arrays import plus
from sparse_opt.storage.chains import Chain, Link
from sparse_opt.transforms.sparse_presize_outputs import bounds
from sparse_opt.transforms.sparse_presize_outputs.appending import Appender, dense_rank
from sparse_opt.transforms.sparse_presize_outputs.filling import Filler
from sparse_opt.transforms.sparse_presize_outputs.workspace import Tally, Workspace

_MOST_CHUNKS = 64
_LEAST_ENTRIES = 2048
"""The operands store this many entries for each chunk, besides those that pay for a workspace."""

_Space = TypeVar("_Space", bound=Tally | Workspace)


def can_split(chain: Chain) -> bool:
    """Whether the chain is one loop over independent rows, each compressed from a workspace."""
    levels, (first, *others) = chain.levels, chain.path.links
    loop = first.op
    if others or not isinstance(loop, scf.ForOp) or len(loop.results) > 1:
        return False
    if loop.step.constant_int != 1 or dense_rank(levels) != levels.lvl_rank - 1:
        return False
    links = [link.op for link in chain.path.walk()]
    compressions = [op for op in links if isinstance(op, st.CompressOp)]
    private = [array for expand in chain.expansions for array in expand.results]
    return (
        bool(compressions)
        and not any(isinstance(op, tensor.InsertOp) for op in links)
        and all([*op.lvl_coords[:1]] == [loop.induction_var] for op in compressions)
        and all(loop.contains(expand) for expand in chain.expansions)
        and all(op in links or _writes_only(op, private) for op in loop.walk())
    )


def _writes_only(op: Op, private: Sequence[Value]) -> bool:
    effects = op.effects()
    if effects is None:
        return isinstance(op, st.ExpandOp) and op.values in private
    return all(kind is READ or value in private for kind, value in effects)


def fill(b: Builder, chain: Chain) -> None:
    """With `b` before the chain's loop."""
    split, load = _Split(b, chain), chain.path.end
    starts = arrays.new_array(b, index, split.count)
    with split.run(_space_for_counting) as (chunk, rows, tallies):
        memref.store(b, _count_entries(b, rows, tallies), starts, [chunk])
    total = arrays.counts_to_starts(b, starts, split.count)
    output = Appender(b, chain.levels, split.sizes, total)
    empty = output.state
    with split.run(Workspace) as (chunk, rows, spaces):
        with b.at(before(rows.op)):
            output.count = memref.load(b, starts, [chunk])
        chains.carry(b, [rows], output.state, Filler(output, spaces, has_room=True).visit)
    memref.dealloc(b, starts)
    output.state, output.count = empty, total
    finished = output.finish(load.result.type, may_be_roomy=False)
    load.result.replace_uses(finished)
    for op in (load, split.loop, chain.root):
        op.erase()


class _Split:
    def __init__(self, b: Builder, chain: Chain) -> None:
        loop = chain.path.links[0].op
        assert isinstance(loop, scf.ForOp)
        self.b, self.loop, self.sizes = b, loop, chain.lvl_sizes(b)
        cost = plus(b, arith.divui(b, self.sizes[-1], arith.index_constant(b, 2)), _LEAST_ENTRIES)
        affordable = plus(b, arith.divui(b, bounds.entries_read(b, chain), cost), 1)
        self.count = arith.minui(b, affordable, arith.index_constant(b, _MOST_CHUNKS))
        rows = arith.subi(b, arith.maxsi(b, loop.lower_bound, loop.upper_bound), loop.lower_bound)
        self.rows_each = arith.ceildivui(b, rows, self.count)

    @contextmanager
    def run(
        self, new_space: Callable[[Builder, st.ExpandOp, Value], _Space]
    ) -> Iterator[tuple[Value, Link, list[_Space]]]:
        """In a parallel loop: a chunk's number, a copy of the loop for it, its workspaces."""
        b, loop = self.b, self.loop
        with scf.parallel(b, arith.index_constant(b, 0), self.count) as chunks:
            first = arith.addi(b, loop.lower_bound, arith.muli(b, chunks.index, self.rows_each))
            end = arith.minsi(b, arith.addi(b, first, self.rows_each), loop.upper_bound)
            copy = b.clone(loop)
            copy.lower_bound, copy.upper_bound = first, end
            with b.at(before(copy)):
                expansions = copy.find_all(st.ExpandOp)
                spaces = [new_space(b, op, self.sizes[-1]) for op in expansions]
            rows = chains.trace_copy(copy)
            yield chunks.index, rows, spaces
            chains.unlink(rows)
            for space in spaces:
                space.free()


def _space_for_counting(b: Builder, expand: st.ExpandOp, size: Value) -> Tally | Workspace:
    return (Tally if _drop_values(expand.values) else Workspace)(b, expand, size)


def _count_entries(b: Builder, rows: Link, spaces: Sequence[Tally | Workspace]) -> Value:
    def visit(link: Link, state: Sequence[Value]) -> Sequence[Value]:
        op = link.op
        if not isinstance(op, st.CompressOp):
            return chains.carry_through(b, link, state, visit)
        next(space for space in spaces if space.values is op.values).clear()
        return [arith.addi(b, state[0], op.count)]

    with b.at(before(rows.op)):
        nothing = arith.index_constant(b, 0)
    return chains.carry(b, [rows], [nothing], visit)[0]


def _drop_values(values: Value) -> bool:
    """Erases the stores to `values`, unless the pattern may depend on them; tells if it did."""
    derived = [user.result for user in values.users if isinstance(user, memref.LoadOp)]
    seen = set(derived)
    for value in derived:
        for user in value.users:
            if isinstance(user, memref.StoreOp) and user.memref is values:
                continue
            if user.regions or not user.results or not is_effect_free(user):
                return False
            derived += [result for result in user.results if result not in seen]
            seen.update(user.results)
    for store in [user for user in values.users if isinstance(user, memref.StoreOp)]:
        block = store.block
        store.erase()
        for op in reversed(block):
            if is_trivially_dead(op) and not op.regions:
                op.erase()
    return True
