"""The sparse-presize-outputs pass.

A chain of insertions into a new tensor becomes plain stores into arrays, which the tensor then
adopts. The arrays start with room for as many entries as the loops' operands store, which is all
that a sum, a product or a conversion needs. Each innermost loop first makes sure of room for what
it can add, so memory follows the true size of a result that is larger.
"""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Builder, Op, before
from sparse_opt.passes import Pass, option
from sparse_opt.storage import chains
from sparse_opt.transforms.sparse_presize_outputs import appending, chunks, filling, workspace


@dataclass(frozen=True)
class SparsePresizeOutputs(Pass, anchor="func.func"):
    """Fill new sparse tensors with plain stores into arrays that are sized ahead.

    A workspace is put in order by scanning a bitmap, not by sorting.
    """

    parallel: bool = option(
        False, "Count the entries that go through a workspace first, and fill rows in parallel."
    )

    def run(self, op: Op) -> None:
        for root in chains.new_tensors(op):
            chain = chains.trace(root)
            if chain and appending.supports(chain.levels) and workspace.are_plain(chain):
                b = Builder(before(chain.path.links[0].op), root.loc)
                in_chunks = self.parallel and chunks.can_split(chain)
                (chunks.fill if in_chunks else filling.fill)(b, chain)
