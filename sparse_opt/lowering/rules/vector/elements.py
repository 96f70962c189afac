"""Making vectors and rearranging them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence

from sparse_opt.dialects import llvm, vector
from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.dialects.vector.reshaping import integers
from sparse_opt.ir import (
    DenseElementsAttr,
    IntegerAttr,
    IntegerType,
    Op,
    Value,
    VectorType,
    i32,
    i64,
)
from sparse_opt.lowering.function import Lowering, lowers
from sparse_opt.lowering.rows import (
    Position,
    by_rows,
    in_memory,
    lane_count,
    lanewise,
    rearrange,
    row_positions,
    row_type,
)
from sparse_opt.lowering.types import alignment_of, size_of


def row_length(c: Lowering, type: VectorType) -> Mixed:
    count = type.shape[-1] if type.shape else 1
    return c.mul(c.op("intr.vscale", type=i64), count) if any(type.scalable) else count


def lane_numbers(c: Lowering, type: VectorType, element: IntegerType = i64) -> Value:
    """0, 1, 2 and so on, for a row of `type`."""
    row = row_type(type).replace(element=element)
    if any(row.scalable):
        return c.op("intr.stepvector", type=row)
    return c.constant(DenseElementsAttr(row, tuple(range(row.element_count))), row)


def first_lanes(c: Lowering, count: Mixed, type: VectorType) -> Value:
    """The mask for a row of `type` with `count` lanes set, which may be negative or too many."""
    bound = c.word(count)
    if c.program.options.narrow_masks:
        bound = c.op("intr.smin", bound, c.word(row_length(c, type)))
        bound = c.resize(c.op("intr.smax", bound, c.word(0)), i32)
    lanes = lane_numbers(c, type, bound.typed(IntegerType))
    return c.compare("slt", lanes, c.splat(bound, row_type(type)))


@lowers(vector.CreateMaskOp, vector.ConstantMaskOp)
def _mask(c: Lowering, op: vector.CreateMaskOp | vector.ConstantMaskOp) -> Value:
    type = op.output.typed(VectorType)
    if isinstance(op, vector.CreateMaskOp):
        *outer, last = c.all(op.bounds)
    else:
        *outer, last = map(c.word, op.mask_dim_sizes.values)
        if any(type.scalable) and last.constant_int:
            last = c.word(row_length(c, type))
    lanes = first_lanes(c, last, type)

    def row(at: Position) -> Value:
        mask = lanes
        for position, bound in zip(at, outer, strict=True):
            mask = c.select(c.compare("sgt", bound, position), mask, c.number(0, mask.type))
        return mask

    return by_rows(c, type, row)


@lowers(vector.StepOp)
def _step(c: Lowering, op: vector.StepOp) -> Value:
    return lane_numbers(c, op.output.typed(VectorType))


@lowers(vector.VectorScaleOp)
def _vscale(c: Lowering, op: vector.VectorScaleOp) -> Value:
    return c.op("intr.vscale", type=i64)


@lanewise("vector.fma")
def _fma(c: Lowering, op: Op, *operands: Value) -> Value:
    return c.op("intr.fmuladd", *operands)


@lanewise("vector.bitcast")
def _bitcast(c: Lowering, op: Op, row: Value) -> Value:
    return c.op("bitcast", row, type=row_type(op.result.typed(VectorType)))


@lowers(vector.BroadcastOp)
def _broadcast(c: Lowering, op: vector.BroadcastOp) -> Value:
    type, source = op.vector.typed(VectorType), op.source.type
    if not isinstance(source, VectorType):
        row = c.splat(c[op.source], row_type(type))
        return by_rows(c, type, lambda _: row)

    def row_from_source(at: Position) -> Value:
        along = zip(at[type.rank - source.rank :], source.shape[:-1], strict=False)
        row = c.member(c[op.source], *(position % size for position, size in along))
        return row if row.type is row_type(type) else c.splat(c.lane(row, 0), row_type(type))

    return by_rows(c, type, row_from_source)


def _split_position(
    c: Lowering, op: vector.PositionedOp, whole: VectorType
) -> tuple[list[Mixed], Mixed | None]:
    """The subscripts that pick rows, and that of the lane, if there is one."""
    # Any element will do for the poison subscript, -1.
    position = [c[item] if isinstance(item, Value) else max(item, 0) for item in op.position]
    if len(position) < whole.rank:
        return position, None
    return position[:-1], position[-1] if position else 0


def _static(position: Sequence[Mixed]) -> list[int] | None:
    numbers = [item for item in position if isinstance(item, int)]
    return numbers if len(numbers) == len(position) else None


def _part(c: Lowering, whole: Value, position: Sequence[Mixed]) -> Value:
    if (static := _static(position)) is not None:
        return c.member(whole, *static)
    type = llvm.member_type(whole.type, [0] * len(position))
    assert type is not None
    return c.load(c.address(in_memory(c, whole), whole.type, 0, *position), type)


@lowers(vector.ExtractOp)
def _extract(c: Lowering, op: vector.ExtractOp) -> Value:
    outer, lane = _split_position(c, op, op.source.typed(VectorType))
    part = _part(c, c[op.source], outer)
    if lane is None:
        return part
    element = c.lane(part, lane)
    return c.from_lanes([element]) if isinstance(op.output.type, VectorType) else element


@lowers(vector.InsertOp)
def _insert(c: Lowering, op: vector.InsertOp) -> Value:
    outer, lane = _split_position(c, op, op.dest.typed(VectorType))
    whole, part = c[op.dest], c[op.value_to_store]
    if lane is not None:
        element = c.lane(part, 0) if isinstance(part.type, VectorType) else part
        part = c.with_lane(_part(c, whole, outer), lane, element)
    if (static := _static(outer)) is not None:
        return llvm.insertvalue(c, whole, part, static) if static else part
    place = c.spill(whole)
    c.do("store", part, c.address(place, whole.type, 0, *outer))
    return c.load(place, whole.type)


@lowers(vector.FromElementsOp)
def _from_elements(c: Lowering, op: vector.FromElementsOp) -> Value:
    type, elements = op.dest.typed(VectorType), iter(c.all(op.elements))
    lanes = range(lane_count(type))
    return by_rows(c, type, lambda _: c.from_lanes([next(elements) for _ in lanes]))


@lowers(vector.ToElementsOp)
def _to_elements(c: Lowering, op: vector.ToElementsOp) -> list[Value]:
    type = op.source.typed(VectorType)
    rows = [c.member(c[op.source], *at) for at in row_positions(type)]
    return [c.lane(row, lane) for row in rows for lane in range(lane_count(type))]


def _regroup_scalable(c: Lowering, source: Value, type: VectorType) -> Value:
    """Row by row, or else through memory, with each element in whole bytes."""
    old = source.typed(VectorType)
    rows = [c.member(c[source], *at) for at in row_positions(old)]
    if row_type(old) is row_type(type):
        in_turn = iter(rows)
        return by_rows(c, type, lambda _: next(in_turn))
    element = rows[0].typed(VectorType).element
    stored = IntegerType(8 * size_of(element)) if isinstance(element, IntegerType) else element
    place = c.slot(row_type(old).replace(element=stored), len(rows))
    alignment, numbers = IntegerAttr(alignment_of(stored)), itertools.count()
    for n, row in enumerate(rows):
        address = c.address(place, stored, c.mul(row_length(c, old), n))
        c.do("store", c.resize(row, stored), address, alignment=alignment)

    def load(_: Position) -> Value:
        address = c.address(place, stored, c.mul(row_length(c, type), next(numbers)))
        wide = row_type(type).replace(element=stored)
        return c.resize(c.op("load", address, type=wide, alignment=alignment), element)

    return by_rows(c, type, load)


@lowers(vector.ShapeCastOp)
def _shape_cast(c: Lowering, op: vector.ShapeCastOp) -> Value:
    source, type = op.types
    if any(type.scalable):
        return _regroup_scalable(c, op.source, type)

    def origin(at: Position) -> tuple[Value, Sequence[int]]:
        flat = sum(n * math.prod(type.shape[dim + 1 :]) for dim, n in enumerate(at))
        sizes = enumerate(source.shape)
        return op.source, [flat // math.prod(source.shape[d + 1 :]) % size for d, size in sizes]

    return rearrange(c, type, origin)


@lowers(vector.TransposeOp)
def _transpose(c: Lowering, op: vector.TransposeOp) -> Value:
    order = op.permutation.values
    inverse = [order.index(dim) for dim in range(len(order))]
    return rearrange(c, op.types[1], lambda at: (op.source, [at[dim] for dim in inverse]))


@lowers(vector.ShuffleOp)
def _shuffle(c: Lowering, op: vector.ShuffleOp) -> Value:
    first = op.v1.typed(VectorType)
    count = first.shape[0] if first.rank else 1

    def origin(at: Position) -> tuple[Value, Sequence[int]]:
        pick = max(op.mask.values[at[0]], 0)
        return (op.v1, [pick, *at[1:]]) if pick < count else (op.v2, [pick - count, *at[1:]])

    return rearrange(c, op.vector.typed(VectorType), origin)


@lowers(vector.ExtractStridedSliceOp)
def _extract_slice(c: Lowering, op: vector.ExtractStridedSliceOp) -> Value:
    offsets = integers(op.offsets) + [0] * op.types[0].rank
    return rearrange(
        c, op.types[1], lambda at: (op.source, [n + offsets[dim] for dim, n in enumerate(at)])
    )


@lowers(vector.InsertStridedSliceOp)
def _insert_slice(c: Lowering, op: vector.InsertStridedSliceOp) -> Value:
    type, part = op.dest.typed(VectorType), op.value_to_store.typed(VectorType)
    extra = type.rank - part.rank
    offsets, sizes = integers(op.offsets), (1,) * extra + part.shape

    def origin(at: Position) -> tuple[Value, Sequence[int]]:
        inner = [position - offset for position, offset in zip(at, offsets, strict=True)]
        inside = all(0 <= position < size for position, size in zip(inner, sizes, strict=True))
        return (op.value_to_store, inner[extra:]) if inside else (op.dest, at)

    return rearrange(c, type, origin)


def _in_a_loop(
    c: Lowering, row: Value, count: Mixed, update: Callable[[Value, Value], Value]
) -> Value:
    """For a row of unknown length. `update` takes the row so far and a lane's number."""
    with c.loop(0, count, carry=[row]) as loop:
        loop.following = [update(loop.carried[0], loop.index)]
    return loop.carried[0]


@lanewise("vector.interleave")
def _interleave(c: Lowering, op: Op, first: Value, second: Value) -> Value:
    half, type = first.typed(VectorType), row_type(op.result.typed(VectorType))
    if not any(type.scalable):
        count = lane_count(half)
        return c.shuffle(first, second, [n // 2 + n % 2 * count for n in range(2 * count)])

    def place_pair(row: Value, n: Value) -> Value:
        even = c.mul(n, 2)
        row = c.with_lane(row, even, c.lane(first, n))
        return c.with_lane(row, c.add(even, 1), c.lane(second, n))

    return _in_a_loop(c, llvm.poison(c, type), row_length(c, half), place_pair)


@lanewise("vector.deinterleave")
def _deinterleave(c: Lowering, op: Op, source: Value) -> list[Value]:
    type = row_type(op.results[0].typed(VectorType))

    def every_other(start: int) -> Value:
        if not any(type.scalable):
            return c.shuffle(source, source, range(start, 2 * lane_count(type), 2))
        return _in_a_loop(
            c,
            llvm.poison(c, type),
            row_length(c, type),
            lambda row, n: c.with_lane(row, n, c.lane(source, c.add(c.mul(n, 2), start))),
        )

    return [every_other(0), every_other(1)]


def _start_of_part(c: Lowering, position: int, part: VectorType) -> Mixed:
    return c.mul(c.op("intr.vscale", type=i64), position) if any(part.scalable) else position


@lowers(vector.ScalableExtractOp)
def _scalable_extract(c: Lowering, op: vector.ScalableExtractOp) -> Value:
    whole, type = c[op.source], row_type(op.types[1])
    start = _start_of_part(c, op.pos.value, type)
    return _in_a_loop(
        c,
        llvm.poison(c, type),
        row_length(c, type),
        lambda row, n: c.with_lane(row, n, c.lane(whole, c.add(start, n))),
    )


@lowers(vector.ScalableInsertOp)
def _scalable_insert(c: Lowering, op: vector.ScalableInsertOp) -> Value:
    part, type = c[op.value_to_store], op.value_to_store.typed(VectorType)
    start = _start_of_part(c, op.pos.value, type)
    return _in_a_loop(
        c,
        c[op.dest],
        row_length(c, type),
        lambda row, n: c.with_lane(row, c.add(start, n), c.lane(part, n)),
    )
