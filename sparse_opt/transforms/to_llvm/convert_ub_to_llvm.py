"""The convert-ub-to-llvm pass."""

from __future__ import annotations

from sparse_opt.lowering.passes import IndexedConversion
from sparse_opt.passes import Pass


class ConvertUbToLLVM(IndexedConversion, Pass, title="UBToLLVMConversionPass"):
    """Lower poison and unreachable to the llvm dialect."""

    dialect = "ub"
