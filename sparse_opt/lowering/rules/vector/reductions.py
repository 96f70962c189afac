"""Reductions, scans and products. Each result takes in its terms in the order of the loops."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from sparse_opt.dialects import arith, llvm, vector
from sparse_opt.ir import FloatType, Op, Type, Value, VectorType, element_type
from sparse_opt.lowering.function import Lowering, lowers
from sparse_opt.lowering.rows import Position, by_rows, lane_count, row_type
from sparse_opt.lowering.rules.arith import INSTRUCTIONS
from sparse_opt.lowering.types import UnlowerableError

if TYPE_CHECKING:
    from sparse_opt.dialects.vector import masking, products

# Those that are not named like the instruction that combines two lanes.
_REDUCTIONS = {
    "intr.maxnum": "fmax",
    "intr.minnum": "fmin",
    "intr.maximum": "fmaximum",
    "intr.minimum": "fminimum",
}

_Point: TypeAlias = Mapping[int, int]
"""A position in each loop, but for the one that the lanes of a row run along."""
_Rows: TypeAlias = Callable[[_Point], Value]


def _instruction(kind: str, type: Type) -> str:
    return INSTRUCTIONS[vector.combining_op(kind, element_type(type)).name]


def _reduce(
    c: Lowering,
    kind: str,
    row: Value,
    start: Value | None,
    mask: Value | None,
    fastmath: tuple[str, ...] = (),
) -> Value:
    type = element_type(row.type)
    if mask:
        row = c.select(mask, row, c.number(arith.neutral_number(kind, type), row.type))
    instruction, flags = _instruction(kind, type), None
    if isinstance(type, FloatType):
        reorder = ("reassoc",) * c.program.options.reassociate_fp_reductions
        flags = llvm.FastMathFlags(fastmath + reorder)
    reduction = _REDUCTIONS.get(instruction, instruction.removeprefix("intr."))
    mnemonic = f"intr.vector.reduce.{reduction}"
    if instruction in ("fadd", "fmul"):
        return c.op(mnemonic, start or c.number(kind == "mul", type), row, fastmathFlags=flags)
    total = c.op(mnemonic, row, type=type, fastmathFlags=flags)
    return c.op(instruction, total, start) if start else total


@lowers("vector.mask")
def _mask(c: Lowering, op: masking.MaskOp) -> list[Value]:
    """The rule of the op in it applies the mask."""
    if op.masked is None or isinstance(op.masked, vector.TransferOp | vector.GatherOp):
        raise UnlowerableError("cannot be lowered as it is; run --sparse-unmask-accesses first")
    c.apply_rule(op.masked)
    return c.all(op.masked.results)


def _mask_around(op: Op) -> Value | None:
    parent = op.parent_op
    return parent.operands[0] if parent and parent.name == "vector.mask" else None


@lowers(vector.ReductionOp)
def _reduction(c: Lowering, op: vector.ReductionOp) -> Value:
    mask = _mask_around(op)
    start = op.acc and c[op.acc]
    return _reduce(c, op.kind.value, c[op.vector], start, mask and c[mask], op.fastmath.flags)


def _elements(c: Lowering, value: Value) -> Callable[[Position], Value]:
    """The row or the element of an old vector at each position. A scalar is its own element."""
    type = value.type

    @cache
    def part(at: Position) -> Value:
        if not isinstance(type, VectorType):
            return c[value]
        if len(at) < type.rank:
            return c.member(c[value], *at)
        return c.lane(part(at[:-1]), at[-1]) if at else c.lane(c[value], 0)

    return part


def _rows(c: Lowering, value: Value, loops: Sequence[int], along: int, row: VectorType) -> _Rows:
    """For an operand whose dimensions run with `loops`: its values as loop `along` runs."""
    part = _elements(c, value)

    @cache
    def gather(at: tuple[int | None, ...]) -> Value:
        fixed = tuple(n for n in at if n is not None)
        if along not in loops:
            return c.splat(part(fixed), row)
        if along == loops[-1]:
            return part(fixed)
        lanes = range(lane_count(row))
        return c.from_lanes([part(tuple(lane if n is None else n for n in at)) for lane in lanes])

    return lambda point: gather(tuple(point.get(loop) for loop in loops))


def _points(space: VectorType, loops: Sequence[int]) -> Iterator[dict[int, int]]:
    if any(space.scalable[loop] for loop in loops):
        raise UnlowerableError("cannot be unrolled along a scalable dimension; use a fixed size")
    for at in itertools.product(*(range(space.shape[loop]) for loop in loops)):
        yield dict(zip(loops, at, strict=True))


def _accumulate(
    c: Lowering,
    op: products.ContractionOp | products.MultiDimReductionOp,
    factors: Sequence[tuple[Value, Sequence[int]]],
    kept: Sequence[int],
) -> Value:
    """Combines the products of `factors`, each given with its loops, into `op.acc`.

    Rows run along the last reduction if the factors' rows do, and else along the result's.
    """
    space, type, kind = op.mask_type, op.acc.type, op.kind.value
    element = c.llvm_type(element_type(type))
    reduced = [loop for loop in range(space.rank) if loop not in kept]
    if not space.rank:
        terms = [_elements(c, value)(()) for value in (op.acc, factors[0][0])]
        return c.op(_instruction(kind, element), *terms)
    is_dot = not kept or all(loops[-1:] == reduced[-1:] for _, loops in factors)
    along = reduced.pop() if is_dot else kept[-1]
    row = VectorType((space.shape[along],), element, (space.scalable[along],))
    sources = [_rows(c, value, loops, along, row) for value, loops in factors]
    mask = _mask_around(op)
    masks = _rows(c, mask, range(space.rank), along, row) if mask else None

    def term(point: _Point) -> Value:
        widening = "fpext" if isinstance(element, FloatType) else "sext"
        first, *second = (c.resize(source(point), element, widening) for source in sources)
        return c.op(_instruction("mul", element), first, *second) if second else first

    def total(at: Position, so_far: Value) -> Value:
        for inner in _points(space, reduced):
            point = {**dict(zip(kept, at, strict=False)), **inner}
            if is_dot:
                so_far = _reduce(c, kind, term(point), so_far, masks and masks(point))
            else:
                new = c.op(_instruction(kind, element), so_far, term(point))
                so_far = c.select(masks(point), new, so_far) if masks else new
        return so_far

    start = _elements(c, op.acc)
    if not isinstance(type, VectorType):
        return total((), start(()))
    if not is_dot:
        return by_rows(c, type, lambda at: total(at, start(at)))

    def dots(at: Position) -> Value:
        lanes = [(*at, lane)[: type.rank] for lane in range(lane_count(type))]
        return c.from_lanes([total(lane, start(lane)) for lane in lanes])

    return by_rows(c, type, dots)


@lowers("vector.contract")
def _contract(c: Lowering, op: products.ContractionOp) -> Value:
    if len({isinstance(element_type(value.type), FloatType) for value in op.operands}) > 1:
        raise UnlowerableError("mixes integers and floats; convert its factors first")
    left, right, kept = (list(map.positions or ()) for map in op.indexing_maps)
    return _accumulate(c, op, [(op.lhs, left), (op.rhs, right)], kept)


@lowers("vector.multi_reduction")
def _multi_reduction(c: Lowering, op: products.MultiDimReductionOp) -> Value:
    loops = list(range(op.mask_type.rank))
    kept = [loop for loop in loops if loop not in op.reduction_dims.values]
    return _accumulate(c, op, [(op.source, loops)], kept)


@lowers("vector.outerproduct")
def _outer_product(c: Lowering, op: products.OuterProductOp) -> Value:
    type, mask = op.output.typed(VectorType), _mask_around(op)
    whole, scalar = (op.rhs, op.lhs) if type.rank == 2 else (op.lhs, op.rhs)
    scalars, combine = _elements(c, scalar), _instruction(op.kind.value, type)

    def row(at: Position) -> Value:
        factors = c.splat(scalars(at), row_type(type)), c[whole]
        if op.acc is None:
            return c.op(_instruction("mul", type), *factors)
        old = c.member(c[op.acc], *at)
        if combine == "fadd":
            new = c.op("intr.fmuladd", *factors, old)
        else:
            new = c.op(combine, old, c.op(_instruction("mul", type), *factors))
        return c.select(c.member(c[mask], *at), new, old) if mask else new

    return by_rows(c, type, row)


def _from_elements(c: Lowering, type: VectorType, element: Callable[[Position], Value]) -> Value:
    lanes = range(lane_count(type))
    return by_rows(
        c, type, lambda at: c.from_lanes([element((*at, n)[: type.rank]) for n in lanes])
    )


@lowers("vector.scan")
def _scan(c: Lowering, op: products.ScanOp) -> list[Value]:
    """An inclusive scan starts from the first element, and not from the initial value."""
    type, dim, lag = op.source.typed(VectorType), op.reduction_dim.value, not op.inclusive.value
    source, initial = _elements(c, op.source), _elements(c, op.initial_value)
    totals: dict[Position, Value] = {}

    def running(at: Position) -> Value:
        others = at[:dim] + at[dim + 1 :]
        if at[dim]:
            term = source((*at[:dim], at[dim] - lag, *at[dim + 1 :]))
            totals[others] = c.op(_instruction(op.kind.value, type), totals[others], term)
        else:
            totals[others] = initial(others) if lag else source(at)
        return totals[others]

    scanned = _from_elements(c, type, running)
    return [scanned, _from_elements(c, op.initial_value.typed(VectorType), totals.__getitem__)]
