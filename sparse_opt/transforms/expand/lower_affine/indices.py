"""The affine ops that compute indices."""

from __future__ import annotations

from functools import partial, reduce
from itertools import pairwise

from sparse_opt.dialects import affine, arith
from sparse_opt.dialects.affine.index_ops import basis
from sparse_opt.dialects.shaped.sizes import Mixed
from sparse_opt.ir import Builder, Op, Value
from sparse_opt.ir.traits import LOOP_LIKE
from sparse_opt.rewrite import Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.lower_affine.expressions import NO_SIGNED_WRAP, largest, smallest

_NO_WRAP = {"overflowFlags": arith.OverflowFlags(("nsw", "nuw"))}


@pattern(affine.ApplyOp, affine.MinOp, affine.MaxOp)
def _apply(op: Op, b: Rewriter) -> Outcome:
    pick = largest if isinstance(op, affine.MaxOp) else smallest
    return b.replace(op, pick(b, affine.Applied.of(op)))


def _strides(b: Builder, sizes: list[Mixed], rank: int, *, nonnegative: bool) -> list[Value]:
    """Of all dimensions but the last, whose stride is 1."""

    def times(lhs: Value | None, rhs: Value) -> Value:
        flags = _NO_WRAP if nonnegative else NO_SIGNED_WRAP
        return b.folded(arith.muli(b, lhs, rhs, attributes=flags)) if lhs else rhs

    strides, dynamic, static = [], None, 1
    for size in reversed(sizes[len(sizes) - rank + 1 :]):
        if isinstance(size, Value):
            dynamic = times(dynamic, size)
        else:
            static *= size
        if dynamic and static == 1:
            strides.append(dynamic)
        else:
            strides.append(times(dynamic, arith.index_constant(b, static)))
    return strides[::-1]


@pattern(affine.DelinearizeIndexOp)
def _delinearize(op: affine.DelinearizeIndexOp, b: Rewriter) -> Outcome:
    linear, strides = op.linear_index, _strides(b, basis(op), len(op.results), nonnegative=True)
    zero = arith.index_constant(b, 0)

    def modulo(stride: Value) -> Value:
        rest = arith.remsi(b, linear, stride)
        is_negative = arith.cmpi(b, "slt", rest, zero)
        raised = arith.addi(b, rest, stride, attributes=NO_SIGNED_WRAP)
        return arith.select(b, is_negative, raised, rest)

    first = arith.floordivsi(b, linear, strides[0])
    middle = [arith.divsi(b, modulo(outer), inner) for outer, inner in pairwise(strides)]
    return b.replace(op, [first, *middle, modulo(strides[-1])])


def _loops_invariant_in(user: Op, value: Value) -> int:
    loops = (op for op in user.ancestors() if LOOP_LIKE in op.traits)
    return sum(not loop.defines(value) for loop in loops)


@pattern(affine.LinearizeIndexOp)
def _linearize(op: affine.LinearizeIndexOp, b: Rewriter) -> Outcome:
    indices = op.multi_index
    strides = _strides(b, basis(op), len(indices), nonnegative=op.disjoint)
    pairs = zip(indices, strides, strict=False)
    terms = [*(arith.muli(b, *pair, attributes=NO_SIGNED_WRAP) for pair in pairs), indices[-1]]
    # What varies least is added first, so that partial sums can leave the loops.
    order = sorted(range(len(terms)), key=lambda n: -_loops_invariant_in(op, indices[n]))
    add = partial(arith.addi, b, attributes=NO_SIGNED_WRAP)
    return b.replace(op, reduce(add, (terms[n] for n in order)))


PATTERNS = [_apply, _delinearize, _linearize]
