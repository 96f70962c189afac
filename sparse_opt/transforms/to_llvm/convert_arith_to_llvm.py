"""The convert-arith-to-llvm pass."""

from __future__ import annotations

from sparse_opt.lowering.passes import IndexedConversion
from sparse_opt.passes import Pass


class ConvertArithToLLVM(IndexedConversion, Pass, title="ArithToLLVMConversionPass"):
    """Lower arith ops on scalars and vectors to the llvm dialect."""

    dialect = "arith"
