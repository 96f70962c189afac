"""scf.forall, and the affine ops that have no lowering of their own."""

from __future__ import annotations

from collections.abc import Sequence

from sparse_opt.dialects import affine, scf, tensor
from sparse_opt.dialects.affine.dma import DmaOp
from sparse_opt.dialects.affine.parallel import ParallelOp
from sparse_opt.dialects.scf.forall import ForallOp
from sparse_opt.dialects.shaped.sizes import as_value
from sparse_opt.ir import Op, Value
from sparse_opt.rewrite import REWRITTEN, Outcome, Rewriter, pattern
from sparse_opt.transforms.expand.convert_scf_to_cf import forall_to_parallel
from sparse_opt.transforms.expand.lower_affine import LowerAffine
from sparse_opt.transforms.expand.sparse_decompose.rules import replace_each

_AFFINE = (ParallelOp, affine.VectorLoadOp, affine.VectorStoreOp, affine.PrefetchOp, DmaOp)


def decompose(root: Op) -> None:
    for function in root.children():
        if any(isinstance(op, _AFFINE) for op in function.walk()):
            # All of them, since the index of an scf loop cannot be a dimension of an affine op.
            LowerAffine().run(function)
    replace_each(root, [_forall])


@pattern(ForallOp)
def _forall(op: ForallOp, b: Rewriter) -> Outcome:
    """Iterations that share tensors run in turn, each inserting into what the last one left."""
    if op.rank and not op.results:
        forall_to_parallel(op, b)
        return REWRITTEN
    bounds = [[as_value(b, n) for n in side] for side in (op.lower_bound, op.upper_bound, op.step)]

    def nest(point: list[Value], shared: Sequence[Value]) -> Sequence[Value]:
        if len(point) == op.rank:
            return _iteration(b, op, point, shared)
        lower, upper, step = (side[len(point)] for side in bounds)
        with scf.for_(b, lower, upper, step, carry=shared) as loop:
            loop.yield_(*nest([*point, loop.index], loop.carried))
        return loop.results

    return b.replace(op, nest([], op.shared_outs))


def _iteration(
    b: Rewriter, op: ForallOp, point: Sequence[Value], shared: Sequence[Value]
) -> list[Value]:
    last, updated = op.in_parallel, list(shared)
    insertions = last.find_all(tensor.ParallelInsertSliceOp)
    slots = [insertion.dest.index - op.rank for insertion in insertions]
    b.inline_block(op.body, b.point, [*point, *shared])
    for insertion, slot in zip(insertions, slots, strict=True):
        b.loc = insertion.loc
        updated[slot] = tensor.insert_slice(b, insertion.source, updated[slot], *insertion.box)
    b.erase(last)
    b.loc = op.loc
    return updated
