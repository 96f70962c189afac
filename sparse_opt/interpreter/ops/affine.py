"""The affine dialect."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sparse_opt.dialects import affine
from sparse_opt.dialects.affine.index_ops import basis
from sparse_opt.dialects.affine.maps import Applied
from sparse_opt.interpreter.machine import Frame, Function, Values, runs
from sparse_opt.interpreter.ops.scf import choice
from sparse_opt.ir import Op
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


@runs(affine.ForOp, listed=True)
def _for(op: affine.ForOp, frame: Frame) -> Function:
    lower, upper = _results(op.lower, frame), _results(op.upper, frame)
    body, initial = frame.body(op.region), frame.reader(op.inits)

    def run(*_: Any) -> Values:
        values: Values = initial()
        for index in range(max(lower()), min(upper()), op.step.value):
            values = body((index, *values))
        return values

    return run


@runs(affine.IfOp, listed=True)
def _if(op: affine.IfOp, frame: Frame) -> Function:
    sides, choose = _results(op.constraints, frame), choice(op, frame)
    equalities = [is_equality for _, is_equality in op.condition.constraints]

    def run(*_: Any) -> Any:
        rows = zip(sides(), equalities, strict=True)
        return choose(all(side == 0 if is_equality else side >= 0 for side, is_equality in rows))

    return run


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
