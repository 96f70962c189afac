"""The sparse-vectorize-sums pass.

    for k in lo..hi: s += u[i, k] * v[j, k]

becomes

    for k in lo..whole step 16: partial += u[i, k:k+16] * v[j, k:k+16]
    if whole < hi: the same once more, under a mask
    s += reduce(partial)

If the loop around it runs over `j`, a row of `u` that fits in a few registers stays in them. Since
its length may be known only at run time, that loop gets a second copy for short rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from sparse_opt.dialects import arith, memref, scf, vector
from sparse_opt.ir import Builder, Op, Value, before, bit_width
from sparse_opt.ir.effects import READ, all_effects
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Rewriter
from sparse_opt.targets import Target, target_option
from sparse_opt.targets._loops import aliasing, kernels
from sparse_opt.targets.cpu.lanes import Kinds, Lanes, classify, row_width

_FEWEST_TRIPS = 8
_ANY_ORDER = arith.FastMathFlags(("reassoc", "contract"))


@dataclass(frozen=True)
class SparseVectorizeSums(Pass):
    """Use vectors for a kernel's floating-point sums over adjacent elements."""

    target: Target = target_option()

    def run(self, op: Op) -> None:
        for loop in kernels.innermost_loops(op):
            numbers = range(len(loop.results))
            sums = [n for n in numbers if kernels.is_float_sum(loop, n)]
            if sums and all(n in sums or _is_flag(loop, n) for n in numbers) and _suits(loop):
                kinds = classify(loop)
                if kinds is not None:
                    widest = max((loop.results[n].type for n in sums), key=bit_width)
                    register, row = self.target.lanes(widest), row_width(self.target, widest)
                    _hold_short_rows(loop, kinds, sums, row, register)
                    _vectorize(loop, kinds, sums, max(row // 2, register))


def _is_flag(loop: scf.ForOp, number: int) -> bool:
    """Whether that carried value only tells whether the loop ran."""
    yielded = loop.body.terminator.operands[number]
    return not loop.region_iter_args[number].users and not loop.defines(yielded)


def _suits(loop: scf.ForOp) -> bool:
    trips = kernels.known_trips(loop)
    is_long = trips is None or trips >= _FEWEST_TRIPS
    return is_long and not loop.find_all(memref.StoreOp)


def _vectorize(loop: scf.ForOp, kinds: Kinds, sums: list[int], width: int) -> None:
    b, upper, tag = Rewriter.before(loop), loop.upper_bound, loop.discardable_attributes
    if trips := kernels.known_trips(loop):
        width = min(width, 1 << (trips.bit_length() - 1))
    lanes = Lanes(b, kinds, width)
    types = [lanes.type_of(loop.results[n].type) for n in sums]
    whole = kernels.end_of_groups(b, loop, kernels.trips(b, loop), width)
    step, empty = arith.index_constant(b, width), [kernels.empty_sum(b, type) for type in types]
    with scf.for_(b, loop.lower_bound, whole, step, carry=empty, attributes=tag) as main:
        main.yield_(*_step(lanes, loop, sums, main.index, main.carried, {}))
    rest = scf.if_(b, arith.cmpi(b, "slt", whole, upper), types)
    with rest.then():
        lanes.keep_first(arith.subi(b, upper, whole))
        rest.yield_(*_step(lanes, loop, sums, whole, [*main.results], {}))
    with rest.otherwise():
        rest.yield_(*main.results)
    b.replace(loop, _results(b, loop, dict(zip(sums, rest.results, strict=True))))


def _hold_short_rows(
    loop: scf.ForOp, kinds: Kinds, sums: list[int], width: int, register: int
) -> None:
    outer, known = loop.parent_op, kernels.known_trips(loop)
    if not isinstance(outer, scf.ForOp) or not kernels.is_counting(outer) or (known or 0) > width:
        return
    held = [load for load in loop.find_all(memref.LoadOp) if _is_same_row(load, loop, outer)]
    if not held or outer.defines(loop.lower_bound) or outer.defines(loop.upper_bound):
        return
    b = Builder(before(outer), outer.loc)
    is_short = arith.cmpi(b, "ule", kernels.trips(b, loop), arith.index_constant(b, width))
    has_work = arith.cmpi(b, "slt", outer.lower_bound, outer.upper_bound)
    choice = scf.if_(b, arith.andi(b, is_short, has_work), outer.result_types)
    for old, new in zip(outer.results, choice.results, strict=True):
        old.replace_uses(new)
    with choice.then():
        pieces = (
            [_Piece(Lanes(b, kinds, known), loop.lower_bound)]
            if known
            else _masked_pieces(b, kinds, loop, width, register)
        )
        choice.yield_(*_copy_without_inner_loop(pieces, outer, loop, sums, held))
    with choice.otherwise():
        choice.yield_(*b.insert(outer.detach()).results)


def _is_same_row(load: memref.LoadOp, loop: scf.ForOp, outer: scf.ForOp) -> bool:
    """Whether `load` runs along a row that is the same in each iteration of `outer`."""
    *row, column = load.operands
    if column is not loop.induction_var or any(map(outer.defines, row)):
        return False
    effects = all_effects(outer)
    return effects is not None and all(
        kind is READ or (buffer is not None and aliasing.are_disjoint(buffer, load.memref))
        for kind, buffer in effects
    )


class _Piece(NamedTuple):
    """The iterations that one vector stands for."""

    lanes: Lanes
    start: Value


def _masked_pieces(
    b: Builder, kinds: Kinds, loop: scf.ForOp, width: int, register: int
) -> list[_Piece]:
    """A register each, so that a load, its product and the addition become one masked op."""
    pieces = []
    for offset in range(0, width, register):
        start = b.folded(arith.addi(b, loop.lower_bound, arith.index_constant(b, offset)))
        pieces.append(_Piece(Lanes(b, kinds, register), start))
        pieces[-1].lanes.keep_first(arith.subi(b, loop.upper_bound, start))
    return pieces


def _copy_without_inner_loop(
    pieces: list[_Piece],
    outer: scf.ForOp,
    loop: scf.ForOp,
    sums: list[int],
    held: list[memref.LoadOp],
) -> list[Value]:
    """Builds the loads `held`, and then `outer` with a step for each piece in place of `loop`."""
    rows = [
        {load.result: lanes.load(load.memref, [*load.indices[:-1], start]) for load in held}
        for lanes, start in pieces
    ]
    first, copies = pieces[0].lanes, dict[Value, Value]()
    results = first.b.clone(outer, copies).results
    inner = copies[loop.results[0]].defined_by(scf.ForOp)
    assert inner is not None
    b, kinds = Rewriter.before(inner), {copies[value]: kind for value, kind in first.kinds.items()}
    partial = [kernels.empty_sum(b, first.type_of(loop.results[n].type)) for n in sums]
    for (lanes, start), row in zip(pieces, rows, strict=True):
        lanes.b, lanes.kinds = b, kinds
        loaded = {copies[load]: elements for load, elements in row.items()}
        partial = _step(lanes, inner, sums, start, partial, loaded)
    b.replace(inner, _results(b, inner, dict(zip(sums, partial, strict=True))))
    return [*results]


def _step(
    lanes: Lanes,
    loop: scf.ForOp,
    sums: list[int],
    index: Value,
    partial: list[Value],
    loaded: dict[Value, Value],
) -> list[Value]:
    """Adds the terms from `index` on to the `partial` sums. `loaded` are the rows at hand."""
    carried = [loop.region_iter_args[n] for n in sums]
    lanes.values = {loop.induction_var: index, **dict(zip(carried, partial, strict=True)), **loaded}
    for op in kernels.body_ops(loop):
        if not any(result in loaded for result in op.results):
            lanes.build(op)
    totals = [lanes.vector(loop.body.terminator.operands[n]) for n in sums]
    if lanes.mask is None:
        return totals
    return [arith.select(lanes.b, lanes.mask, *pair) for pair in zip(totals, partial, strict=True)]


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
