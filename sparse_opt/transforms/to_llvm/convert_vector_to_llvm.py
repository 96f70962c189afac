"""The convert-vector-to-llvm pass."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from sparse_opt.ir import Op
from sparse_opt.lowering.passes import DialectConversion
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.passes import Pass, option
from sparse_opt.transforms.expand.sparse_unmask_accesses import unmask_accesses

_ONE_WAY = "No effect: the op is lowered in one way, a row at a time."
_PORTABLE = "No effect: the code is portable, and LLVM chooses the instructions."


class ContractLowering(Enum):
    DOT = "dot"
    INTRINSIC = "llvmintr"
    OUTER_PRODUCT = "outerproduct"
    PARALLEL_ARITH = "parallelarith"


class TransposeLowering(Enum):
    ELTWISE = "eltwise"
    INTRINSIC = "llvmintr"
    SHUFFLE_1D = "shuffle1d"
    SHUFFLE_16X16 = "shuffle16x16"


@dataclass(frozen=True)
class ConvertVectorToLLVM(DialectConversion, Pass, title="ConvertVectorToLLVMPass"):
    """Lower vector ops of any rank to the llvm dialect; transfers need no pass before."""

    dialect = "vector"

    reassociate_fp_reductions: bool = option(False, "Let float vectors reduce in any order.")
    force_32bit_vector_indices: bool = option(True, "Compute masks with 32-bit integers.")
    use_vector_alignment: bool = option(False, "Assume that vectors in memory are aligned whole.")
    vector_contract_lowering: ContractLowering = option(ContractLowering.DOT, _ONE_WAY)
    vector_transpose_lowering: TransposeLowering = option(TransposeLowering.ELTWISE, _ONE_WAY)
    enable_amx: bool = option(False, _PORTABLE)
    enable_arm_bf16: bool = option(False, _PORTABLE)
    enable_arm_i8mm: bool = option(False, _PORTABLE)
    enable_arm_neon: bool = option(False, _PORTABLE)
    enable_arm_sve: bool = option(False, _PORTABLE)
    enable_x86vector: bool = option(False, _PORTABLE)

    def run(self, op: Op) -> None:
        unmask_accesses(op.walk())
        super().run(op)

    def options(self) -> LoweringOptions:
        return LoweringOptions(
            reassociate_fp_reductions=self.reassociate_fp_reductions,
            narrow_masks=self.force_32bit_vector_indices,
            vector_alignment=self.use_vector_alignment,
        )
