"""The convert-to-llvm pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Op
from sparse_opt.lowering.driver import lower_to_llvm
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.passes import Pass, option


@dataclass(frozen=True)
class ConvertToLLVM(Pass, anchor="builtin.module", title="ConvertToLLVMPass"):
    """Lower functions on buffers to the llvm dialect, in one step.

    It takes func, scf, cf, affine, arith, math, complex, ub, memref and vector ops, and keeps the
    memref descriptors and C interface of mlir-opt. Parallel loops run serially.
    """

    reassociate_fp_reductions: bool = option(False, "Let float vectors reduce in any order.")
    enable_index_optimizations: bool = option(True, "Compute masks with 32-bit integers.")

    def run(self, op: Op) -> None:
        options = LoweringOptions(self.reassociate_fp_reductions, self.enable_index_optimizations)
        lower_to_llvm(op, options)
