"""Estimates the work of a parallel loop, in code that runs just before it."""

from __future__ import annotations

from functools import partial, reduce

from sparse_opt.dialects import arith, func, memref, scf
from sparse_opt.dialects.shaped.sizes import Mixed, as_value
from sparse_opt.ir import Block, Builder, Op, Value, index
from sparse_opt.sparsifier.emit.chunks import CHUNKS

_GUESSED_TRIPS = 16
_GUESSED_CALL = 2000
_PLENTY = 1 << 40
_WIDENINGS = (arith.IndexCastOp, arith.IndexCastUIOp, arith.ExtUIOp)


def add(b: Builder, first: Mixed, second: Mixed) -> Mixed:
    if isinstance(first, int) and isinstance(second, int):
        return first + second
    return arith.addi(b, as_value(b, first), as_value(b, second))


def multiply(b: Builder, first: Mixed, second: Mixed) -> Mixed:
    if isinstance(first, int) and isinstance(second, int):
        return min(first * second, 2**62)
    return arith.muli(b, as_value(b, first), as_value(b, second))


class Work:
    """Each iteration costs `uniform`, and for each of `segments` a weight for each stored entry.

    A segment is an array of positions that the loop reads at `i` and `i + 1`, as it does in the
    rows of a compressed matrix. Counting those entries is what splits rows by their nonzeros.
    """

    def __init__(self, b: Builder, loop: scf.ParallelOp) -> None:
        self.b = b
        self.loop = loop
        self.segments: dict[Value, Mixed] = {}
        bounds = list(zip(loop.lower_bound, loop.upper_bound, loop.step, strict=True))
        self.trips = self._trips(*bounds[0])
        self.uniform = _PLENTY if CHUNKS in loop.attributes else self._of_block(loop.body)
        for inner in bounds[1:]:
            self.uniform = multiply(b, self.uniform, self._trips(*inner))

    def of_first(self, count: Mixed) -> Mixed:
        """The work of the first `count` iterations, of which there must be some in all."""
        b, lower = self.b, self.loop.lower_bound[0]
        work = multiply(b, count, self.uniform)
        for positions, weight in self.segments.items():
            places = lower, as_value(b, add(b, lower, count))
            start, end = (arith.cast(b, memref.load(b, positions, [p]), index) for p in places)
            work = add(b, work, multiply(b, arith.subi(b, end, start), weight))
        return work

    def _of_block(self, block: Block) -> Mixed:
        costs = list(map(self._of_op, block))
        plain: Mixed = sum(cost for cost in costs if isinstance(cost, int))
        return reduce(partial(add, self.b), [c for c in costs if isinstance(c, Value)], plain)

    def _of_op(self, op: Op) -> Mixed:
        if isinstance(op, func.CallOp):
            return _GUESSED_CALL
        if not op.regions:
            return 1
        outside, self.segments = self.segments, {}
        once: Mixed = 1
        for block in (block for region in op.regions for block in region.blocks):
            once = add(self.b, once, self._of_block(block))
        inside, self.segments = self.segments, outside
        times = self._repetitions(op, once)
        for positions, weight in inside.items():
            self._add_weight(
                positions, multiply(self.b, weight, _GUESSED_TRIPS if times is None else times)
            )
        return 1 if times is None else multiply(self.b, once, times)

    def _repetitions(self, op: Op, once: Mixed) -> Mixed | None:
        """How often the regions of `op` run. None if its work is counted by entries."""
        if isinstance(op, scf.ParallelOp):
            ranges = list(zip(op.lower_bound, op.upper_bound, op.step, strict=True))
        elif isinstance(op, scf.ForOp):
            ranges = [(op.lower_bound, op.upper_bound, op.step)]
        elif isinstance(op, scf.WhileOp):
            is_counted = [self._count_by_entries(start, once) for start in op.operands]
            return None if any(is_counted) else _GUESSED_TRIPS
        elif isinstance(op, scf.IfOp) and not op.else_block and not self.loop.defines(op.condition):
            return arith.index_castui(self.b, op.condition, index)
        else:
            return 1
        lower, _, step = ranges[0]
        stride = max(step.constant_int or 1, 1)
        if self._count_by_entries(lower, -(-once // stride) if isinstance(once, int) else once):
            return None
        times: Mixed = 1
        for bounds in ranges:
            times = multiply(self.b, times, self._trips(*bounds))
        return times

    def _add_weight(self, positions: Value, weight: Mixed) -> None:
        self.segments[positions] = add(self.b, self.segments.get(positions, 0), weight)

    def _trips(self, lower: Value, upper: Value, step: Value) -> Mixed:
        b, bounds = self.b, (lower, upper, step)
        first, end, stride = (bound.constant_int for bound in bounds)
        if first is not None and end is not None and stride:
            return max(0, -((first - end) // stride))
        if any(self.loop.defines(bound) and bound.constant_int is None for bound in bounds):
            return _GUESSED_TRIPS
        lower, upper, step = map(self._outside, bounds)
        span = arith.maxsi(b, arith.subi(b, upper, lower), arith.zero(b, index))
        if stride == 1:
            return span
        return arith.ceildivui(
            b, span, step if stride else arith.maxsi(b, step, arith.one(b, index))
        )

    def _outside(self, bound: Value) -> Value:
        number = bound.constant_int
        if number is not None:
            return arith.index_constant(self.b, number)
        return arith.cast(self.b, bound, index, unsigned=False)

    def _count_by_entries(self, start: Value, weight: Mixed) -> bool:
        """Notes an inner loop that starts at `positions[i]`, and gives whether it is one."""
        loop = self.loop
        while start.op is not None and isinstance(start.op, _WIDENINGS):
            start = start.op.operands[0]
        load = start.defined_by(memref.LoadOp)
        if load is None or load.block is not loop.body:
            return False
        positions = load.memref
        is_by_row = [*load.indices] == loop.induction_vars and loop.step[0].constant_int == 1
        if not is_by_row or loop.defines(positions) or not self._reads_next(positions):
            return False
        self._add_weight(positions, weight)
        return True

    def _reads_next(self, positions: Value) -> bool:
        """Whether every iteration reads `positions[i + 1]`, so that reading it ahead is safe."""
        row = self.loop.induction_vars[0]
        for load in positions.users:
            if isinstance(load, memref.LoadOp) and load.block is self.loop.body:
                sum = load.indices[0].defined_by(arith.AddIOp)
                terms = sum.operands if sum else []
                if row in terms and 1 in [term.constant_int for term in terms]:
                    return True
        return False
