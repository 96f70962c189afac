"""Other descriptors for the same memory."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import llvm, memref
from sparse_opt.dialects.shaped.sizes import Mixed, mix
from sparse_opt.ir import MemRefType, Op, Value, i8
from sparse_opt.lowering.descriptors import Descriptor, row_major
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.rules.memref.allocation import contiguous, may_outlive_iteration, pointers


def _view(
    c: Lowering, op: Op, offset: Mixed, sizes: Sequence[Mixed], strides: Sequence[Mixed]
) -> Descriptor:
    """The result of `op`, in the memory of its first operand."""
    fields = [*pointers(c, op.operands[0]), offset, *sizes, *strides]
    return Descriptor.of(c, op.result.typed(MemRefType), fields)


def as_unranked(c: Lowering, source: Lowered, *, fresh: bool = False) -> Value:
    if isinstance(source, Value):
        return source
    return c.struct(c.word(len(source.sizes)), c.spill(source.pack(c), fresh=fresh))


@lowers(memref.CastOp, memref.MemorySpaceCastOp, memref.AssumeAlignmentOp)
def _cast(c: Lowering, op: Op) -> Lowered:
    source, type = c.lowered[op.operands[0]], op.result.type
    if not isinstance(type, MemRefType):
        return as_unranked(c, source, fresh=may_outlive_iteration(op))
    if isinstance(source, Descriptor):
        return Descriptor.of(c, type, source.fields)
    return Descriptor.unpack(c, c.load(c.member(source, 1), c.llvm_type(type)), type)


@lowers(memref.DistinctObjectsOp)
def _distinct_objects(c: Lowering, op: Op) -> list[Lowered]:
    return [c.lowered[value] for value in op.operands]


@lowers(memref.SubViewOp)
def _subview(c: Lowering, op: memref.SubViewOp) -> Descriptor:
    source, kept = c.memref(op.source), op.kept_dims or ()
    offsets, sizes, steps = (c.mixed(entries) for entries in op.box)
    strides = [c.mul(source.strides[dim], steps[dim]) for dim in kept]
    return _view(c, op, source.position(c, offsets), [sizes[dim] for dim in kept], strides)


@lowers(memref.ReinterpretCastOp)
def _reinterpret_cast(c: Lowering, op: memref.ReinterpretCastOp) -> Descriptor:
    (offset,), sizes, strides = (c.mixed(entries) for entries in op.box)
    return _view(c, op, offset, sizes, strides)


@lowers(memref.TransposeOp)
def _transpose(c: Lowering, op: memref.TransposeOp) -> Descriptor:
    source, order = c.memref(op.source), op.permutation.positions or ()
    sizes, strides = ([field[dim] for dim in order] for field in (source.sizes, source.strides))
    return _view(c, op, source.offset, sizes, strides)


@lowers(memref.ExpandShapeOp)
def _expand_shape(c: Lowering, op: memref.ExpandShapeOp) -> Descriptor:
    source, sizes = c.memref(op.src), c.mixed(op.output_sizes)
    strides: list[Mixed] = [] if op.groups else [1] * len(sizes)
    for group, stride in zip(op.groups, source.strides, strict=True):
        strides += [c.mul(stride, inner) for inner in row_major(c, [sizes[dim] for dim in group])]
    return _view(c, op, source.offset, sizes, strides)


@lowers(memref.CollapseShapeOp)
def _collapse_shape(c: Lowering, op: memref.CollapseShapeOp) -> Descriptor:
    source = c.memref(op.src)
    sizes = [c.product(source.sizes[dim] for dim in group) for group in op.groups]
    # The stride of a dimension of size 1 may be anything.
    innermost = [
        next((dim for dim in reversed(group) if source.sizes[dim] != 1), group[-1])
        for group in op.groups
    ]
    return _view(c, op, source.offset, sizes, [source.strides[dim] for dim in innermost])


def _unranked_reshape(c: Lowering, op: memref.ReshapeOp) -> Value:
    """Writes the descriptor to the stack, the last dimension first."""
    shape = c.memref(op.shape)
    rank = c.word(shape.sizes[0])
    # No index is wider than two pointers.
    place = c.slot(llvm.ArrayType(2, llvm.ptr), c.add(c.mul(rank, 2), 2), fresh=True)
    for position, pointer in enumerate(pointers(c, op.source)):
        c.do("store", pointer, c.address(place, llvm.ptr, position))
    offset = c.address(place, llvm.ptr, 2)
    c.do("store", c.word(0), offset)
    with c.loop(0, rank, carry=[c.word(1)]) as loop:
        (stride,), after = loop.carried, c.op("sub", rank, loop.index)
        size = c.resize(c.load(shape.address(c, [c.add(after, -1)]), shape.element), c.index)
        c.do("store", size, c.address(offset, c.index, after))
        c.do("store", stride, c.address(offset, c.index, c.add(after, rank)))
        loop.following = [c.op("mul", stride, size)]
    return c.struct(rank, place)


@lowers(memref.ReshapeOp)
def _reshape(c: Lowering, op: memref.ReshapeOp) -> Lowered:
    type, shape = op.result.type, c.memref(op.shape)
    if not isinstance(type, MemRefType):
        return _unranked_reshape(c, op)
    listed = [c.load(shape.address(c, [dim]), shape.element) for dim in range(type.rank)]
    return contiguous(
        c, type, *pointers(c, op.source), [c.resize(size, c.index) for size in listed]
    )


@lowers(memref.ViewOp)
def _view_of_bytes(c: Lowering, op: memref.ViewOp) -> Descriptor:
    source, type, dynamic = c.memref(op.source), op.result.typed(MemRefType), c.all(op.sizes)
    start = c.address(source.aligned, i8, c[op.byte_shift])
    return contiguous(c, type, source.allocated, start, mix(type.shape, dynamic))
