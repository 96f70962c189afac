"""The gpu-to-llvm pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import gpu
from sparse_opt.ir import Op, error
from sparse_opt.lowering.by_dialect import lower_selected
from sparse_opt.lowering.function import SEPARABLE
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.passes import Pass, option
from sparse_opt.transforms.expand.sparse_unmask_accesses import unmask_accesses

_ON_THE_HOST = (gpu.AsyncOp, gpu.HostRegistrationOp, gpu.SetDefaultDeviceOp)


def _is_host_code(op: Op) -> bool:
    is_lowered = op.dialect in SEPARABLE or (isinstance(op, _ON_THE_HOST) and not op.regions)
    return is_lowered and op.enclosing(gpu.ModuleOp) is None


@dataclass(frozen=True)
class GpuToLlvm(Pass, anchor="builtin.module", title="GpuToLLVMConversionPass"):
    """Lower host code to the llvm dialect, and its gpu ops to calls of LLVM's CUDA runtime.

    Each gpu.launch_func stays, with a stream in place of its tokens; so do scf and affine.
    """

    use_bare_pointers_for_host: bool = option(False, "Pass a static memref as one pointer.")
    use_bare_pointers_for_kernels: bool = option(False, "The same in launches.")
    intersperse_sizes_for_kernels: bool = option(False, "Follow each such pointer by its bytes.")

    def __post_init__(self) -> None:
        if self.intersperse_sizes_for_kernels and not self.use_bare_pointers_for_kernels:
            raise error("'intersperse-sizes-for-kernels' needs 'use-bare-pointers-for-kernels'")

    def run(self, op: Op) -> None:
        options = LoweringOptions(
            bare_pointers=self.use_bare_pointers_for_host,
            bare_kernel_pointers=self.use_bare_pointers_for_kernels,
            kernel_sizes=self.intersperse_sizes_for_kernels,
        )
        unmask_accesses(op.walk())
        lower_selected(op, _is_host_code, options)
