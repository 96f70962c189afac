"""Turns the links of a chain into stores."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.ir import Builder, Value, before
from sparse_opt.storage import chains
from sparse_opt.storage.chains import Chain, Link
from sparse_opt.transforms.sparse_presize_outputs import bounds
from sparse_opt.transforms.sparse_presize_outputs.appending import Appender
from sparse_opt.transforms.sparse_presize_outputs.workspace import Workspace


def fill(b: Builder, chain: Chain) -> None:
    """In one run of the loops, with `b` before them."""
    sizes, load = chain.lvl_sizes(b), chain.path.end
    output = Appender(b, chain.levels, sizes, bounds.first_capacity(b, chain, sizes))
    sorts = chain.levels.lvl_types[-1].ordered
    spaces = [Workspace(b, expand, sizes[-1], sorts=sorts) for expand in chain.expansions]
    filler = Filler(output, spaces, has_room=False)
    output.state = chains.carry(b, chain.path.links, output.state, filler.visit)
    b.point = before(load)
    for space in spaces:
        space.free()
    chains.replace(chain, output.finish(load.result.type, may_be_roomy=True))


class Filler:
    """Visits links. With `has_room`, the arrays are known to hold all that those add."""

    def __init__(self, output: Appender, spaces: Sequence[Workspace], *, has_room: bool) -> None:
        self.b = output.b
        self.output = output
        self.spaces = spaces
        self.has_room = has_room

    def visit(self, link: Link, state: Sequence[Value]) -> Sequence[Value]:
        b, op, output, inner = self.b, link.op, self.output, self
        output.state = state
        if isinstance(op, tensor.InsertOp):
            if not self.has_room:
                output.reserve(arith.index_constant(b, 1))
            output.append(op.indices, op.scalar)
            return output.state
        if isinstance(op, st.CompressOp):
            return self._compress(op)
        if link.is_loop and not self.has_room and (most := bounds.most_entries(b, link)):
            output.reserve(most)
            inner = Filler(output, self.spaces, has_room=True)
        return chains.carry_through(b, link, output.state, inner.visit)

    def _compress(self, op: st.CompressOp) -> Sequence[Value]:
        output = self.output
        space = next(space for space in self.spaces if space.values is op.values)
        if not self.has_room:
            output.reserve(op.count)

        def move(coordinate: Value, state: Sequence[Value]) -> Sequence[Value]:
            output.state = state
            output.append([*op.lvl_coords, coordinate], space.take(coordinate))
            return output.state

        return space.for_each(op.count, output.state, move)
