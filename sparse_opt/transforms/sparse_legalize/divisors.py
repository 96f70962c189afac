"""Tells from the factors of a divisor, such as `u(i) * v(j)`, that it is nowhere zero or NaN."""

from __future__ import annotations

from math import inf

from sparse_opt.dialects import arith, linalg, math, tensor
from sparse_opt.ir import Value
from sparse_opt.transforms.sparse_legalize.rebuilding import BodyBuilder, Rebuilder


def has_small_factors(rebuilder: Rebuilder, value: Value) -> bool:
    """Whether it is a product of dense parts, each of which leaves out a loop."""
    if _is_small(rebuilder, value):
        return not rebuilder.sparse_inputs(value)
    product = value.defined_by(arith.MulFOp)
    return product is not None and all(has_small_factors(rebuilder, v) for v in product.operands)


def is_never_zero(rebuilder: Rebuilder, divisor: Value) -> Value:
    """Builds the test, which a NaN fails too."""
    b = rebuilder.b
    return arith.cmpf(b, "ogt", _least_magnitude(rebuilder, divisor), arith.zero(b, divisor.type))


def _is_small(rebuilder: Rebuilder, value: Value) -> bool:
    return len(rebuilder.loops_of(value)) < rebuilder.kernel.loop_count


def _least_magnitude(rebuilder: Rebuilder, value: Value) -> Value:
    """A lower bound, since rounding keeps the order of products."""
    b = rebuilder.b
    if value.op and not _is_small(rebuilder, value):
        first, second = (_least_magnitude(rebuilder, factor) for factor in value.op.operands)
        return arith.mulf(b, first, second)

    def step(body: BodyBuilder) -> Value:
        magnitude = b.value(math.AbsFOp, body[value], type=value.type)
        return b.value(arith.MinimumFOp, body.accumulator, magnitude, type=value.type)

    cell = rebuilder.over([], value.type, None)
    start = cell._replace(tensor=linalg.fill(b, arith.number(b, inf, value.type), cell.tensor))
    return tensor.extract(b, rebuilder.build(start, step, rebuilder.loops_of(value)))
