"""Splits a transfer into one for each of its rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sparse_opt.dialects import arith, vector
from sparse_opt.ir import Builder, Value
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.convert_vector_to_scf.transfer import Limits, Transfer


@pattern(vector.TransferOp)
def unroll_rows(op: vector.TransferOp, b: Rewriter, limits: Limits) -> Outcome:
    if not (limits.admits(op) and limits.splits(op.vector_type)):
        return NoMatch("the transfer is to stay whole")
    transfer = Transfer.of(op)
    carried = transfer.tensors
    if isinstance(op, vector.TransferReadOp):
        carried = [vector.broadcast(b, op.padding, op.vector_type)]
    return b.replace(op, _Rows(b, limits, op).move(transfer, (), carried))


class _Rows(NamedTuple):
    """What is carried from row to row is the vector read so far, or the tensor written."""

    b: Builder
    limits: Limits
    op: vector.TransferOp

    def move(
        self, part: Transfer, position: tuple[int, ...], carried: Sequence[Value]
    ) -> Sequence[Value]:
        for number in range(part.type.shape[0]):
            row = arith.index_constant(self.b, number)
            move_row = partial(self._move_row, part, row, (*position, number), carried)
            carried = part.if_present(self.b, row, move_row, carried)
        return carried

    def _move_row(
        self, whole: Transfer, number: Value, position: tuple[int, ...], carried: Sequence[Value]
    ) -> Sequence[Value]:
        b, op = self.b, self.op
        row = whole.row(b, number)
        if isinstance(op, vector.TransferWriteOp):
            row = row.onto(carried)
            value = vector.extract(b, op.value_to_store, position)
            if not row.type.rank:
                value = vector.broadcast(b, value, row.type)
        if whole.mask and not whole.mask_picks_rows:
            row = row._replace(mask=self._mask(position))
        if self.limits.splits(row.type):
            return self.move(row, position, carried)
        if not isinstance(op, vector.TransferReadOp):
            return row.write(b, value)
        value = row.read(b, op.padding)
        if not row.type.rank:
            value = vector.extract(b, value, ())
        return [vector.insert(b, value, carried[0], position)]

    def _mask(self, position: tuple[int, ...]) -> Value:
        """It has no dimension for those that the transfer broadcasts along."""
        mask, results = self.op.mask, self.op.permutation_map.results
        assert mask is not None
        kept = [number for number, e in zip(position, results, strict=False) if e.dims]
        return vector.extract(self.b, mask, kept) if kept else mask
