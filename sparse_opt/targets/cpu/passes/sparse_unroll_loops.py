"""The sparse-unroll-loops pass.

    for p in lo..hi: s += f(p)

waits for each addition before it can start the next. It becomes

    for p in lo..whole step 4: s0 += f(p); s1 += f(p + 1); s2 += f(p + 2); s3 += f(p + 3)
    s = (s0 + s1) + (s2 + s3)
    for p in whole..hi: s += f(p)

which stays scalar: on short rows, gathers and masks cost more than they save. A loop without
sums is unrolled too if it stores through coordinates, which no vectorizer will take on.
"""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import arith, memref, scf
from sparse_opt.ir import Builder, Op, Value, before
from sparse_opt.passes import Pass, option
from sparse_opt.storage.control import copy_block
from sparse_opt.targets._loops import kernels

_LONGEST_BODY = 32  # A longer one hides the wait by itself.


@dataclass(frozen=True)
class SparseUnrollLoops(Pass):
    """Unroll a kernel's scalar innermost loops, with several partial sums for each sum."""

    ways: int = option(4, "The number of copies of the body, a power of two.", minimum=2)

    def run(self, op: Op) -> None:
        if self.ways & (self.ways - 1):
            raise op.error(f"cannot be unrolled {self.ways} ways; give a power of two")
        for loop in kernels.innermost_loops(op):
            sums = [n for n in range(len(loop.results)) if kernels.is_float_sum(loop, n)]
            trips = kernels.known_trips(loop)
            is_short = trips is not None and trips < 2 * self.ways
            if (sums or _scatters(loop)) and not is_short and len(loop.children()) <= _LONGEST_BODY:
                _unroll(loop, sums, self.ways)


def _scatters(loop: scf.ForOp) -> bool:
    subscripts = (value for store in loop.find_all(memref.StoreOp) for value in store.indices)
    return any(kernels.coordinate_load(loop, subscript) for subscript in subscripts)


def _unroll(loop: scf.ForOp, sums: list[int], ways: int) -> None:
    """The loop itself stays, for the iterations that are left over."""
    b, count = Builder(before(loop), loop.loc), len(loop.results)
    whole = kernels.end_of_groups(b, loop, kernels.trips(b, loop), ways)
    initial = [*loop.init_args]
    places = {}
    for n in sums:
        places[n] = [n, *range(len(initial), len(initial) + ways - 1)]
        initial += [kernels.empty_sum(b, initial[n].type)] * (ways - 1)
    step, tag = arith.index_constant(b, ways), loop.discardable_attributes
    with scf.for_(b, loop.lower_bound, whole, step, carry=initial, attributes=tag) as unrolled:
        carried = unrolled.carried
        for way in range(ways):
            mine = [places[n][way] if n in places else n for n in range(count)]
            index = b.folded(arith.addi(b, unrolled.index, arith.index_constant(b, way)))
            results = copy_block(b, loop.body, [index, *(carried[place] for place in mine)], {})
            for place, result in zip(mine, results, strict=True):
                carried[place] = result
        unrolled.yield_(*carried)
    so_far = [
        _total(b, [unrolled.results[place] for place in places.get(n, [n])]) for n in range(count)
    ]
    loop.set_operands([whole, loop.upper_bound, loop.step, *so_far])


def _total(b: Builder, parts: list[Value]) -> Value:
    half = len(parts) // 2
    return arith.addf(b, _total(b, parts[:half]), _total(b, parts[half:])) if half else parts[0]
