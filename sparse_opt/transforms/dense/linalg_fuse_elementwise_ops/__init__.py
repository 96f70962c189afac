"""The linalg-fuse-elementwise-ops pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects.affine.patterns import compose_map
from sparse_opt.dialects.linalg import patterns as canonical
from sparse_opt.dialects.tensor.patterns import reshapes as tensor_reshapes
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import apply_patterns
from sparse_opt.transforms._pins import restoring_copies
from sparse_opt.transforms.dense.linalg_fuse_elementwise_ops import (
    constants,
    operands,
    producers,
    reshapes,
)

_OTHER_PATTERNS = [
    constants.inline_fills,
    constants.inline_splat,
    operands.forget_unread_outputs,
    operands.drop_needless_operands,
    operands.drop_unused_accumulation,
    reshapes.absorb_expanded_result,
    reshapes.absorb_collapsed_input,
    compose_map,
    canonical.erase_identity,
    *tensor_reshapes.PATTERNS,
    canonical.erase_on_empty_memref,
    canonical.absorb_result_cast,
    canonical.infer_static_sizes,
    constants.transpose_constant,
]


@dataclass(frozen=True)
class LinalgFuseElementwiseOps(Pass, title="LinalgElementwiseOpFusionPass"):
    """Compute an elementwise linalg.generic inside the one kernel that reads it.

    A kernel with a `schedule` keeps its loops and its operands.
    """

    keep_costly_vectors: bool = option(
        False, "Keep a dense vector of quotients or math functions out of a sparse reduction."
    )

    def run(self, op: Op) -> None:
        fuse = producers.fuse_producer.bind(producers.PlainBodies(), self.keep_costly_vectors)
        with restoring_copies(op):
            apply_patterns(op, [fuse, *_OTHER_PATTERNS], top_down=True)
