"""The convert-to-llvm pass."""

from __future__ import annotations

from dataclasses import dataclass

from sparse_opt.ir import Op, error
from sparse_opt.lowering.driver import lower_to_llvm
from sparse_opt.lowering.function import SEPARABLE
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.passes import Pass, option
from sparse_opt.rewrite import Legality, TypeConverter, convert_ops
from sparse_opt.transforms.expand.sparse_unmask_accesses import unmask_accesses


def _expand(module: Op, options: LoweringOptions, gpu_format: str) -> None:
    """The ops whose one rule is in another pass, which most programs can do without loading."""
    has_gpu_ops = False
    for definition in module.children():
        ops = definition.walk()
        unmask_accesses(ops)
        dialects = {op.dialect for op in ops}
        has_gpu_ops |= "gpu" in dialects
        if "affine" in dialects:
            from sparse_opt.transforms.expand.lower_affine import PATTERNS  # noqa: PLC0415

            convert_ops(definition, PATTERNS, TypeConverter(), legality=_affine_must_go)
    if has_gpu_ops:
        from sparse_opt.transforms.gpu._to_binaries import compile_device_code  # noqa: PLC0415

        compile_device_code(module, options, gpu_format)


def _affine_must_go(op: Op) -> Legality:
    return Legality.ILLEGAL if op.dialect == "affine" else Legality.LEGAL


@dataclass(frozen=True)
class ConvertToLLVM(Pass, anchor="builtin.module", title="ConvertToLLVMPass"):
    """Lower functions on buffers to the llvm dialect, in one step.

    It applies the rules of all the convert-*-to-llvm passes together, and takes scf and affine
    too. Parallel loops run serially. Device code becomes a gpu.binary with PTX, for sm_75 and
    later unless it has a target.
    """

    reassociate_fp_reductions: bool = option(False, "Let float vectors reduce in any order.")
    enable_index_optimizations: bool = option(True, "Compute masks with 32-bit integers.")
    gpu_format: str = option("isa", "What device code becomes, as for gpu-module-to-binary.")
    filter_dialects: tuple[str, ...] = option((), "Lower only these dialects, and leave casts.")
    dynamic: bool = option(False, "No effect: no attribute of a CPU's module changes the rules.")
    allow_pattern_rollback: bool = option(True, "No effect: no rule has to be undone.")

    def __post_init__(self) -> None:
        for name in self.filter_dialects:
            if name not in SEPARABLE:
                raise error(f"'filter-dialects' can name {', '.join(SEPARABLE)}; not '{name}'")

    def run(self, op: Op) -> None:
        options = LoweringOptions(self.reassociate_fp_reductions, self.enable_index_optimizations)
        if not self.filter_dialects:
            _expand(op, options, self.gpu_format)
            lower_to_llvm(op, options)
            return
        from sparse_opt.lowering.by_dialect import lower_selected  # noqa: PLC0415 - rarely needed

        if "vector" in self.filter_dialects:
            unmask_accesses(op.walk())
        lower_selected(op, lambda inner: inner.dialect in self.filter_dialects, options)
