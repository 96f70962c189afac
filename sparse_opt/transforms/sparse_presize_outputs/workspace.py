"""The dense workspace of a row, and a bitmap that gives its coordinates in order.

Each word of the bitmap stands for 64 coordinates, and each bit of a layer above for a word that is
not zero. A scan so costs about as much as the row has entries, however long the row is.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, math, memref, scf
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.ir import Builder, Op, Value, before, i64, index
from sparse_opt.storage import arrays, workspaces
from sparse_opt.storage.arrays import plus, times
from sparse_opt.storage.chains import Chain

_LAYERS = 3
_WORD_SHIFT = 6
_WORD_BITS = 1 << _WORD_SHIFT

Action = Callable[[Value, Sequence[Value]], Sequence[Value]]
"""From a coordinate and what is carried, builds what to carry on."""


def are_private(chain: Chain) -> bool:
    """Whether each workspace of the chain is only indexed and compressed, inside its links."""
    links = [link.op for link in chain.path.links]
    compressions = [link.op for link in chain.path.walk() if isinstance(link.op, st.CompressOp)]
    for compress in compressions:
        expand = compress.values.defined_by(st.ExpandOp)
        if expand not in chain.expansions or compress.operands[:3] != [*expand.results[:3]]:
            return False
    return all(
        expand.result_types[0] is chain.levels.buffer_type(chain.levels.element)
        and chain.root.block.ancestor_of(user) in links
        and (user in compressions or _is_access(user, array))
        for expand in chain.expansions
        for array in expand.results[:3]
        for user in array.users
    )


def _is_access(op: Op, array: Value) -> bool:
    return isinstance(op, memref.LoadOp | memref.StoreOp) and op.memref is array


class Workspace:
    """Takes the place of an expand op. Its methods build with `b`."""

    def __init__(self, b: Builder, expand: st.ExpandOp, size: Value, *, sorts: bool) -> None:
        self.b = b
        # One more place takes the coordinate that a full row lists in vain.
        parts = workspaces.allocate(b, expand, plus(b, size, 1))
        self.values, self.filled, self.added, _ = parts
        for result, part in zip(expand.results, parts, strict=True):
            result.replace_uses(part)
        b.erase(expand)
        self._list_without_branches()
        self._layers = []
        for _ in range(_LAYERS if sorts else 0):
            size = plus(b, self._word_of(size), 1)
            self._layers.append(arrays.zeros(b, i64, size))
        self._top_size = size

    def _word_of(self, place: Value) -> Value:
        return arith.shrui(self.b, place, arith.index_constant(self.b, _WORD_SHIFT))

    def _list_without_branches(self) -> None:
        """Whether a coordinate is new is hard to predict, and listing it in vain does no harm."""
        b = self.b
        for store in list(self.added.users):
            branch = store.parent_op
            if isinstance(branch, scf.IfOp) and self._lists_if_new(branch):
                flag, listing, step, _ = branch.then_block
                with b.at(before(branch)):
                    b.insert(flag.detach())
                    b.insert(listing.detach())
                    more = arith.index_castui(b, branch.condition, index)
                    branch.result.replace_uses(arith.addi(b, step.operands[0], more))
                branch.erase()

    def _lists_if_new(self, branch: scf.IfOp) -> bool:
        """`if not filled[j]: filled[j] = true; added[count] = j; count += 1`"""
        test = branch.condition.defined_by(arith.CmpIOp)
        match list(branch.then_block), list(branch.else_block or ()):
            case [
                memref.StoreOp() as flag,
                memref.StoreOp() as listing,
                arith.AddIOp() as step,
                end,
            ], [same] if test:
                column, count = listing.value, step.operands[0]
                was_filled = test.operands[0].defined_by(memref.LoadOp)
                return (
                    test.predicate == "eq"
                    and test.operands[1].constant_int == 0
                    and was_filled is not None
                    and was_filled.operands == flag.operands[1:] == [self.filled, column]
                    and bool(flag.value.constant_int)
                    and listing.operands[1:] == [self.added, count]
                    and step.operands[1].constant_int == 1
                    and (end.operands, same.operands) == ([step.result], [count])
                )
        return False

    def for_each(self, count: Value, state: Sequence[Value], act: Action) -> Sequence[Value]:
        """Visits the `count` listed coordinates, in order if the workspace sorts."""
        b, zero = self.b, arith.index_constant(self.b, 0)
        if not self._layers:
            with scf.for_(b, zero, count, carry=state) as loop:
                loop.yield_(*act(memref.load(b, self.added, [loop.index]), loop.carried))
            return loop.results
        with scf.for_(b, zero, count) as loop:
            self._mark(memref.load(b, self.added, [loop.index]))
        with scf.for_(b, zero, self._top_size, carry=state) as loop:
            loop.yield_(*self._scan(self._layers, loop.index, loop.carried, act))
        return loop.results

    def _mark(self, place: Value) -> None:
        b = self.b
        for layer in self._layers:
            offset = arith.andi(b, place, arith.index_constant(b, _WORD_BITS - 1))
            bit = arith.shli(b, arith.one(b, i64), arith.index_cast(b, offset, i64))
            place = self._word_of(place)
            memref.store(b, arith.ori(b, memref.load(b, layer, [place]), bit), layer, [place])

    def _scan(
        self, layers: Sequence[Value], place: Value, state: Sequence[Value], act: Action
    ) -> Sequence[Value]:
        """Visits and clears the bits under one word of the last of `layers`."""
        if not layers:
            return act(place, state)
        b, nothing = self.b, arith.zero(self.b, i64)
        word = memref.load(b, layers[-1], [place])
        memref.store(b, nothing, layers[-1], [place])
        first = times(b, place, _WORD_BITS)
        loop = scf.while_(b, [word, *state])
        with loop.before() as carried:
            loop.condition(arith.cmpi(b, "ne", carried[0], nothing), carried)
        with loop.after() as (bits, *carried):
            lowest = arith.addi(b, first, arith.index_cast(b, math.cttz(b, bits), index))
            following = self._scan(layers[:-1], lowest, carried, act)
            loop.yield_(arith.andi(b, bits, plus(b, bits, -1)), *following)
        return loop.results[1:]

    def take(self, coordinate: Value) -> Value:
        """The value at a coordinate, which is cleared."""
        value = memref.load(self.b, self.values, [coordinate])
        workspaces.clear_entry(self.b, self.values, self.filled, coordinate)
        return value

    def free(self) -> None:
        for array in (self.values, self.filled, self.added, *self._layers):
            memref.dealloc(self.b, array)
