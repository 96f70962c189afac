"""Loops and branches inside which threads wait. They mean what their handlers in `ops/` do."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from sparse_opt.dialects import affine, memref, scf
from sparse_opt.interpreter.device.frames import ThreadFrame, resumes
from sparse_opt.interpreter.device.threads import Run
from sparse_opt.interpreter.machine import Values
from sparse_opt.interpreter.ops import affine as affine_ops
from sparse_opt.interpreter.ops.scf import counter
from sparse_opt.ir import Op


def _loop(body: Callable[[Values], Run], indices: Iterable[int], values: Values) -> Run:
    for index in indices:
        values = yield from body((index, *values))
    return values


@resumes(scf.ForOp)
def _for(op: scf.ForOp, frame: ThreadFrame) -> Callable[..., Run]:
    body, indices = frame.resumable(op.region), counter(op)
    return lambda *operands: _loop(body, indices(*operands[:3]), operands[3:])


@resumes(affine.ForOp)
def _affine_for(op: affine.ForOp, frame: ThreadFrame) -> Callable[..., Run]:
    body, indices = frame.resumable(op.region), affine_ops.counter(op, frame)
    initial = frame.reader(op.inits)
    return lambda *_: _loop(body, indices(), initial())


@resumes(scf.WhileOp)
def _while(op: scf.WhileOp, frame: ThreadFrame) -> Callable[..., Run]:
    before, after = map(frame.resumable, op.regions)

    def run(*initial: Any) -> Run:
        values = yield from before(initial)
        while values[0]:
            values = yield from before((yield from after(values[1:])))
        return values[1:]

    return run


@resumes(scf.IfOp)
def _if(op: Op, frame: ThreadFrame) -> Callable[..., Run]:
    bodies = [frame.resumable(region) for region in op.regions if region.blocks]

    def run(condition: int) -> Run:
        if not condition and len(bodies) == 1:
            return ()
        return (yield from bodies[not condition](()))

    return run


@resumes(affine.IfOp)
def _affine_if(op: affine.IfOp, frame: ThreadFrame) -> Callable[..., Run]:
    holds, choose = affine_ops.condition(op, frame), _if(op, frame)
    return lambda *_: choose(holds())


@resumes(scf.IndexSwitchOp)
def _index_switch(op: scf.IndexSwitchOp, frame: ThreadFrame) -> Callable[..., Run]:
    default, *bodies = map(frame.resumable, op.regions)
    cases = dict(zip(op.cases.values, bodies, strict=True))
    return lambda index: cases.get(index, default)(())


@resumes(scf.ExecuteRegionOp, memref.AllocaScopeOp)
def _once(op: Op, frame: ThreadFrame) -> Callable[..., Run]:
    body = frame.resumable(op.regions[0])
    return lambda: body(())
