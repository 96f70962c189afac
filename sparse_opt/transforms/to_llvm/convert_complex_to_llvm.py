"""The convert-complex-to-llvm pass."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from sparse_opt.ir import Op
from sparse_opt.lowering.passes import DialectConversion
from sparse_opt.passes import Pass, option

_ARITHMETIC = (
    *("constant", "create", "re", "im", "bitcast", "eq", "neq"),
    *("neg", "conj", "add", "sub", "mul", "div", "abs"),
)


class ComplexRange(Enum):
    IMPROVED = "improved"
    BASIC = "basic"
    NONE = "none"


@dataclass(frozen=True)
class ConvertComplexToLLVM(DialectConversion, Pass, title="ConvertComplexToLLVMPass"):
    """Lower the arithmetic of complex numbers to the llvm dialect, but no elementary function."""

    dialect = "complex"

    complex_range: ComplexRange = option(
        ComplexRange.BASIC, "No effect: division is always scaled so as not to overflow."
    )

    def takes(self, op: Op) -> bool:
        return op.name.removeprefix("complex.") in _ARITHMETIC
