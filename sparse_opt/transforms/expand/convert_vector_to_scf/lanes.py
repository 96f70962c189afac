"""Transfers that need a loop over the lanes of a vector."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import arith, memref, scf, vector
from sparse_opt.dialects.shaped.sizes import Mixed, as_value
from sparse_opt.dialects.vector.transfer_maps import minor_identity
from sparse_opt.ir import Builder, MemRefType, Value, VectorType, i1
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.convert_vector_to_scf.transfer import (
    Limits,
    Transfer,
    outer_bounds,
)


def _is_contiguous(op: vector.TransferOp) -> bool:
    type = op.base.typed(MemRefType)
    layout = memref.strided_layout(type)
    is_minor = op.permutation_map is minor_identity(type, op.vector_type)
    return is_minor and layout is not None and layout.strides[-1] == 1


@pattern(vector.TransferOp)
def loop_over_lanes(op: vector.TransferOp, b: Rewriter) -> Outcome:
    type = op.vector_type
    if type.rank != 1 or not Limits(0, on_tensors=False).admits(op) or _is_contiguous(op):
        return NoMatch("the transfer is not of one row with gaps")
    bounds = outer_bounds(b, type.shape[0], scalable=type.scalable[0])
    padded = (
        [vector.broadcast(b, op.padding, type)] if isinstance(op, vector.TransferReadOp) else []
    )
    transfer = Transfer.of(op)
    with scf.for_(b, *bounds, carry=padded) as loop:
        lane, indices = [loop.index], transfer.indices_of_row(b, loop.index)

        def move() -> Sequence[Value]:
            if padded:
                return [vector.insert(b, memref.load(b, op.base, indices), loop.carried[0], lane)]
            memref.store(b, vector.extract(b, op.operands[0], lane), op.base, indices)
            return ()

        loop.yield_(*transfer.if_present(b, loop.index, move, loop.carried))
    return b.replace(op, loop.results)


def _times_vscale(b: Builder, length: int) -> Value:
    scale = vector.vscale(b)
    return arith.muli(b, scale, arith.index_constant(b, length))


def _written_sizes(b: Builder, op: vector.TransferWriteOp) -> Sequence[Mixed] | None:
    """How many rows and columns the mask lets through; None if that is unknown."""
    if op.mask is None:
        return op.vector_type.shape
    if made := op.mask.defined_by(vector.CreateMaskOp):
        return made.bounds
    if fixed := op.mask.defined_by(vector.ConstantMaskOp):
        rows, columns = fixed.mask_dim_sizes.values
        return _times_vscale(b, rows), columns
    return None


@pattern(vector.TransferWriteOp)
def write_scalable_transpose(op: vector.TransferWriteOp, b: Rewriter, limits: Limits) -> Outcome:
    """vector<[n]xm> has no type in LLVM, but its rows can be gathered from its transpose."""
    type, transpose = op.vector_type, op.value_to_store.defined_by(vector.TransposeOp)
    if not (limits.admits(op) and op.permutation_map.is_identity and all(op.bounded)):
        return NoMatch("the write is not a plain one")
    if type.scalable != (True, False) or not transpose or transpose.permutation.values != (1, 0):
        return NoMatch("the vector is not a transpose with scalable rows")
    sizes = _written_sizes(b, op)
    if sizes is None:
        return NoMatch("the shape of the mask is unknown")
    columns = [vector.extract(b, transpose.source, [n]) for n in range(type.shape[1])]
    lower = arith.index_constant(b, 0)
    upper = as_value(b, sizes[0]) if op.mask else _times_vscale(b, type.shape[0])
    step, mask, transfer = arith.index_constant(b, 1), None, Transfer.of(op)
    if op.mask:
        mask = vector.create_mask(b, [as_value(b, sizes[1])], VectorType(type.shape[1:], i1))
    with scf.for_(b, lower, upper, step, carry=transfer.tensors) as loop:
        row = transfer.row(b, loop.index).onto(loop.carried)._replace(mask=mask)
        elements = [vector.extract(b, column, [loop.index]) for column in columns]
        loop.yield_(*row.write(b, vector.from_elements(b, elements, row.type)))
    return b.replace(op, loop.results)
