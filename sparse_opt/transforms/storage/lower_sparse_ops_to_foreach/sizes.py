"""Answers tensor.dim of a sparse tensor from the sizes of its levels."""

from __future__ import annotations

from sparse_opt.dialects import affine, arith, sparse_tensor, tensor
from sparse_opt.formats import is_sparse, levels_of
from sparse_opt.ir import Builder, Value
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern


def _dimension_size(b: Builder, source: Value, dim: int) -> Value:
    levels = levels_of(source)
    if levels.is_permutation:
        return sparse_tensor.lvl(b, source, levels.lvl_of(dim))
    # One more than the coordinate at which the last coordinates of all levels meet.
    last = [
        arith.subi(b, sparse_tensor.lvl(b, source, level), arith.index_constant(b, 1))
        for level in range(levels.lvl_rank)
    ]
    to_dim = levels.lvl_to_dim.replace(results=(levels.lvl_to_dim.results[dim],))
    return arith.addi(b, affine.apply(b, to_dim, last), arith.index_constant(b, 1))


@pattern(tensor.DimOp)
def dim_from_levels(op: tensor.DimOp, rewriter: Rewriter) -> Outcome:
    source, dim = op.source, op.index.constant_int
    if not is_sparse(source.type) or levels_of(source).encoding.lvl_to_dim is None:
        return NoMatch("the tensor has no levels that give its sizes")
    if dim is None or not 0 <= dim < levels_of(source).dim_rank:
        return NoMatch("the dimension is not a constant within the rank")
    return rewriter.replace(op, _dimension_size(rewriter, source, dim))
