"""The convert-cf-to-llvm pass."""

from __future__ import annotations

from sparse_opt.lowering.passes import IndexedConversion
from sparse_opt.passes import Pass


class ConvertCfToLLVM(
    IndexedConversion, Pass, anchor="builtin.module", title="ConvertControlFlowToLLVMPass"
):
    """Lower branches, the arguments of their blocks, and assertions to the llvm dialect."""

    dialect = "cf"
