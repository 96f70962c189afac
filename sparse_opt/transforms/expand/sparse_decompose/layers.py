"""Ops on whole tensors, as kernels and loops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from sparse_opt.dialects import arith, linalg, memref, scf, sparse_tensor, tensor
from sparse_opt.dialects import math as math_ops
from sparse_opt.dialects.linalg.packing import PackOp, UnPackOp
from sparse_opt.dialects.linalg.whole_ops import SoftmaxOp
from sparse_opt.dialects.shaped.sizes import Mixed, as_value, dynamic_part, static_part
from sparse_opt.formats import is_sparse
from sparse_opt.ir import (
    DYNAMIC,
    AffineMap,
    Builder,
    FloatType,
    MemRefType,
    Op,
    ShapedType,
    TensorType,
    Type,
    Value,
    element_type,
    end_of,
    index,
)
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.sparse_decompose.rules import replace_each


def decompose(root: Op) -> None:
    replace_each(root, [_softmax, _pack, _unpack, _gather, _scatter])


def _dense(b: Builder, op: Op, value: Value) -> Value:
    if not is_sparse(value.type):
        return value
    op.remark(f"'{op.name}' runs on a dense copy of a sparse tensor, since it has no sparse form")
    return sparse_tensor.convert(b, value, value.type.replace(encoding=None))


def _replace(b: Rewriter, op: Op, dense: Value) -> Outcome:
    type = op.result.type
    convert = sparse_tensor.convert if is_sparse(type) else tensor.cast_if_needed
    return b.replace(op, convert(b, dense, type))


def _empty(b: Builder, sizes: Sequence[Mixed], element: Type) -> Value:
    return tensor.empty(b, TensorType(static_part(sizes), element), dynamic_part(sizes))


def _destination(b: Builder, given: Value) -> Value:
    if not is_sparse(given.type):
        return given
    return _empty(b, tensor.mixed_sizes(b, given), element_type(given.type))


def _kernel(
    b: Builder,
    inputs: Sequence[Value],
    output: Value,
    maps: Sequence[AffineMap],
    compute: Callable[..., Value],
) -> Value:
    """The loops that the output lacks are reductions. Gives the result, or else the buffer."""
    loops = range(maps[-1].dim_count)
    kinds = [
        linalg.PARALLEL if n in (maps[-1].positions or ()) else linalg.REDUCTION for n in loops
    ]
    op = linalg.generic(b, inputs, [output], maps, kinds)
    with b.at(end_of(op.body)):
        linalg.yield_(b, [compute(*op.body.arguments)])
    return op.result if op.results else output


def _tabulate(b: Builder, output: Value, element: Callable[[list[Value]], Value]) -> Value:
    rank = output.typed(ShapedType).rank
    maps = [AffineMap.identity(rank)]
    return _kernel(
        b, [], output, maps, lambda _: element([linalg.index(b, n) for n in range(rank)])
    )


@pattern(SoftmaxOp)
def _softmax(op: SoftmaxOp, b: Rewriter) -> Outcome:
    """Each row is shifted by its maximum first, so that no exponential overflows."""
    type, on_buffers = op.input.typed(ShapedType), not op.results
    if not isinstance(type.element, FloatType) or element_type(op.output.type) is not type.element:
        return NoMatch("it needs one float type for its input and its output")
    if isinstance(type, MemRefType) != on_buffers:
        return NoMatch("it needs two tensors, or two memrefs")
    scores, others = _dense(b, op, op.input), list(range(type.rank))
    others.remove(op.dimension.value)
    each, row = AffineMap.identity(type.rank), AffineMap.projection(type.rank, others)
    shape, dim = tuple(type.shape[n] for n in others), memref.dim if on_buffers else tensor.dim
    sizes = [dim(b, scores, n) for n in others if type.shape[n] == DYNAMIC]

    def for_each_row(start: float, source: Value, combine: Callable[..., Value]) -> Value:
        if on_buffers:
            blank = memref.alloc(b, MemRefType(shape, type.element), sizes)
        else:
            blank = tensor.empty(b, TensorType(shape, type.element), sizes)
        totals = linalg.fill(b, arith.number(b, start, type.element), blank)
        return _kernel(b, [source], totals, [each, row], lambda x, total: combine(b, total, x))

    def weigh(score: Value, peak: Value, _: Value) -> Value:
        return math_ops.exp(b, arith.subf(b, score, peak))

    peaks = for_each_row(-math.inf, scores, arith.maximumf)
    weights = _kernel(b, [scores, peaks], _destination(b, op.output), [each, row, each], weigh)
    sums = for_each_row(0, weights, arith.addf)
    shares = _kernel(b, [sums], weights, [row, each], lambda sum, part: arith.divf(b, part, sum))
    if not on_buffers:
        return _replace(b, op, shares)
    for scratch in (peaks, sums):
        memref.dealloc(b, scratch)
    return b.erase(op)


@pattern(PackOp)
def _pack(op: PackOp, b: Rewriter) -> Outcome:
    source, rank, tiled = _dense(b, op, op.source), op.plain_type.rank, op.inner_dims_pos.values
    tiles = [as_value(b, tile) for tile in op.tiles]
    limits = {dim: tensor.dim(b, source, dim) for dim in tiled if op.padding_value}

    def element(point: list[Value]) -> Value:
        place = [point[op.outer_order.index(dim)] for dim in range(rank)]
        for dim, tile, offset in zip(tiled, tiles, point[rank:], strict=True):
            place[dim] = arith.addi(b, arith.muli(b, place[dim], tile), offset)
        if op.padding_value is None:
            return tensor.extract(b, source, place)
        is_inside = arith.bool_constant(b, True)
        for dim, limit in limits.items():
            is_inside = arith.andi(b, is_inside, arith.cmpi(b, "ult", place[dim], limit))
        branch = scf.if_(b, is_inside, [op.padding_value.type])
        with branch.then():
            branch.yield_(tensor.extract(b, source, place))
        with branch.otherwise():
            branch.yield_(op.padding_value)
        return branch.results[0]

    return _replace(b, op, _tabulate(b, _destination(b, op.dest), element))


@pattern(UnPackOp)
def _unpack(op: UnPackOp, b: Rewriter) -> Outcome:
    source = _dense(b, op, op.source)
    tiles = {dim: as_value(b, n) for dim, n in zip(op.inner_dims_pos.values, op.tiles, strict=True)}

    def element(point: list[Value]) -> Value:
        outer = [
            arith.divui(b, point[dim], tiles[dim]) if dim in tiles else point[dim]
            for dim in op.outer_order
        ]
        inner = [arith.remui(b, point[dim], tile) for dim, tile in tiles.items()]
        return tensor.extract(b, source, [*outer, *inner])

    return _replace(b, op, _tabulate(b, _destination(b, op.dest), element))


def _indexed_place(
    b: Builder, indices: Value, dims: Sequence[int], rank: int, point: Sequence[Value]
) -> list[Value]:
    """Where in a whole of that rank the element lies that is at `point` among its listed parts."""
    lead = indices.typed(ShapedType).rank - 1
    place, is_reduced = list(point[lead:]), len(point) - lead < rank
    for column, dim in enumerate(dims):
        listed = tensor.extract(b, indices, [*point[:lead], arith.index_constant(b, column)])
        place[dim : dim + (not is_reduced)] = [arith.cast(b, listed, index)]
    return place


@pattern(tensor.GatherOp)
def _gather(op: tensor.GatherOp, b: Rewriter) -> Outcome:
    source, indices, dims = (
        _dense(b, op, op.source),
        _dense(b, op, op.indices),
        op.gather_dims.values,
    )
    sizes, type = tensor.mixed_sizes(b, source), op.output.typed(TensorType)
    lead = tensor.mixed_sizes(b, indices)[:-1]
    is_reduced = len(lead) + len(sizes) > type.rank
    part = [1 if d in dims else n for d, n in enumerate(sizes) if not (is_reduced and d in dims)]

    def element(point: list[Value]) -> Value:
        return tensor.extract(b, source, _indexed_place(b, indices, dims, len(sizes), point))

    return _replace(b, op, _tabulate(b, _empty(b, [*lead, *part], type.element), element))


@pattern(tensor.ScatterOp)
def _scatter(op: tensor.ScatterOp, b: Rewriter) -> Outcome:
    source, dest, indices = (_dense(b, op, value) for value in op.operands)
    sizes = [as_value(b, size) for size in tensor.mixed_sizes(b, source)]
    rank, zero = dest.typed(TensorType).rank, arith.index_constant(b, 0)

    def insert_all(whole: Value, point: list[Value]) -> Value:
        if len(point) == len(sizes):
            place = _indexed_place(b, indices, op.scatter_dims.values, rank, point)
            return tensor.insert(b, tensor.extract(b, source, point), whole, place)
        with scf.for_(b, zero, sizes[len(point)], carry=[whole]) as loop:
            loop.yield_(insert_all(loop.carried[0], [*point, loop.index]))
        return loop.results[0]

    return _replace(b, op, insert_all(dest, []))
