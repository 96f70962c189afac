"""The pre-sparsification-rewrite pass."""

from __future__ import annotations

from sparse_opt.dialects import sparse_tensor
from sparse_opt.ir import Op
from sparse_opt.passes import Pass
from sparse_opt.rewrite import Outcome, Rewriter, apply_patterns, pattern
from sparse_opt.transforms.kernels.pre_sparsification_rewrite import (
    group_files,
    kernels,
    semirings,
    views,
)


@pattern(sparse_tensor.PrintOp)
def print_arrays(op: sparse_tensor.PrintOp, rewriter: Rewriter) -> Outcome:
    # Imported here since it needs four dialects that most kernels do without.
    from sparse_opt.transforms.kernels.pre_sparsification_rewrite import printing  # noqa: PLC0415

    printing.refuse_complex_integers(op)
    printing.print_tensor(rewriter, op.tensor)
    return rewriter.erase(op)


PATTERNS = [
    views.slice_of_concat,
    kernels.convert_into_producer,
    kernels.zero_kernel,
    kernels.sample_before_summing,
    views.sparse_cast,
    semirings.reduce_over_absent_entries,
    semirings.select_as_binary,
    group_files.read_through_conversion,
    print_arrays,
]


class PreSparsificationRewrite(Pass, anchor="builtin.module"):
    """Bring kernels into the forms that sparsify well, and lower sparse_tensor.print."""

    def run(self, op: Op) -> None:
        apply_patterns(op, PATTERNS)
