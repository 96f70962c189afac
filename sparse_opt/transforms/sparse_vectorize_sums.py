"""The sparse-vectorize-sums pass.

    for k in lo..hi: s += u[i, k] * v[j, k]

becomes

    for k in lo..whole step 16: partial += u[i, k:k+16] * v[j, k:k+16]
    if whole < hi: the same once more, under a mask
    s += reduce(partial)
"""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import arith, memref, scf, vector
from sparse_opt.ir import Op, Value
from sparse_opt.loops import kernels
from sparse_opt.loops.lanes import Kinds, Lanes, classify, lanes_for
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Rewriter

_REGISTERS = 2
_FEWEST_TRIPS = 8
_ANY_ORDER = arith.FastMathFlags(("reassoc",))


@dataclass(frozen=True)
class SparseVectorizeSums(Pass):
    """Use vectors for a kernel's floating-point sums over adjacent elements."""

    def run(self, op: Op) -> None:
        for loop in kernels.innermost_loops(op):
            numbers = range(len(loop.results))
            sums = [n for n in numbers if kernels.is_float_sum(loop, n)]
            if sums and all(n in sums or _is_flag(loop, n) for n in numbers) and _suits(loop):
                kinds = classify(loop)
                if kinds is not None:
                    _vectorize(loop, kinds, sums)


def _is_flag(loop: scf.ForOp, number: int) -> bool:
    """Whether that carried value only tells whether the loop ran."""
    yielded = loop.body.terminator.operands[number]
    return not loop.region_iter_args[number].users and not loop.defines(yielded)


def _suits(loop: scf.ForOp) -> bool:
    trips = kernels.known_trips(loop)
    is_long = trips is None or trips >= _FEWEST_TRIPS
    return is_long and not loop.find_all(memref.StoreOp)


def _vectorize(loop: scf.ForOp, kinds: Kinds, sums: list[int]) -> None:
    b, upper, tag = Rewriter.before(loop), loop.upper_bound, loop.discardable_attributes
    width = _REGISTERS * min(lanes_for(loop.results[n].type) for n in sums)
    if trips := kernels.known_trips(loop):
        width = min(width, 1 << (trips.bit_length() - 1))
    lanes = Lanes(b, kinds, width)
    types = [lanes.type_of(loop.results[n].type) for n in sums]
    whole = kernels.end_of_groups(b, loop, kernels.trips(b, loop), width)
    step, empty = arith.index_constant(b, width), [kernels.empty_sum(b, type) for type in types]
    with scf.for_(b, loop.lower_bound, whole, step, carry=empty, attributes=tag) as main:
        main.yield_(*_step(lanes, loop, sums, main.index, main.carried))
    rest = scf.if_(b, arith.cmpi(b, "slt", whole, upper), types)
    with rest.then():
        mask = lanes.keep_first(arith.subi(b, upper, whole))
        pairs = zip(_step(lanes, loop, sums, whole, [*main.results]), main.results, strict=True)
        rest.yield_(*(arith.select(b, mask, new, old) for new, old in pairs))
    with rest.otherwise():
        rest.yield_(*main.results)
    b.replace(loop, _results(b, loop, dict(zip(sums, rest.results, strict=True))))


def _step(
    lanes: Lanes, loop: scf.ForOp, sums: list[int], index: Value, partial: list[Value]
) -> list[Value]:
    carried = [loop.region_iter_args[n] for n in sums]
    lanes.values = {loop.induction_var: index, **dict(zip(carried, partial, strict=True))}
    for op in kernels.body_ops(loop):
        lanes.build(op)
    return [lanes.vector(loop.body.terminator.operands[n]) for n in sums]


def _results(b: Rewriter, loop: scf.ForOp, partial: dict[int, Value]) -> list[Value]:
    results = []
    for n, initial in enumerate(loop.init_args):
        if n in partial:
            results.append(vector.reduction(b, "add", partial[n], initial))
            assert results[-1].op is not None
            results[-1].op.attributes["fastmath"] = _ANY_ORDER
        else:
            has_run = arith.cmpi(b, "slt", loop.lower_bound, loop.upper_bound)
            results.append(arith.select(b, has_run, loop.body.terminator.operands[n], initial))
    return results
