"""The convert-index-to-llvm pass."""

from __future__ import annotations

from sparse_opt.lowering.passes import IndexedConversion
from sparse_opt.passes import Pass


class ConvertIndexToLLVM(IndexedConversion, Pass, title="ConvertIndexToLLVMPass"):
    """Lower index ops to the llvm dialect."""

    dialect = "index"
