"""The convert-func-to-llvm pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.lowering.passes import IndexedConversion
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.passes import Pass, option


@dataclass(frozen=True)
class ConvertFuncToLLVM(
    IndexedConversion, Pass, anchor="builtin.module", title="ConvertFuncToLLVMPass"
):
    """Lower functions, calls and returns to the llvm dialect, and add the C interfaces."""

    dialect = "func"

    use_bare_ptr_memref_call_conv: bool = option(False, "Pass a static memref as one pointer.")

    def options(self) -> LoweringOptions:
        return super().options()._replace(bare_pointers=self.use_bare_ptr_memref_call_conv)
