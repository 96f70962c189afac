"""Rewrites of ops that show a tensor under another type."""

from __future__ import annotations

from sparse_opt.dialects import sparse_tensor, tensor
from sparse_opt.dialects.shaped.sizes import as_value, same_entries
from sparse_opt.formats import encoding_of, is_sparse
from sparse_opt.ir import DYNAMIC, TensorType
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern


@pattern(tensor.ExtractSliceOp)
def slice_of_concat(op: tensor.ExtractSliceOp, rewriter: Rewriter) -> Outcome:
    """A slice that takes one of the joined tensors out again is that tensor."""
    concat = op.source.defined_by(tensor.ConcatOp)
    if concat is None:
        return NoMatch("the source is not a concatenation")
    axis, box = concat.dim.value, op.box
    start = [0] * len(box.offsets)
    for part in concat.inputs:
        type = part.typed(TensorType)
        if not type.is_static:
            break
        wanted = [*start, *type.shape, *[1] * type.rank]
        if type is op.output.type and same_entries(
            [*box.offsets, *box.sizes, *box.strides], wanted
        ):
            return rewriter.replace(op, part)
        start[axis] += type.shape[axis]
    return NoMatch("the slice is not known to be one of the parts")


@pattern(tensor.CastOp)
def sparse_cast(op: tensor.CastOp, rewriter: Rewriter) -> Outcome:
    """A cast cannot change how a tensor is stored: that takes a conversion."""
    source, dest = op.source.type, op.dest.type
    if not (isinstance(source, TensorType) and isinstance(dest, TensorType)):
        return NoMatch("a rank is unknown")
    slice = op.source.defined_by(tensor.ExtractSliceOp)
    if slice and op.source.has_one_use and source.shape == dest.shape:
        op.source.type = dest
        rewriter.modified(slice)
        return rewriter.replace(op, op.source)
    encoding = encoding_of(dest)
    if not (encoding or is_sparse(source)) or (encoding and encoding.is_slice):
        return NoMatch("nothing is sparse, or the result is a slice")
    if all(new in (old, DYNAMIC) for old, new in zip(source.shape, dest.shape, strict=True)):
        return rewriter.replace(op, sparse_tensor.convert(rewriter, op.source, dest))
    if empty := op.source.defined_by(tensor.EmptyOp):
        # The sparsifier must still see that a kernel's output starts empty.
        pairs = zip(empty.mixed_sizes, dest.shape, strict=True)
        sizes = [as_value(rewriter, size) for size, new in pairs if new == DYNAMIC]
        return rewriter.replace(op, tensor.empty(rewriter, dest, sizes))
    if source.encoding is dest.encoding:
        return NoMatch("the cast only learns sizes, which a conversion cannot")
    op.source = sparse_tensor.convert(rewriter, op.source, dest.replace(shape=source.shape))
    return rewriter.modified(op)
