"""Affine loops and conditionals."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import inf, nan

from sparse_opt.dialects import affine, arith, scf
from sparse_opt.dialects.affine.parallel import ParallelOp
from sparse_opt.ir import Builder, Type, Value, bit_width, end_of
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.lower_affine.expressions import compute, largest, smallest

_REDUCTIONS: dict[str, tuple[Callable[..., Value], float | None]] = {
    "addf": (arith.addf, 0),
    "addi": (arith.addi, 0),
    "mulf": (arith.mulf, 1),
    "muli": (arith.muli, 1),
    "andi": (arith.andi, -1),
    "ori": (arith.ori, 0),
    "xori": (arith.xori, 0),
    "maximumf": (arith.maximumf, -inf),
    "minimumf": (arith.minimumf, inf),
    "maxnumf": (arith.maxnumf, -nan),
    "minnumf": (arith.minnumf, nan),
    "maxu": (arith.maxui, 0),
    "minu": (arith.minui, -1),
    "maxs": (arith.maxsi, None),
    "mins": (arith.minsi, None),
}
"""Each with its neutral element, unless that depends on the width."""


@pattern(affine.YieldOp)
def _yield(op: affine.YieldOp, b: Rewriter) -> Outcome:
    return b.replace(op, scf.yield_(b, op.operands))


@pattern(affine.ForOp)
def _for(op: affine.ForOp, b: Rewriter) -> Outcome:
    bounds = largest(b, op.lower), smallest(b, op.upper), arith.index_constant(b, op.step.value)
    regions = [op.region.take()]
    loop = b.create(scf.ForOp, *bounds, op.inits, results=op.result_types, regions=regions)
    return b.replace(op, loop)


@pattern(affine.IfOp)
def _if(op: affine.IfOp, b: Rewriter) -> Outcome:
    zero, inputs, holds = arith.index_constant(b, 0), op.constraints.inputs, None
    for side, is_equality in op.condition.constraints:
        met = arith.cmpi(b, "eq" if is_equality else "sge", compute(b, side, inputs), zero)
        holds = arith.andi(b, holds, met) if holds else met
    holds = holds or arith.bool_constant(b, True)
    regions = [region.take() for region in op.regions]
    return b.replace(op, b.create(scf.IfOp, holds, results=op.result_types, regions=regions))


def _neutral(b: Builder, kind: str, type: Type) -> Value:
    number = _REDUCTIONS[kind][1]
    if number is None:
        number = (1 << bit_width(type) - 1) - (kind == "mins")
    return arith.number(b, number, type)


@pattern(ParallelOp)
def _parallel(op: ParallelOp, b: Rewriter) -> Outcome:
    if "assign" in op.reductions:
        return NoMatch('a reduction by "assign" has no value to start from')
    if not op.steps:
        return b.replace_with_block(op, op.body)
    bounds = [(largest(b, lo), smallest(b, hi)) for lo, hi in zip(op.lower, op.upper, strict=True)]
    steps = arith.index_constants(b, op.steps)
    initial = [_neutral(b, *pair) for pair in zip(op.reductions, op.result_types, strict=True)]
    last = op.body.terminator
    with b.at(end_of(op.body)):
        scf.reduce(b, last.operands, [partial(_REDUCTIONS[kind][0], b) for kind in op.reductions])
    b.erase(last)
    operands, regions = (*zip(*bounds, strict=True), steps, initial), [op.region.take()]
    loop = b.create(scf.ParallelOp, *operands, results=op.result_types, regions=regions)
    return b.replace(op, loop)


PATTERNS = [_yield, _for, _if, _parallel]
