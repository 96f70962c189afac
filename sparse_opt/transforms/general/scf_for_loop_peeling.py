"""The scf-for-loop-peeling pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import affine, memref, scf, tensor
from sparse_opt.ir import (
    UNIT,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMap,
    AffineSymbol,
    Op,
    Value,
    after,
    before,
    index,
)
from sparse_opt.ir.affine_simplify import ONE, Terms, add_terms, linear_terms, simplify
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.sparsifier.emit.loops import LOOP_TAG

# Attributes for the length of the pass, so that the copy of a loop has them too.
_PEELED, _PARTIAL = "__peeled_loop__", "__partial_iteration__"


@dataclass(frozen=True)
class SCFForLoopPeeling(Pass):
    """Split the last, partial step off each loop, so that the rest needs no masks."""

    peel_front: bool = option(False, "Split off the first iteration instead.")
    skip_partial: bool = option(True, "Leave the loops inside a partial step as they are.")

    def run(self, op: Op) -> None:
        apply_patterns(op, [_peel.bind(self)])
        for loop in op.find_all(scf.ForOp):
            loop.attributes.pop(_PEELED, None)
            loop.attributes.pop(_PARTIAL, None)


@pattern(scf.ForOp)
def _peel(loop: scf.ForOp, rewriter: Rewriter, options: SCFForLoopPeeling) -> Outcome:
    if _PEELED in loop.attributes or loop.unsigned_cmp or loop.step.type is not index:
        return NoMatch("the loop is peeled already, or does not count with a signed index")
    if options.peel_front:
        split_off = _peel_front(loop, rewriter)
    elif options.skip_partial and any(_PARTIAL in op.attributes for op in loop.ancestors()):
        return NoMatch("the loop is inside a partial step")
    else:
        split_off = _peel_back(loop, rewriter)
    if split_off is None:
        return NoMatch("there is nothing to split off")
    split_off.attributes.update({_PEELED: UNIT, _PARTIAL: UNIT})
    rewriter.modified(split_off)
    loop.attributes[_PEELED] = UNIT
    return rewriter.modified(loop)


def _constant_span(loop: scf.ForOp) -> int | None:
    lower, upper = loop.lower_bound.constant_int, loop.upper_bound.constant_int
    return None if lower is None or upper is None else upper - lower


def _has_ordered_bounds(loop: scf.ForOp) -> bool:
    """Whether the upper bound is known not to be below the lower one."""
    size = loop.upper_bound.op
    if loop.lower_bound.constant_int == 0 and isinstance(size, memref.DimOp | tensor.DimOp):
        return True
    return LOOP_TAG in loop.attributes or (_constant_span(loop) or 0) > 0


def _peel_front(loop: scf.ForOp, rewriter: Rewriter) -> scf.ForOp | None:
    span, stride = _constant_span(loop), loop.step.constant_int
    if span is not None and span <= (stride or 0):
        return None
    lower, step, upper = map(AffineSymbol, range(3))
    operands = [loop.lower_bound, loop.step]
    if span is not None and stride is not None:
        split = affine.apply(rewriter, AffineMap(0, 2, (lower + step,)), operands)
    else:  # The loop may have no first iteration.
        clamped = AffineMap(0, 3, (lower + step, upper))
        split = affine.min_(rewriter, clamped, [*operands, loop.upper_bound])
    split = rewriter.folded(split)
    first = rewriter.clone(loop)
    first.upper_bound = loop.lower_bound = split
    loop.init_args = first.results
    return first


def _peel_back(loop: scf.ForOp, rewriter: Rewriter) -> scf.ForOp | None:
    span, stride, end = _constant_span(loop), loop.step.constant_int, loop.upper_bound
    if (stride is not None and stride <= 1) or (span is not None and span <= 0):
        return None
    lower, upper, step = map(AffineSymbol, range(3))
    operands, left_over = [loop.lower_bound, end, loop.step], (upper - lower) % step
    if affine.Applied.join([left_over], [], operands).composed().constants() == [0]:
        return None
    split = rewriter.folded(affine.apply(rewriter, AffineMap(0, 3, (upper - left_over,)), operands))
    if not _has_ordered_bounds(loop):  # Or else an empty loop would get a partial step.
        clamped = AffineMap(0, 2, (lower, upper))
        split = rewriter.folded(affine.max_(rewriter, clamped, [loop.lower_bound, split]))
    rewriter.point = after(loop)
    last = rewriter.clone(loop)
    for old, new in zip(loop.results, last.results, strict=True):
        rewriter.replace_uses(old, new)
    last.init_args = loop.results
    last.lower_bound = loop.upper_bound = split
    _resolve_extrema(loop, end, rewriter, whole_steps=True)
    _resolve_extrema(last, end, rewriter, whole_steps=False)
    return last


def _resolve_extrema(loop: scf.ForOp, end: Value, rewriter: Rewriter, *, whole_steps: bool) -> None:
    """Decides each affine.min and max that only asks whether a whole step is left before `end`."""
    for op in loop.walk(post_order=True):
        if not isinstance(op, affine.MinOp | affine.MaxOp):
            continue
        applied = affine.Applied.of(op)
        names = _Variables([loop.region.entry.arguments[0]], [end, loop.step], applied)
        slack = names.of(end) - names.of(loop.region.entry.arguments[0]) - names.of(loop.step)
        results = applied.substituted({n: names.of(v) for n, v in applied.inputs.items()})
        keys = results if isinstance(op, affine.MinOp) else [-result for result in results]
        least = _least(keys, slack if whole_steps else -slack - 1)
        if least is not None:
            chosen = affine.Applied.join([simplify(results[least])], names.dims, names.symbols)
            rewriter.point, rewriter.loc = before(op), op.loc
            rewriter.replace(op, affine.apply(rewriter, *chosen.canonical()))


class _Variables:
    """One dimension or symbol for each value, however often it is an operand."""

    def __init__(self, dims: list[Value], symbols: list[Value], more: affine.Applied) -> None:
        self.dims = list(dict.fromkeys(dims + [v for v in more.dims if v not in symbols]))
        self.symbols = [v for v in dict.fromkeys(symbols + more.symbols) if v not in self.dims]

    def of(self, value: Value) -> AffineExpr:
        if value.constant_int is not None:
            return AffineConstant(value.constant_int)
        if value in self.dims:
            return AffineDim(self.dims.index(value))
        return AffineSymbol(self.symbols.index(value))


def _least(candidates: list[AffineExpr], fact: AffineExpr) -> int | None:
    """Which of the candidates is the least wherever `fact >= 0`, if one always is."""
    known = linear_terms(fact) or {}
    for position, candidate in enumerate(candidates):
        if all(_follows(linear_terms(other - candidate), known) for other in candidates):
            return position
    return None


def _follows(claim: Terms | None, fact: Terms) -> bool:
    """Whether `claim >= 0` is a multiple of `fact >= 0`, or weaker by a constant."""
    if claim is None:
        return False
    variable = next((term for term in fact if term is not ONE), ONE)
    multiple = max(claim.get(variable, 0) // fact.get(variable, 1), 0) if variable is not ONE else 0
    rest = add_terms(claim, fact, -multiple)
    return rest.pop(ONE, 0) >= 0 and not rest
