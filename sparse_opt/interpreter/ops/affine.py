"""The affine dialect."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from sparse_opt.dialects import affine
from sparse_opt.dialects.affine.dma import DmaStartOp
from sparse_opt.dialects.affine.index_ops import basis
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.dialects.affine.parallel import ParallelOp
from sparse_opt.interpreter.combining import combiner, neutral
from sparse_opt.interpreter.faults import Unsupported
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.memory import View
from sparse_opt.interpreter.ops.memref import transfer
from sparse_opt.interpreter.ops.scf import choice
from sparse_opt.ir import Op, VectorType
from sparse_opt.ir.attributes import wrap_signed


def _results(applied: Applied, frame: Frame) -> Callable[[], list[int]]:
    map, operands = applied.map, frame.reader(applied.operands)

    def evaluate() -> list[int]:
        values = operands()
        results = map.evaluate(values[: map.dim_count], values[map.dim_count :])
        return [wrap_signed(result, 64) for result in results]

    return evaluate


@runs(affine.ApplyOp, affine.MinOp, affine.MaxOp)
def _apply(op: Op, frame: Frame) -> Function:
    results, choose = _results(Applied.of(op), frame), max if isinstance(op, affine.MaxOp) else min
    return lambda *_: choose(results())


@runs(affine.LoadOp)
def _load(op: affine.LoadOp, frame: Frame) -> Function:
    subscripts = _results(Applied(op.map, op.indices), frame)
    return lambda view, *_: view.load(*subscripts())


@runs(affine.StoreOp)
def _store(op: affine.StoreOp, frame: Frame) -> Function:
    subscripts = _results(Applied(op.map, op.indices), frame)
    return lambda value, view, *_: view.store(value, *subscripts())


def _lanes(op: affine.AccessOp, type: VectorType, frame: Frame) -> Callable[[View], View]:
    """From a memref to the part of it that a vector is read from or written to."""
    subscripts, rank = _results(Applied(op.map, op.indices), frame), len(op.map.results)
    sizes, dims = (1,) * (rank - type.rank) + type.shape, range(rank - type.rank, rank)
    return lambda view: view.box(tuple(subscripts()), sizes, (1,) * rank).pick(dims)


@runs(affine.VectorLoadOp)
def _vector_load(op: affine.VectorLoadOp, frame: Frame) -> Function:
    lanes = _lanes(op, op.value.typed(VectorType), frame)
    return lambda view, *_: lanes(view).read().copy()


@runs(affine.VectorStoreOp)
def _vector_store(op: affine.VectorStoreOp, frame: Frame) -> Function:
    lanes = _lanes(op, op.value.typed(VectorType), frame)
    return lambda value, view, *_: lanes(view).write(value)


@runs(DmaStartOp)
def _dma_start(op: DmaStartOp, frame: Frame) -> Function:
    ((source, origin), (target, place), _), (count, *strides) = op.places()
    if strides:
        raise Unsupported("has a stride, whose meaning is up to a DMA engine")
    operands, starts = frame.reader([source, target, count]), _results(origin, frame)
    places = _results(place, frame)

    def run(*_: Any) -> None:
        source, target, count = operands()
        transfer(source, starts(), target, places(), count)

    return run


def counter(op: affine.ForOp, frame: Frame) -> Callable[[], range]:
    lower, upper = _results(op.lower, frame), _results(op.upper, frame)
    return lambda: range(max(lower()), min(upper()), op.step.value)


@runs(affine.ForOp, listed=True)
def _for(op: affine.ForOp, frame: Frame) -> Function:
    body, initial, indices = frame.body(op.region), frame.reader(op.inits), counter(op, frame)

    def run(*_: Any) -> Values:
        values: Values = initial()
        for index in indices():
            values = body((index, *values))
        return values

    return run


@runs(ParallelOp, listed=True)
def _parallel(op: ParallelOp, frame: Frame) -> Function:
    lower, upper = ([_results(bound, frame) for bound in side] for side in (op.lower, op.upper))
    body, kinds = frame.body(op.region), list(zip(op.reductions, op.result_types, strict=True))
    if "assign" in op.reductions:
        raise Unsupported('reduces by "assign", which has no value to start from')
    combiners, initial = [combiner(*kind) for kind in kinds], [neutral(*kind) for kind in kinds]

    def run(*_: Any) -> Values:
        bounds, totals = zip(lower, upper, op.steps, strict=True), initial
        ranges = [range(max(start()), min(end()), step) for start, end, step in bounds]
        with frame.memory.parallel(op) as loop:
            for loop.iteration in itertools.product(*ranges):
                parts = zip(combiners, totals, body(loop.iteration), strict=True)
                totals = [combine(total, part) for combine, total, part in parts]
        return totals

    return run


def condition(op: affine.IfOp, frame: Frame) -> Callable[[], bool]:
    sides = _results(op.constraints, frame)
    equalities = [is_equality for _, is_equality in op.condition.constraints]

    def holds() -> bool:
        rows = zip(sides(), equalities, strict=True)
        return all(side == 0 if is_equality else side >= 0 for side, is_equality in rows)

    return holds


@runs(affine.IfOp, listed=True)
def _if(op: affine.IfOp, frame: Frame) -> Function:
    holds, choose = condition(op, frame), choice(op, frame)
    return lambda *_: choose(holds())


@runs(affine.LinearizeIndexOp)
def _linearize(op: affine.LinearizeIndexOp, frame: Frame) -> Function:
    indices, sizes = frame.reader(op.multi_index), frame.reader(basis(op))

    def run(*_: Any) -> int:
        total, *rest = indices() or (0,)
        for index, size in zip(rest, sizes()[len(sizes()) - len(rest) :], strict=True):
            total = total * size + index
        return wrap_signed(total, 64)

    return run


@runs(affine.DelinearizeIndexOp, listed=True)
def _delinearize(op: affine.DelinearizeIndexOp, frame: Frame) -> Function:
    sizes = frame.reader(basis(op)[::-1][: len(op.results) - 1])

    def run(rest: int, *_: Any) -> Values:
        indices = []
        for size in sizes():
            rest, index = divmod(rest, size)
            indices.append(index)
        return [rest, *reversed(indices)]

    return run
