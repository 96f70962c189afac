"""Turns the links of a chain into stores."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref, scf, tensor
from sparse_opt.dialects import sparse_tensor as st
from sparse_opt.ir import Builder, Value, after, before
from sparse_opt.storage import chains
from sparse_opt.storage.chains import Chain, Link
from sparse_opt.transforms.sparse_presize_outputs import bounds
from sparse_opt.transforms.sparse_presize_outputs.appending import Appender
from sparse_opt.transforms.sparse_presize_outputs.workspace import Workspace


def fill(b: Builder, chain: Chain) -> None:
    """In one run of the loops, with `b` before them."""
    sizes, load = chain.lvl_sizes(b), chain.path.end
    output = Appender(b, chain.levels, sizes, bounds.first_capacity(b, chain, sizes))
    spaces = [Workspace(b, expand, sizes[-1]) for expand in chain.expansions]
    output.state = chains.carry(b, chain.path.links, output.state, Filler(output, spaces).visit)
    b.point = before(load)
    for space in spaces:
        space.free()
    chains.replace(chain, output.finish(load.result.type, may_be_roomy=True))


class Filler:
    """Visits links.

    With `has_room`, the arrays are known to hold all that those add. With `in_row`, their entries
    have one parent, which is recorded once after them.
    """

    def __init__(
        self,
        output: Appender,
        spaces: Sequence[Workspace],
        *,
        has_room: bool = False,
        in_row: bool = False,
    ) -> None:
        self.b = output.b
        self.output = output
        self.spaces = spaces
        self.has_room = has_room
        self.in_row = in_row

    def visit(self, link: Link, state: Sequence[Value]) -> Sequence[Value]:
        op, output = link.op, self.output
        output.state = state
        if isinstance(op, tensor.InsertOp):
            if not self.has_room:
                output.reserve(arith.index_constant(self.b, 1))
            if op.enclosing(scf.WhileOp):  # It would keep other loops from being vectorized.
                output.prefetch()
            output.append(op.indices, op.scalar)
            if not self.in_row:
                output.record_parents(op.indices)
        elif isinstance(op, st.CompressOp):
            self._compress(op)
        elif link.is_loop:
            self._loop(link)
        else:
            return chains.carry_through(self.b, link, state, self.visit)
        return output.state

    def _loop(self, link: Link) -> None:
        b, output, start = self.b, self.output, self.output.count
        most = None if self.has_room else bounds.most_entries(b, link)
        if most:
            output.reserve(most)
        row = None if self.in_row else self._row_of(link)
        has_room, in_row = self.has_room or bool(most), self.in_row or row is not None
        inner = Filler(output, self.spaces, has_room=has_room, in_row=in_row)
        output.state = chains.carry_through(b, link, output.state, inner.visit)
        if row is not None:
            with b.at(after(link.op)):
                output.record_parents_since(start, row)

    def _row_of(self, loop: Link) -> Sequence[Value] | None:
        """The coordinates of the parent, if all that the loop inserts has the same one."""
        ops = [link.op for link in loop.paths[0].walk()]
        depth = self.output.parent_rank
        rows = [tuple(op.indices[:depth]) for op in ops if isinstance(op, tensor.InsertOp)]
        if len(set(rows)) != 1 or any(isinstance(op, st.CompressOp) for op in ops):
            return None
        return None if any(map(loop.op.defines, rows[0])) else rows[0]

    def _compress(self, op: st.CompressOp) -> None:
        b, output, start = self.b, self.output, self.output.count
        space = next(space for space in self.spaces if space.values is op.values)
        if not self.has_room:
            output.reserve(op.count)

        def move(coordinate: Value, state: Sequence[Value]) -> Sequence[Value]:
            (output.count,) = state
            output.prefetch()
            output.append([*op.lvl_coords, coordinate], memref.load(b, space.values, [coordinate]))
            return [output.count]

        (output.count,) = space.drain([start], move)
        output.record_parents_since(start, op.lvl_coords)
