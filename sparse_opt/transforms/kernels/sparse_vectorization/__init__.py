"""The sparse-vectorization pass."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from sparse_opt.dialects import arith, scf, vector
from sparse_opt.dialects.vector.patterns import MASK_PATTERNS
from sparse_opt.ir import DenseElementsAttr, Op, VectorType
from sparse_opt.passes import Pass, option
from sparse_opt.passes.decisions import announce
from sparse_opt.rewrite import NoMatch, Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.transforms.kernels.sparse_vectorization.analysis import Plan, Refusal, analyze
from sparse_opt.transforms.kernels.sparse_vectorization.emitter import Lanes, Seeds, vectorize

__all__ = ["Plan", "Refusal", "SparseVectorization", "Verdict", "analyze"]


class Verdict(NamedTuple):
    loop: scf.ForOp
    outcome: Plan | Refusal
    lanes: Lanes


@dataclass(frozen=True)
class SparseVectorization(Pass, anchor="builtin.module", title="SparseVectorization"):
    """Turn the innermost loops that sparsification emitted into masked vector loops.

    A loop is vectorized if it does nothing but store one value or accumulate one, and if running
    several iterations at once cannot change its result. Run cse, and for dense inner levels
    loop-invariant-code-motion, first.
    """

    vl: int = option(0, "How many iterations to run at once. Must be given, and be positive.")
    enable_vla_vectorization: bool = option(False, "Use scalable vectors, of vl times vscale.")
    enable_simd_index32: bool = option(False, "Gather and scatter with 32-bit coordinates.")

    def run(self, op: Op) -> None:
        if self.vl <= 0:
            raise op.error(
                f"cannot be vectorized with vl={self.vl}; give a positive vector length, "
                'as in --sparse-vectorization="vl=8"'
            )
        lanes = Lanes(self.vl, self.enable_vla_vectorization, self.enable_simd_index32)
        seeds: Seeds = {}
        own = [_count_lanes, _vectorize_loop.bind(lanes, seeds), _chain_reductions.bind(seeds)]
        apply_patterns(op, [*own, *MASK_PATTERNS])


@pattern(scf.ForOp)
def _vectorize_loop(loop: scf.ForOp, rewriter: Rewriter, lanes: Lanes, seeds: Seeds) -> Outcome:
    plan = analyze(loop)
    announce(Verdict(loop, plan, lanes))
    if isinstance(plan, Refusal):
        return NoMatch(plan.reason)
    return vectorize(rewriter, plan, lanes, seeds)


@pattern(vector.StepOp)
def _count_lanes(op: vector.StepOp, rewriter: Rewriter) -> Outcome:
    type = op.output.typed(VectorType)
    if any(type.scalable):
        return NoMatch("the number of lanes is not known")
    counted = DenseElementsAttr(type, tuple(range(type.element_count)))
    return rewriter.replace(op, arith.constant(rewriter, counted))


@pattern(vector.InsertOp, vector.BroadcastOp)
def _chain_reductions(op: Op, rewriter: Rewriter, seeds: Seeds) -> Outcome:
    """A loop that goes on with another's reduction takes over its lanes as they are."""
    earlier = op.operands[0].defined_by(vector.ReductionOp)
    if earlier is None or earlier.acc or seeds.get(op) != earlier.kind.value:
        return NoMatch("does not seed a reduction with one of the same kind")
    if earlier.vector.type is not op.result.type or not earlier.vector.defined_by(scf.ForOp):
        return NoMatch("the earlier reduction is not that of a vector loop")
    return rewriter.replace(op, earlier.vector)
