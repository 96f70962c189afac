"""Folds `vector.transfer_read` and `vector.transfer_write`."""

from __future__ import annotations

from sparse_opt.dialects.vector.masks import enclosing_mask, uniform_mask
from sparse_opt.dialects.vector.memory import bypass_cast
from sparse_opt.dialects.vector.transfer_maps import in_bounds_attr
from sparse_opt.dialects.vector.transfers import TransferOp, TransferReadOp, TransferWriteOp
from sparse_opt.ir import DYNAMIC, IN_PLACE, AffineDim, Folded, Value
from sparse_opt.ir.folding import folder


def is_masked(op: TransferOp) -> bool:
    return op.mask is not None or enclosing_mask(op) is not None


def same_place(first: TransferOp, second: TransferOp) -> bool:
    return (
        first.indices == second.indices
        and first.vector_type is second.vector_type
        and first.permutation_map is second.permutation_map
    )


def are_disjoint(first: TransferOp, second: TransferOp) -> bool:
    """Whether two transfers of one base are known to touch different elements."""
    if first.vector_type is not second.vector_type:
        return False
    if first.permutation_map is not second.permutation_map:
        return False
    type = first.vector_type
    along = zip(first.permutation_map.results, type.shape, type.scalable, strict=False)
    extents = {dim: None if scalable else size for dim, size, scalable in along}
    for dim, (a, b) in enumerate(zip(first.indices, second.indices, strict=True)):
        start, other, extent = a.constant_int, b.constant_int, extents.get(AffineDim(dim), 1)
        if start is not None and other is not None and extent and abs(start - other) >= extent:
            return True
    return False


@folder(TransferReadOp)
def fold_transfer_read(op: TransferReadOp) -> Folded:
    write = None if is_masked(op) else op.base.defined_by(TransferWriteOp)
    while write:
        if same_place(write, op) and all(write.bounded) and not write.mask:
            return write.value_to_store
        write = write.base.defined_by(TransferWriteOp) if are_disjoint(write, op) else None
    return IN_PLACE if _fold_bounds(op) or _drop_mask(op) or bypass_cast(op, op.base) else None


@folder(TransferWriteOp)
def fold_transfer_write(op: TransferWriteOp) -> Folded:
    if op.on_tensor and (unchanged := _tensor_that_was_read(op)):
        return unchanged
    changed = _fold_bounds(op) or _drop_mask(op) or (not op.on_tensor and bypass_cast(op, op.base))
    return IN_PLACE if changed else None


def _tensor_that_was_read(op: TransferWriteOp) -> Value | None:
    """If the write gives back that tensor: it puts a part back, or it copies all of it."""
    read = op.value_to_store.defined_by(TransferReadOp)
    if read is None or is_masked(op) or read.mask or read.base.type is not op.base.type:
        return None
    if read.base is op.base and same_place(read, op):
        return op.base
    copies_all = (
        op.vector_type.shape == op.base_type.shape
        and not any(op.vector_type.scalable)
        and all(start.constant_int == 0 for start in (*read.indices, *op.indices))
        and all(each.permutation_map.is_identity and all(each.bounded) for each in (read, op))
    )
    return read.base if copies_all else None


def _stays_inside(op: TransferOp, position: int) -> bool:
    dim = op.permutation_map.results[position]
    if not isinstance(dim, AffineDim) or op.vector_type.scalable[position]:
        return False
    size, start = op.base_type.shape[dim.position], op.indices[dim.position].constant_int
    if size == DYNAMIC or start is None:
        return False
    return start + op.vector_type.shape[position] <= size


def _fold_bounds(op: TransferOp) -> bool:
    flags = [known or _stays_inside(op, n) for n, known in enumerate(op.bounded)]
    along = [isinstance(e, AffineDim) for e in op.permutation_map.results]
    if all(flag for flag, moves in zip(flags, along, strict=True) if moves):
        flags = [True] * len(flags)
    changed = flags != op.bounded
    op.in_bounds = in_bounds_attr(flags)
    return changed


def _drop_mask(op: TransferOp) -> bool:
    if op.mask is None or not uniform_mask(op.mask):
        return False
    op.mask = None
    return True
