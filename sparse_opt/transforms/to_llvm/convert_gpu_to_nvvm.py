"""The convert-gpu-to-nvvm pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.dialects import gpu
from sparse_opt.ir import Op, error
from sparse_opt.lowering.function import SEPARABLE
from sparse_opt.lowering.nvptx.modules import lower_device_code
from sparse_opt.lowering.passes import IndexedConversion
from sparse_opt.passes import Pass, option
from sparse_opt.transforms.expand.sparse_unmask_accesses import unmask_accesses


@dataclass(frozen=True)
class ConvertGpuToNvvm(
    IndexedConversion, Pass, anchor="gpu.module", title="ConvertGpuOpsToNVVMOps"
):
    """Lower device code to the llvm and nvvm dialects; scf and affine stay.

    Math functions that PTX lacks become calls into libdevice.
    """

    has_redux: bool = option(False, "Reduce i32 over a warp with one instruction, from sm_80 on.")
    use_bare_ptr_memref_call_conv: bool = option(False, "Pass a static memref as one pointer.")
    allowed_dialects: tuple[str, ...] = option((), "Lower only these dialects, beside gpu.")
    allow_pattern_rollback: bool = option(True, "No effect: no rule has to be undone.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.allowed_dialects:
            if name not in (*SEPARABLE, "nvvm"):
                raise error(f"'allowed-dialects' can name {', '.join(SEPARABLE)}; not '{name}'")

    def run(self, op: Op) -> None:
        assert isinstance(op, gpu.ModuleOp)
        is_bare, dialects = self.use_bare_ptr_memref_call_conv, self.allowed_dialects or SEPARABLE
        if "vector" in dialects:
            unmask_accesses(op.walk())
        options = self.options()._replace(has_redux=self.has_redux, bare_pointers=is_bare)
        lower_device_code(op, options, set(dialects) - {"nvvm"})
