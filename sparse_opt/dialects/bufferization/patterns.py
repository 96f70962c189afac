"""Canonicalization of the bufferization dialect."""

from __future__ import annotations

from sparse_opt.dialects import bufferization, memref, tensor
from sparse_opt.dialects.bufferization import (
    AllocTensorOp,
    ToBufferOp,
    ToTensorOp,
)
from sparse_opt.dialects.bufferization.stores import Stores
from sparse_opt.dialects.shaped.sizes import dynamic_queried_dim, refined, size_operand
from sparse_opt.dialects.tensor.patterns.sizes import update_of_cast
from sparse_opt.ir import MemRefType, TensorType, before
from sparse_opt.rewrite import REWRITTEN, NoMatch, Outcome, Rewriter, pattern, patterns_in


@pattern(AllocTensorOp)
def alloc_tensor_with_constant_sizes(op: AllocTensorOp, rewriter: Rewriter) -> Outcome:
    if not any(size.constant for size in op.dynamic_sizes):
        return NoMatch("no size is a constant")
    type, sizes = refined(op.tensor.typed(TensorType), op.dynamic_sizes)
    if type is op.tensor.type:
        return NoMatch("the constant sizes are negative")
    fresh = bufferization.alloc_tensor(rewriter, type, sizes, memory_space=op.memory_space)
    return rewriter.replace(op, tensor.cast(rewriter, fresh, op.tensor.type))


@pattern(tensor.DimOp)
def dim_of_alloc_tensor(op: tensor.DimOp, rewriter: Rewriter) -> Outcome:
    alloc, dim = op.source.defined_by(AllocTensorOp), dynamic_queried_dim(op.source, op.index)
    if alloc is None or dim is None:
        return NoMatch("the size is not one of an allocation")
    if alloc.copy:
        return rewriter.replace(op, tensor.dim(rewriter, alloc.copy, dim))
    return rewriter.replace(op, size_operand(op.source.typed(TensorType), alloc.dynamic_sizes, dim))


@pattern(tensor.DimOp)
def dim_of_to_tensor(op: tensor.DimOp, rewriter: Rewriter) -> Outcome:
    bridge = op.source.defined_by(ToTensorOp)
    if bridge is None:
        return NoMatch("the source does not come from a buffer")
    return rewriter.replace(op, memref.dim(rewriter, bridge.buffer, op.index))


@pattern(memref.DimOp)
def dim_of_to_buffer(op: memref.DimOp, rewriter: Rewriter) -> Outcome:
    bridge = op.source.defined_by(ToBufferOp)
    if bridge is None:
        return NoMatch("the source does not come from a tensor")
    return rewriter.replace(op, tensor.dim(rewriter, bridge.tensor, op.index))


@pattern(ToBufferOp)
def to_buffer_of_cast(op: ToBufferOp, rewriter: Rewriter) -> Outcome:
    cast = op.tensor.defined_by(tensor.CastOp)
    if cast is None or not isinstance(cast.source.type, TensorType) or cast.source.type.encoding:
        return NoMatch("the tensor is not a cast of a ranked, dense one")
    type = op.buffer.type
    if isinstance(type, MemRefType):
        exact = type.replace(shape=cast.source.type.shape)
    else:
        exact = MemRefType(cast.source.type.shape, cast.source.type.element)
    if not memref.are_cast_compatible(exact, type):
        return NoMatch("the buffer cannot be cast")
    buffer = bufferization.to_buffer(rewriter, cast.source, exact, read_only=op.read_only)
    return rewriter.replace(op, memref.cast(rewriter, buffer, type))


@pattern(ToBufferOp)
def to_buffer_of_to_tensor(op: ToBufferOp, rewriter: Rewriter) -> Outcome:
    bridge = op.tensor.defined_by(ToTensorOp)
    if bridge is None or not memref.can_cast_or_copy(bridge.buffer.type, op.buffer.type):
        return NoMatch("the tensor does not come from a buffer of a like type")
    return rewriter.replace(op, memref.cast_or_copy(rewriter, bridge.buffer, op.buffer.type))


@pattern(ToBufferOp)
def loads_of_to_buffer(op: ToBufferOp, rewriter: Rewriter) -> Outcome:
    """Reads from the tensor itself where no store can come first.

    The buffers of one tensor alias, so the first of them does the work for all.
    """
    source = op.tensor
    bridges = (user for user in source.users if isinstance(user, ToBufferOp))
    if next(bridges) is not op or not isinstance(source.type, TensorType):
        return NoMatch("another buffer of the tensor comes first")
    buffers = [op.buffer, *(bridge.buffer for bridge in bridges)]
    stores = Stores(source, buffers)
    loads = [user for buffer in buffers for user in buffer.users if isinstance(user, memref.LoadOp)]
    early = [load for load in loads if not stores.may_precede(load)]
    for load in early:
        rewriter.point, rewriter.loc = before(load), load.loc
        rewriter.replace(load, tensor.extract(rewriter, source, load.indices))
    return REWRITTEN if early else NoMatch("a store may come before each load")


PATTERNS = [
    *patterns_in(__name__),
    pattern(bufferization.MaterializeInDestinationOp)(update_of_cast),
]
ON_DEMAND = {"ownership_patterns": ("clone", "dealloc")}
