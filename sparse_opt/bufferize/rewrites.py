"""What each op on tensors becomes, once it may overwrite its destination."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from sparse_opt.bufferize.accesses import is_structured
from sparse_opt.bufferize.buffer_types import slice_type
from sparse_opt.bufferize.emitter import Emitter
from sparse_opt.bufferize.options import is_tensor
from sparse_opt.dialects import arith, bufferization, memref, tensor
from sparse_opt.dialects.memref import layouts
from sparse_opt.dialects.shaped.sizes import Mixed, as_value, dynamic_dims
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    AffineSymbol,
    Block,
    MemRefType,
    Op,
    Region,
    ShapedType,
    Value,
    before,
    element_type,
    end_of,
)

if TYPE_CHECKING:
    from sparse_opt.dialects.scf.forall import ForallOp

Rewrite = Callable[[Any, Emitter], Sequence[Value]]
"""Builds what replaces an op, and gives a buffer for each tensor result."""


def _same_op(op: Op, b: Emitter) -> Sequence[Value]:
    """The op takes buffers just as well; if it gives tensors, it has updated its last ones."""
    tensors = [n for n, type in enumerate(op.operand_types) if is_tensor(type)]
    operands = [b.buffer(value) for value in op.operands]
    updates = any(map(is_tensor, op.result_types))
    regions = [region.take() for region in op.regions]
    fresh = b.insert(op.with_parts(operands, () if updates else op.result_types, regions))
    return [operands[n] for n in tensors[-len(op.results) :]] if updates else fresh.results


def _constant(op: Op, b: Emitter) -> Sequence[Value]:
    type = b.types[op.result]
    assert isinstance(type, MemRefType)
    return [memref.get_global(b, b.constants.global_for(op, type))]


def _select(op: Op, b: Emitter) -> Sequence[Value]:
    return [arith.select(b, *(b.buffer(value, b.types[op.result]) for value in op.operands))]


def _alloc_tensor(op: bufferization.AllocTensorOp, b: Emitter) -> Sequence[Value]:
    if op.copy is None:
        return [b.allocate(b.types[op.tensor], op.dynamic_sizes)]
    source = b.buffer(op.copy)
    fresh = b.allocate(b.types[op.tensor], memref.dynamic_sizes(b, source))
    memref.copy(b, source, fresh)
    return [fresh]


def _dealloc_tensor(op: bufferization.DeallocTensorOp, b: Emitter) -> Sequence[Value]:
    memref.dealloc(b, b.buffer(op.tensor))
    return []


def _materialize(op: bufferization.MaterializeInDestinationOp, b: Emitter) -> Sequence[Value]:
    dest = b.buffer(op.dest)
    memref.copy(b, b.buffer(op.source), dest)
    return [dest] * len(op.results)


def _insert(op: tensor.InsertOp, b: Emitter) -> Sequence[Value]:
    dest = b.buffer(op.dest)
    memref.store(b, op.scalar, dest, op.indices)
    return [dest]


def _extract_slice(op: tensor.ExtractSliceOp, b: Emitter) -> Sequence[Value]:
    return [memref.subview(b, b.buffer(op.source), *op.box, b.types[op.output])]


def _insert_slice(op: tensor.SliceInsertionOp, b: Emitter) -> Sequence[Value]:
    dest = b.buffer(op.dest)
    part = memref.subview(b, dest, *op.box, slice_type(op, dest.typed(MemRefType)))
    memref.copy(b, b.buffer(op.source), part)
    return [dest]


def _parallel_insert_slice(op: tensor.ParallelInsertSliceOp, b: Emitter) -> Sequence[Value]:
    assert op.parent_op is not None
    with b.at(before(op.parent_op)):
        _insert_slice(op, b)
    return []


def _forall(op: ForallOp, b: Emitter) -> Sequence[Value]:
    """The body works on the buffers of the shared tensors themselves."""
    buffers, shared = [b.buffer(value) for value in op.shared_outs], op.region_out_args
    for argument, buffer in zip(shared, buffers, strict=True):
        argument.replace_uses(buffer)
    op.body.erase_argument(*(argument.index for argument in shared))
    loop = b.insert(op.with_parts(op.operands, (), [op.region.take()]))
    loop.shared_outs = []
    return buffers


def _expand_shape(op: tensor.ExpandShapeOp, b: Emitter) -> Sequence[Value]:
    source, type = b.buffer(op.src), b.types[op.output]
    return [memref.expand_shape(b, source, op.groups, op.output_sizes, type)]


def _collapse_shape(op: tensor.CollapseShapeOp, b: Emitter) -> Sequence[Value]:
    source = b.buffer(op.src)
    if layouts.collapsed_type(source.typed(MemRefType), op.groups, sure=True) is None:
        source = b.contiguous(source)
    return [memref.collapse_shape(b, source, op.groups)]


def _reshape(op: tensor.ReshapeOp, b: Emitter) -> Sequence[Value]:
    source, shape = b.buffer(op.source), b.buffer(op.shape)
    if isinstance(source.type, MemRefType) and source.type.layout:
        source = b.contiguous(b.buffer(op.source))  # mlir-opt asks for the buffer anew.
    return [memref.reshape(b, source, shape, b.types[op.output])]


def _from_elements(op: tensor.FromElementsOp, b: Emitter) -> Sequence[Value]:
    fresh, shape = b.allocate(b.types[op.output]), op.output.typed(ShapedType).shape
    numbers = arith.index_constants(b, range(max(shape, default=0)))
    points = product(*(numbers[:size] for size in shape))
    for element, point in zip(op.elements, points, strict=True):
        memref.store(b, element, fresh, point)
    return [fresh]


def _filled(b: Emitter, result: Value, sizes: Sequence[Value], source: Block | Value) -> Value:
    """A new buffer for `result`, with one value or with what a block yields for each element."""
    from sparse_opt.dialects import linalg  # noqa: PLC0415 - slow to load, and rarely needed

    fresh = b.allocate(b.types[result], sizes)
    body = Block([element_type(result.type)], b.loc)
    b.create(linalg.MapOp, (), [fresh], regions=[Region(body)])
    with b.at(end_of(body)):
        if isinstance(source, Block):
            for argument in source.arguments:
                argument.replace_uses(linalg.index(b, argument.index))
            for op in list(source)[:-1]:
                b.insert(op.detach())
            source = source.terminator.operands[0]
        linalg.yield_(b, [source])
    return fresh


def _sum(b: Emitter, terms: Sequence[Mixed]) -> Mixed:
    from sparse_opt.dialects import affine  # noqa: PLC0415 - slow to load, and rarely needed

    first, *rest = map(AffineSymbol, range(len(terms)))
    return affine.folded_apply(b, AffineMap(0, len(terms), (sum(rest, first + 0),)), terms)


def _sizes(b: Emitter, buffer: Value) -> list[Mixed]:
    shape = buffer.typed(MemRefType).shape
    return [memref.dim(b, buffer, n) if size == DYNAMIC else size for n, size in enumerate(shape)]


def _pad(op: tensor.PadOp, b: Emitter) -> Sequence[Value]:
    source, low, high = b.buffer(op.source), op.mixed_low, op.mixed_high
    sizes = [
        as_value(b, _sum(b, [memref.dim(b, source, n), low[n], high[n]]))
        for n in dynamic_dims(op.output.typed(ShapedType))
    ]
    fresh = _filled(b, op.output, sizes, op.region.entry)
    memref.copy(b, source, memref.subview(b, fresh, low, _sizes(b, source), [1] * len(low)))
    return [fresh]


def _concat(op: tensor.ConcatOp, b: Emitter) -> Sequence[Value]:
    type, dim = op.output.typed(ShapedType), op.dim.value
    sources = [b.buffer(value) for value in op.inputs]
    shapes = [_sizes(b, source) for source in sources]
    sizes = [
        as_value(b, _sum(b, [shape[n] for shape in shapes]) if n == dim else shapes[0][n])
        for n in dynamic_dims(type)
    ]
    fresh = b.allocate(b.types[op.output], sizes)
    offsets: list[Mixed] = [0] * type.rank
    for position, (source, shape) in enumerate(zip(sources, shapes, strict=True)):
        if position:
            offsets[dim] = _sum(b, [offsets[dim], shapes[position - 1][dim]])
        memref.copy(b, source, memref.subview(b, fresh, offsets, shape, [1] * type.rank))
    return [fresh]


_REWRITES: dict[str, Rewrite] = {
    "arith.constant": _constant,
    "arith.select": _select,
    "bufferization.alloc_tensor": _alloc_tensor,
    "bufferization.dealloc_tensor": _dealloc_tensor,
    "bufferization.materialize_in_destination": _materialize,
    "linalg.softmax": _same_op,
    "scf.forall": _forall,
    "tensor.cast": lambda op, b: [memref.cast_if_needed(b, b.buffer(op.source), b.types[op.dest])],
    "tensor.collapse_shape": _collapse_shape,
    "tensor.concat": _concat,
    "tensor.dim": lambda op, b: [memref.dim(b, b.buffer(op.source), op.index)],
    "tensor.empty": lambda op, b: [b.allocate(b.types[op.output], op.dynamic_sizes)],
    "tensor.expand_shape": _expand_shape,
    "tensor.extract": lambda op, b: [memref.load(b, b.buffer(op.tensor), op.indices)],
    "tensor.extract_slice": _extract_slice,
    "tensor.from_elements": _from_elements,
    "tensor.generate": lambda op, b: [_filled(b, op.output, op.dynamic_extents, op.body.entry)],
    "tensor.insert": _insert,
    "tensor.insert_slice": _insert_slice,
    "tensor.pad": _pad,
    "tensor.parallel_insert_slice": _parallel_insert_slice,
    "tensor.rank": lambda op, b: [memref.rank(b, b.buffer(op.tensor))],
    "tensor.reshape": _reshape,
    "tensor.splat": lambda op, b: [_filled(b, op.aggregate, op.dynamic_sizes, op.input)],
    "vector.gather": _same_op,
    "vector.scatter": _same_op,
    "vector.transfer_read": _same_op,
    "vector.transfer_write": _same_op,
}


def rewrite_of(op: Op) -> Rewrite | None:
    return _same_op if is_structured(op) else _REWRITES.get(op.name)
