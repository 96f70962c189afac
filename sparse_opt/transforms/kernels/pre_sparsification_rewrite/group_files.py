"""Fills up the groups of an n:m tensor that comes from a file."""

from __future__ import annotations

from sparse_opt.dialects import bufferization, sparse_tensor, tensor
from sparse_opt.formats import Encoding, coo_levels, levels_of
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern

_BLIND_TO_GROUPS = (
    bufferization.DeallocTensorOp,
    sparse_tensor.ArrayOp,
    sparse_tensor.LvlOp,
    sparse_tensor.NumberOfEntriesOp,
    sparse_tensor.PrintOp,
    tensor.DimOp,
)


@pattern(sparse_tensor.NewOp)
def read_through_conversion(op: sparse_tensor.NewOp, rewriter: Rewriter) -> Outcome:
    """`new` stores just the file's entries. Loops expect n in each group, as `convert` gives."""
    target = levels_of(op.tensor)
    if target.lvl_types[-1].pads_files:
        return NoMatch("the result is well-formed as it is read")
    if all(isinstance(user, _BLIND_TO_GROUPS) for user in op.tensor.users):
        return NoMatch("nothing looks for an entry in its group")
    listed = target.with_encoding(Encoding.of(coo_levels(target.dim_rank)))
    entries = sparse_tensor.new(rewriter, op.source, listed)
    result = sparse_tensor.convert(rewriter, entries, target.type)
    bufferization.dealloc_tensor(rewriter, entries)
    return rewriter.replace(op, result)
