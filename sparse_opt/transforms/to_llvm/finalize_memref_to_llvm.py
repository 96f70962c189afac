"""The finalize-memref-to-llvm pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.lowering.passes import IndexedConversion
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.passes import Pass, option


@dataclass(frozen=True)
class FinalizeMemrefToLLVM(
    IndexedConversion, Pass, anchor="builtin.module", title="FinalizeMemRefToLLVMConversionPass"
):
    """Lower memref ops and globals to the llvm dialect; views and realloc need no pass before."""

    dialect = "memref"

    use_aligned_alloc: bool = option(False, "Allocate with aligned_alloc, not with malloc.")
    use_generic_functions: bool = option(False, "Call _mlir_memref_to_llvm_alloc and its like.")

    def options(self) -> LoweringOptions:
        options = super().options()
        return options._replace(
            aligned_alloc=self.use_aligned_alloc, generic_allocator=self.use_generic_functions
        )
