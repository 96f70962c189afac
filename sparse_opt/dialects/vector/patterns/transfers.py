"""Patterns for transfers to and from tensors."""

from __future__ import annotations

from sparse_opt.dialects import tensor, vector
from sparse_opt.dialects.shaped.sizes import same_entries
from sparse_opt.dialects.tensor.patterns.sizes import update_of_cast
from sparse_opt.dialects.vector import TransferReadOp, TransferWriteOp
from sparse_opt.dialects.vector.folders.transfers import are_disjoint, is_masked, same_place
from sparse_opt.dialects.vector.masks import enclosing_mask
from sparse_opt.dialects.vector.transfer_maps import in_bounds_attr
from sparse_opt.ir import AffineDim, TensorType
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(TransferReadOp)
def read_of_write(op: TransferReadOp, rewriter: Rewriter) -> Outcome:
    """Reading the same elements in another order, or repeatedly, needs no tensor."""
    write, type = op.base.defined_by(TransferWriteOp), op.vector_type
    if write is None or is_masked(op) or write.mask or write.indices != op.indices:
        return NoMatch("it does not read from where an unmasked write starts")
    if not all(op.bounded + write.bounded) or len(op.bounded) != type.rank:
        return NoMatch("a transfer may leave the tensor, or the elements are vectors")
    if op.reinterprets or write.reinterprets:
        return NoMatch("a transfer changes the type of the elements")
    written, read = write.permutation_map.results, op.permutation_map.results
    if set(written) != {dim for dim in read if isinstance(dim, AffineDim)}:
        return NoMatch("the two run along different dimensions")
    repeated = [n for n, dim in enumerate(read) if not isinstance(dim, AffineDim)]
    places = repeated + [read.index(dim) for dim in written]
    shape, scalable = (tuple(of[n] for n in places) for of in (type.shape, type.scalable))
    stored, count = write.vector_type, len(repeated)
    if (shape[count:], scalable[count:]) != (stored.shape, stored.scalable):
        return NoMatch("the sizes differ")
    wide = type.replace(shape=shape, scalable=scalable)
    value = vector.broadcast(rewriter, write.value_to_store, wide)
    order = [places.index(n) for n in range(type.rank)]
    return rewriter.replace(op, vector.transpose(rewriter, value, order))


@pattern(TransferWriteOp)
def write_over_write(op: TransferWriteOp, rewriter: Rewriter) -> Outcome:
    later = op
    while earlier := later.base.defined_by(TransferWriteOp):
        if same_place(earlier, op) and earlier.mask is op.mask and (op.mask or not is_masked(op)):
            later.base = earlier.base
            rewriter.modified(earlier)
            return rewriter.modified(later)
        if not (are_disjoint(earlier, op) and earlier.result.has_one_use):
            break
        later = earlier
    return NoMatch("it hides no earlier write")


@pattern(tensor.InsertSliceOp)
def write_into_slice(op: tensor.InsertSliceOp, rewriter: Rewriter) -> Outcome:
    """A vector that goes through a whole tensor into a slice can be written to the slice."""
    taken = op.source.defined_by(tensor.ExtractSliceOp)
    write = taken.source.defined_by(TransferWriteOp) if taken else None
    if taken is None or write is None or not (op.source.has_one_use and taken.source.has_one_use):
        return NoMatch("the source is not a slice of a written tensor, for this op alone")
    type, map, box = op.source.typed(TensorType), write.permutation_map, op.box
    if not (taken.box.is_prefix and set(op.static_strides.values) <= {1}):
        return NoMatch("the slices skip elements")
    if type.rank != len(map.results) or not same_entries(box.sizes, taken.box.sizes):
        return NoMatch("the slices differ in their sizes")
    covered = tuple(write.base_type.shape[dim] for dim in map.positions or ())
    if write.mask or covered != write.vector_type.shape or not map.is_permutation:
        return NoMatch("the write leaves some elements")
    if any(start.constant_int != 0 for start in write.indices):
        return NoMatch("the write does not start at the origin")
    part = tensor.extract_slice(rewriter, op.dest, *box, type)
    moved = write.with_parts([write.value_to_store, part, *write.indices], [type])
    moved.in_bounds = in_bounds_attr([False] * type.rank)
    op.source = rewriter.insert(moved).result
    rewriter.modified(taken)
    return rewriter.modified(op)


@pattern(TransferWriteOp)
def write_to_cast(op: TransferWriteOp, rewriter: Rewriter) -> Outcome:
    return NoMatch("a vector.mask holds it") if enclosing_mask(op) else update_of_cast(op, rewriter)


PATTERNS = patterns_in(__name__)
