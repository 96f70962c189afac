"""The convert-math-to-llvm pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Op
from sparse_opt.lowering.passes import DialectConversion
from sparse_opt.passes import Pass, option

_LEFT = ("math.acosh", "math.asinh", "math.atanh", "math.cbrt", "math.erf", "math.erfc")


@dataclass(frozen=True)
class ConvertMathToLLVM(DialectConversion, Pass, title="ConvertMathToLLVMPass"):
    """Lower math ops to the llvm dialect, but for those that mlir-opt leaves to libm."""

    dialect = "math"

    approximate_log1p: bool = option(True, "Lower log1p too. It loses no precision here.")

    def takes(self, op: Op) -> bool:
        return self.approximate_log1p if op.name == "math.log1p" else op.name not in _LEFT
