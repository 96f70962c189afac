"""Splits a transfer in a loop over its rows, which pass through a buffer on the stack."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from sparse_opt.dialects import memref, scf, vector
from sparse_opt.ir import Block, Builder, MemRefType, Op, Value, VectorType, start_of
from sparse_opt.ir.traits import ISOLATED
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.convert_vector_to_scf.transfer import (
    Limits,
    Transfer,
    outer_bounds,
    without_outer,
)

_STACK_SCOPES = (
    *("scf.for", "scf.forall", "scf.parallel"),
    *("affine.for", "affine.parallel", "memref.alloca_scope", "gpu.launch"),
)


class _Slot(NamedTuple):
    """A vector in a buffer of vectors."""

    buffer: Value
    indices: Sequence[Value] = ()

    def as_rows(self, b: Builder) -> _Slot:
        """The same memory, with the outermost dimension of the vector as one of the buffer."""
        type = self.buffer.typed(MemRefType)
        assert isinstance(type.element, VectorType)
        rows = MemRefType((*type.shape, type.element.shape[0]), without_outer(type.element))
        return self._replace(buffer=b.value(vector.TypeCastOp, self.buffer, type=rows))

    def at(self, row: Value) -> _Slot:
        return self._replace(indices=[*self.indices, row])

    def load(self, b: Builder) -> Value:
        return memref.load(b, *self)

    def store(self, b: Builder, value: Value) -> None:
        memref.store(b, value, *self)


def _stack_block(op: Op) -> Block:
    scopes = (a for a in op.ancestors() if ISOLATED in a.traits or a.name in _STACK_SCOPES)
    return next(scopes).regions[0].entry


@pattern(vector.TransferOp)
def loop_over_rows(op: vector.TransferOp, b: Rewriter, limits: Limits) -> Outcome:
    if not (limits.admits(op) and limits.splits(op.vector_type)):
        return NoMatch("the transfer is to stay whole")
    transfer = Transfer.of(op)
    with b.at(start_of(_stack_block(op))):
        data = _Slot(memref.alloca(b, MemRefType((), op.vector_type)))
        mask = _Slot(memref.alloca(b, MemRefType((), op.mask.type))) if op.mask else None
    if mask and op.mask:
        mask.store(b, op.mask)
        transfer = transfer._replace(mask=mask.load(b))
    if isinstance(op, vector.TransferReadOp):
        _Rows(b, limits, op.padding).move(transfer, data, mask)
        return b.replace(op, data.load(b))
    data.store(b, op.operands[0])
    return b.replace(op, _Rows(b, limits, None).move(transfer, data, mask))


class _Rows(NamedTuple):
    b: Builder
    limits: Limits
    padding: Value | None
    """Of a read; None for a write."""

    def move(self, whole: Transfer, data: _Slot, mask: _Slot | None) -> Sequence[Value]:
        """Gives the tensor that a write makes, if any."""
        b, padding = self.b, self.padding
        rows, mask_moves = data.as_rows(b), whole.outer_dim is not None
        if mask and mask_moves:
            mask = None if whole.mask_picks_rows else mask.as_rows(b)
        bounds = outer_bounds(b, whole.type.shape[0])
        with scf.for_(b, *bounds, carry=[] if padding else whole.tensors) as loop:
            slot = rows.at(loop.index)
            row_mask = mask.at(loop.index) if mask and mask_moves else mask

            def move_row() -> Sequence[Value]:
                return self._move_row(whole.row(b, loop.index).onto(loop.carried), slot, row_mask)

            def pad_row() -> None:
                if padding:
                    slot.store(b, vector.broadcast(b, padding, without_outer(whole.type)))

            loop.yield_(*whole.if_present(b, loop.index, move_row, loop.carried, pad_row))
        return loop.results

    def _move_row(self, row: Transfer, slot: _Slot, mask: _Slot | None) -> Sequence[Value]:
        b, splits = self.b, self.limits.splits(row.type)
        value = None if self.padding or splits else slot.load(b)
        row = row._replace(mask=mask.load(b) if mask else None)
        if splits:
            return self.move(row, slot, mask)
        if value:
            return row.write(b, value)
        assert self.padding is not None
        slot.store(b, row.read(b, self.padding))
        return ()
