"""The gpu-module-to-binary pass."""

from __future__ import annotations

import shlex
from dataclasses import dataclass

from sparse_opt.ir import Op, error
from sparse_opt.lowering.nvptx.binaries import Output, compile_modules
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.passes import Pass, option

_FORMATS = {
    **dict.fromkeys(("llvm", "offloading"), "offload"),
    **dict.fromkeys(("isa", "assembly"), "assembly"),
    **dict.fromkeys(("bin", "binary"), "bin"),
    **dict.fromkeys(("fatbin", "fatbinary"), "fatbin"),
}


@dataclass(frozen=True)
class GpuModuleToBinary(Pass, title="GpuModuleToBinaryPass"):
    """Compile each gpu.module for its targets, and leave a gpu.binary in its place.

    It needs the `gpu` extra, and for `bin` and `fatbin` the nvidia-cuda-nvcc package or a toolkit.
    """

    format: str = option("fatbin", "llvm for bitcode, isa for PTX, bin or fatbin for machine code.")
    l: tuple[str, ...] = option((), "Bitcode files to link.")  # noqa: E741 - mlir-opt's name
    opts: str = option("", "Flags for ptxas.")
    toolkit: str = option("", "The folder of a CUDA toolkit, whose ptxas to use.")
    section: str = option("", "The section of the host's object file that holds the binary.")

    def __post_init__(self) -> None:
        if self.format not in _FORMATS:
            raise error(f"'format' can be {', '.join(_FORMATS)}; not '{self.format}'")

    def run(self, op: Op) -> None:
        try:
            flags = shlex.split(self.opts)
        except ValueError as fault:
            raise op.error(f"cannot take the opts of {self.name}: {fault}") from None
        output = Output(_FORMATS[self.format], self.l, self.toolkit, flags, self.section)
        compile_modules(op, LoweringOptions(), output)
