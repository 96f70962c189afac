"""Does without a vector.mask where the op in it takes a mask of its own."""

from __future__ import annotations

from sparse_opt.dialects import arith, vector
from sparse_opt.dialects.vector.geometry import dimensions
from sparse_opt.dialects.vector.masking import MaskOp
from sparse_opt.dialects.vector.products import vector_of
from sparse_opt.dialects.vector.transfer_maps import masked_dimensions
from sparse_opt.ir import Builder, Op, Value, i1
from sparse_opt.rewrite import Rewriter


def _in_vector_shape(b: Builder, mask: Value, transfer: vector.TransferOp) -> Value:
    """A transfer's mask has the dimensions of the base, in their order there."""
    dims, type = masked_dimensions(transfer.permutation_map), transfer.vector_type
    if dims != sorted(dims):
        mask = vector.transpose(b, mask, [dims.index(dim) for dim in sorted(dims)])
    sizes = [size if dim in dims else (1, False) for dim, size in enumerate(dimensions(type))]
    if mask.type is not vector_of(sizes, i1):
        mask = vector.shape_cast(b, mask, vector_of(sizes, i1))
    wanted = type.replace(element=i1)
    return mask if mask.type is wanted else vector.broadcast(b, mask, wanted)


def unmask(op: Op) -> None:
    """Reductions and products stay in their mask. A gather passes zeros through by default."""
    assert isinstance(op, MaskOp)
    b, masked, mask, passthru = Rewriter.before(op), op.masked, op.mask, op.passthru
    if isinstance(masked, vector.TransferOp | vector.GatherOp):
        masked.mask = arith.andi(b, masked.mask, mask) if masked.mask else mask
        b.move(masked, b.point)
    elif masked is not None:
        return
    results = list(op.body.terminator.operands)
    if isinstance(masked, vector.GatherOp):
        passthru = passthru or arith.zero(b, masked.output.type)
    if passthru:
        lanes = _in_vector_shape(b, mask, masked) if isinstance(masked, vector.TransferOp) else mask
        results[0] = arith.select(b, lanes, results[0], passthru)
    b.replace(op, results)
