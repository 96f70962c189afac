"""Finds the loops that store the sum of a vector for each index, and a factor of all its lanes."""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf, vector
from sparse_opt.ir import Op, Value, VectorType
from sparse_opt.sparsifier.emit.loops import is_kernel_loop
from sparse_opt.targets._loops import aliasing, kernels

WAYS = 4
"""How many iterations make a batch."""


class StoredSum(NamedTuple):
    loop: scf.ForOp
    """Running any of its iterations again changes nothing."""
    reduction: vector.ReductionOp
    store: memref.StoreOp
    factor: memref.LoadOp | None
    """An element at the loop's index to which every lane is proportional."""

    @staticmethod
    def in_loop(loop: scf.ForOp) -> StoredSum | None:
        if loop.results or not is_kernel_loop(loop) or not kernels.is_counting(loop):
            return None
        if any(op.regions and (op.results or not isinstance(op, scf.IfOp)) for op in loop.body):
            return None  # A sum in a loop of its own is too long to gain, or to copy.
        reductions = [op for op in loop.body if isinstance(op, vector.ReductionOp)]
        if len(reductions) != 1 or not _is_plain_sum(loop, reductions[0]):
            return None
        (reduction,) = reductions
        (store,) = reduction.result.users
        if not _is_next_place(loop, store) or not _reads_no_result(loop):
            return None
        assert isinstance(store, memref.StoreOp)
        loads = (op for op in loop.body if isinstance(op, memref.LoadOp))
        factors = (load for load in loads if _is_factor(loop, load, reduction))
        return StoredSum(loop, reduction, store, next(factors, None))


def _is_plain_sum(loop: scf.ForOp, op: vector.ReductionOp) -> bool:
    type = op.vector.typed(VectorType)
    return (
        op.kind.value == "add"
        and "reassoc" in op.fastmath.flags
        and type.element in kernels.WIDE_FLOATS
        and not any(type.scalable)
        and type.element_count >= WAYS
        and type.element_count.bit_count() == 1
        and op.result.has_one_use
        and not (op.acc and loop.defines(op.acc))
    )


def _is_next_place(loop: scf.ForOp, op: Op) -> bool:
    """Whether `op` stores along a row, an element in each iteration."""
    if not isinstance(op, memref.StoreOp) or op.block is not loop.body or not op.indices:
        return False
    *row, column = op.operands[1:]
    is_along = column is loop.induction_var and not any(map(loop.defines, row))
    return is_along and vector.has_unit_stride(op.memref.type)


def _reads_no_result(loop: scf.ForOp) -> bool:
    """Also that the loop has no other effect than its stores, each to a buffer of its own."""
    accesses = kernels.accesses(loop)
    if accesses is None or not all(_is_next_place(loop, store) for store in accesses.stores):
        return False
    read = [load.operands[0] for load in accesses.loads]
    written = [store.memref for store in accesses.stores]
    return all(
        aliasing.are_disjoint(buffer, other)
        for number, buffer in enumerate(written)
        for other in (*read, *written[:number])
    )


def _is_factor(loop: scf.ForOp, op: memref.LoadOp, reduction: vector.ReductionOp) -> bool:
    """Whether `op` streams a number that scales the reduced vector, and has no other use."""
    if not kernels.streams(loop, op) or op.result.type is not reduction.result.type:
        return False
    scaled = {op.result}
    for user in loop.body:
        if user is not reduction and any(operand in scaled for operand in user.operands):
            if not _keeps_proportion(user, scaled):
                return False
            scaled.add(user.result)
    stays_inside = all(user.block is loop.body for value in scaled for user in value.users)
    is_packed = vector.has_unit_stride(op.memref.type)
    return reduction.vector in scaled and stays_inside and is_packed


def _keeps_proportion(op: Op, scaled: set[Value]) -> bool:
    """Whether its result is proportional to whatever the values in `scaled` are."""
    if isinstance(op, vector.BroadcastOp | arith.NegFOp | arith.MulFOp):
        return sum(operand in scaled for operand in op.operands) == 1
    if isinstance(op, arith.AddFOp | arith.SubFOp | arith.SelectOp):
        return all(term in scaled or arith.is_zero(term) for term in op.operands[-2:])
    return False
