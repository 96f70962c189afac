"""The linalg-fold-unit-extent-dims pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import tensor
from sparse_opt.dialects.linalg import fill_patterns
from sparse_opt.ir import Op
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import apply_patterns
from sparse_opt.transforms.dense.linalg_fold_unit_extent_dims import kernels, sizes, tensor_ops
from sparse_opt.transforms.dense.linalg_fold_unit_extent_dims.ranks import ByReshapes, BySlices
from sparse_opt.transforms.general.canonicalize import CanonicalPatterns


@dataclass(frozen=True)
class LinalgFoldUnitExtentDims(Pass, title="LinalgFoldUnitExtentDimsPass"):
    """Drop the loops of one iteration from each linalg.generic, and the dimensions of size 1."""

    use_rank_reducing_slices: bool = option(False, "Change ranks by slices, not by reshapes.")

    def run(self, op: Op) -> None:
        ranks = BySlices() if self.use_rank_reducing_slices else ByReshapes()
        patterns = [kernels.drop_unit_loops.bind(ranks), tensor_ops.pad_fewer_dims.bind(ranks)]
        tidied: list[type[Op]] = [tensor.EmptyOp]
        if not self.use_rank_reducing_slices:
            patterns += [tensor_ops.extract_fewer_dims, tensor_ops.insert_fewer_dims]
            tidied += [tensor.CollapseShapeOp, tensor.ExpandShapeOp]
        patterns += fill_patterns.PATTERNS
        patterns += [found for kind in tidied for found in CanonicalPatterns()[kind]]
        apply_patterns(op, [*patterns, *sizes.PATTERNS, kernels.read_outputs_as_inputs])
