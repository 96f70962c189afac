"""Lowers affine."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce

from sparse_opt.dialects import affine
from sparse_opt.dialects.affine.index_ops import basis
from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.ir import AffineBinary, AffineConstant, AffineExpr, Value, i1
from sparse_opt.lowering.function import Lowered, Lowering, lowers
from sparse_opt.lowering.rules.arith import rounded_quotient
from sparse_opt.lowering.rules.scf import lower_if


def _remainder(c: Lowering, lhs: Value, rhs: Value) -> Value:
    rest = c.op("srem", lhs, rhs)
    return c.select(c.compare("slt", rest, 0), c.op("add", rest, rhs), rest)


def _evaluate(c: Lowering, applied: affine.Applied) -> list[Value]:
    known: dict[AffineExpr, Mixed] = {name: c[value] for name, value in applied.inputs.items()}

    def compute(expr: AffineExpr) -> Mixed:
        if isinstance(expr, AffineConstant):
            return expr.value
        if isinstance(expr, AffineBinary) and expr not in known:
            known[expr] = _combine(c, expr.kind, compute(expr.lhs), compute(expr.rhs))
        return known[expr]

    return [c.word(compute(result)) for result in applied.map.results]


def _combine(c: Lowering, kind: str, lhs: Mixed, rhs: Mixed) -> Mixed:
    if kind in ("+", "*"):
        return c.add(lhs, rhs) if kind == "+" else c.mul(lhs, rhs)
    if kind == "mod":
        return _remainder(c, c.word(lhs), c.word(rhs))
    return rounded_quotient(c, c.word(lhs), c.word(rhs), up=kind == "ceildiv")


def _extreme(c: Lowering, applied: affine.Applied, *, largest: bool) -> Value:
    return reduce(partial(c.op, "intr.smax" if largest else "intr.smin"), _evaluate(c, applied))


@lowers(affine.ApplyOp, affine.MinOp, affine.MaxOp)
def _apply(c: Lowering, op: affine.ApplyOp | affine.MinOp | affine.MaxOp) -> Value:
    return _extreme(c, affine.Applied.of(op), largest=isinstance(op, affine.MaxOp))


def _address(c: Lowering, op: affine.LoadOp | affine.StoreOp) -> Value:
    subscripts = _evaluate(c, affine.Applied(op.map, op.indices))
    return c.memref(op.memref).address(c, subscripts, inside=True)


@lowers(affine.LoadOp)
def _load(c: Lowering, op: affine.LoadOp) -> Lowered:
    return c.unpack(c.load(_address(c, op), c.memref(op.memref).element), op.value.type)


@lowers(affine.StoreOp)
def _store(c: Lowering, op: affine.StoreOp) -> None:
    c.do("store", c[op.value], _address(c, op))


@lowers(affine.ForOp)
def _for(c: Lowering, op: affine.ForOp) -> list[Lowered]:
    lower, upper = _extreme(c, op.lower, largest=True), _extreme(c, op.upper, largest=False)
    with c.loop(lower, upper, op.step.value, c.flat(op.inits)) as loop:
        loop.following = c.flat(c.lower_body(op.region.entry, [loop.index, *loop.carried]))
    return c.unflatten(op.results, loop.carried)


@lowers(affine.IfOp)
def _if(c: Lowering, op: affine.IfOp) -> list[Lowered]:
    holds = c.number(1, i1)
    sides = _evaluate(c, op.constraints)
    for side, (_, is_equality) in zip(sides, op.condition.constraints, strict=True):
        holds = c.op("and", holds, c.compare("eq" if is_equality else "sge", side, 0))
    return lower_if(c, op, holds)


def _inner_sizes(
    c: Lowering, op: affine.LinearizeIndexOp | affine.DelinearizeIndexOp, rank: int
) -> Sequence[Value]:
    sizes = [c[size] if isinstance(size, Value) else c.word(size) for size in basis(op)]
    return sizes[len(sizes) - rank + 1 :]


@lowers(affine.LinearizeIndexOp)
def _linearize(c: Lowering, op: affine.LinearizeIndexOp) -> Value:
    positions = c.all(op.multi_index)
    total: Mixed = positions[0] if positions else 0
    for position, size in zip(positions[1:], _inner_sizes(c, op, len(positions)), strict=True):
        total = c.add(c.mul(total, size), position)
    return c.word(total)


@lowers(affine.DelinearizeIndexOp)
def _delinearize(c: Lowering, op: affine.DelinearizeIndexOp) -> list[Value]:
    rest, positions = c[op.linear_index], []
    for size in reversed(_inner_sizes(c, op, len(op.results))):
        positions.append(_remainder(c, rest, size))
        rest = rounded_quotient(c, rest, size, up=False)
    return [rest, *reversed(positions)]
