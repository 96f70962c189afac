"""Builds the vector loop that a plan describes.

scf.for %i = %lo to %hi step %vl iter_args(%lanes = %seed) {
  %mask = vector.create_mask min(%vl, %hi - %i)
  %terms = vector.maskedload %values[%i], %mask, %zeros
  scf.yield select(%mask, %lanes + %terms, %lanes)
}
vector.reduction <add>
"""

from __future__ import annotations

from typing import NamedTuple

from sparse_opt.dialects import affine, arith, scf, vector
from sparse_opt.ir import (
    AffineDim,
    AffineMap,
    AffineSymbol,
    IntegerType,
    MemRefType,
    Op,
    Type,
    Value,
    VectorType,
    before,
    i1,
    i32,
    i64,
)
from sparse_opt.rewrite import Outcome, Rewriter
from sparse_opt.transforms.kernels.sparse_vectorization.analysis import (
    DIVISIONS,
    Plan,
    VectorPlace,
    is_invariant,
)

Seeds = dict[Op, str]
"""The ops that spread the start of a reduction over the lanes, each with the reduction's kind."""

_LANES_LEFT = AffineMap(2, 1, (AffineSymbol(0), AffineDim(0) - AffineDim(1)))
# mlir-opt emits a shared subexpression once for each use, which can take exponential time.
_OPS_BEFORE_SHARING = 256


class Lanes(NamedTuple):
    length: int
    scalable: bool
    index32: bool

    def of(self, element: Type) -> VectorType:
        return VectorType((self.length,), element, (self.scalable,))


def vectorize(b: Rewriter, plan: Plan, lanes: Lanes, seeds: Seeds) -> Outcome:
    step = arith.index_constant(b, lanes.length)
    if lanes.scalable:
        step = arith.muli(b, vector.vscale(b), step)
    if plan.reduction:
        return _reduce(b, plan, plan.reduction, lanes, step, seeds)
    assert plan.store is not None
    loop = plan.loop
    loop.step = step
    b.modified(loop)
    b.point = before(loop.body.terminator)
    _Body(b, plan, lanes, loop).store(plan.accesses[plan.store], plan.value)
    return b.erase(plan.store)


def _reduce(b: Rewriter, plan: Plan, kind: str, lanes: Lanes, step: Value, seeds: Seeds) -> Outcome:
    old = plan.loop
    seed = _seed(b, kind, old.init_args[0], lanes.of(old.result.type))
    assert seed.op is not None
    seeds[seed.op] = kind
    bounds = old.lower_bound, old.upper_bound, step
    with scf.for_(b, *bounds, carry=[seed], attributes=old.attributes) as loop:
        body = _Body(b, plan, lanes, loop.op)
        loop.yield_(arith.select(b, body.mask, body.vector(plan.value), loop.carried[0]))
    return b.replace(old, vector.reduction(b, kind, loop.results[0]))


def _seed(b: Rewriter, kind: str, start: Value, type: VectorType) -> Value:
    """Lanes that reduce to `start`."""
    if kind in ("and", "or"):
        return vector.broadcast(b, start, type)
    first = arith.index_constant(b, 0)
    return vector.insert(b, start, arith.number(b, kind == "mul", type), [first])


class _Body:
    """Builds vectors in `loop` for the scalars of the plan's loop, which may be the same one."""

    def __init__(self, b: Rewriter, plan: Plan, lanes: Lanes, loop: scf.ForOp) -> None:
        self.b = b
        self.plan = plan
        self.lanes = lanes
        self.loop = loop
        self.mask = self._mask()
        self._built: dict[Value, Value] = {}
        self._count = 0

    def _mask(self) -> Value:
        b, loop, type = self.b, self.loop, self.lanes.of(i1)
        lo, hi, step = (bound.constant_int for bound in loop.operands[:3])
        if lo is not None and hi is not None and step and (hi - lo) % step == 0:
            return vector.broadcast(b, arith.bool_constant(b, True), type)
        left = affine.min_(b, _LANES_LEFT, [loop.upper_bound, loop.induction_var, loop.step])
        return vector.create_mask(b, [b.folded(left)], type)

    def store(self, access: VectorPlace, value: Value) -> None:
        last = self._last_subscript(access)
        stored = self.vector(value)
        if isinstance(access.last, VectorPlace):
            start = [*access.outer, arith.index_constant(self.b, 0)]
            vector.scatter(self.b, access.buffer, start, last, self.mask, stored)
        else:
            vector.maskedstore(self.b, access.buffer, [*access.outer, last], self.mask, stored)

    def _load(self, access: VectorPlace) -> Value:
        b, last = self.b, self._last_subscript(access)
        zeros = arith.zero(b, self.lanes.of(access.buffer.typed(MemRefType).element))
        if isinstance(access.last, VectorPlace):
            start = [*access.outer, arith.index_constant(b, 0)]
            return vector.gather(b, access.buffer, start, last, self.mask, zeros)
        return vector.maskedload(b, access.buffer, [*access.outer, last], self.mask, zeros)

    def _last_subscript(self, access: VectorPlace) -> Value:
        counter = self.loop.induction_var
        if not isinstance(access.last, VectorPlace):
            offset = access.last.offset
            return arith.addi(self.b, offset, counter) if offset else counter
        coordinates = self._load(access.last)
        # Gathers take their offsets as signed, so unsigned coordinates need a spare bit.
        element = coordinates.typed(VectorType).element
        width = element.width if isinstance(element, IntegerType) else 64
        if width >= (32 if self.lanes.index32 else 64):
            return coordinates
        return arith.extui(self.b, coordinates, self.lanes.of(i32 if width < 32 else i64))

    def vector(self, root: Value) -> Value:
        pending = [(root, False)]
        done: list[Value] = []
        while pending:
            value, operands_done = pending.pop()
            op = value.op
            if operands_done and op:
                operands = [done.pop() for _ in op.operands][::-1]
                self._built[value] = self._lanewise(op, operands)
            elif self._count > _OPS_BEFORE_SHARING and value in self._built:
                pass
            elif op is None or op in self.plan.accesses or is_invariant(value, self.plan.loop):
                self._built[value] = self._leaf(value)
            else:
                pending += [(value, True), *((operand, False) for operand in op.operands[::-1])]
                continue
            self._count += 1
            done.append(self._built[value])
        return done[0]

    def _leaf(self, value: Value) -> Value:
        b, old, type = self.b, self.plan.loop, self.lanes.of(value.type)
        if value.op is not None and value.op in self.plan.accesses:
            return self._load(self.plan.accesses[value.op])
        if value is old.induction_var:
            first = vector.broadcast(b, self.loop.induction_var, type)
            return arith.addi(b, first, vector.step(b, type))
        if value in old.region_iter_args:
            return self.loop.region_iter_args[0]
        return vector.broadcast(b, value, type)

    def _lanewise(self, op: Op, operands: list[Value]) -> Value:
        b, type = self.b, self.lanes.of(op.result.type)
        if isinstance(op, DIVISIONS) and not is_invariant(op.rhs, self.plan.loop):
            # The lanes past the end hold zeros, and dividing by those would trap.
            operands[1] = arith.select(b, self.mask, operands[1], arith.one(b, type))
        rounding = {"roundingmode": op.attributes.get("roundingmode")}
        return b.value(op.__class__, operands, type=type, attributes=rounding)
