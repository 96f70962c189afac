"""The gpu-module-to-binary pass."""

from __future__ import annotations

import shlex
from dataclasses import dataclass

from sparse_opt.ir import Op
from sparse_opt.lowering.nvptx.binaries import Output, compile_modules, object_format
from sparse_opt.lowering.program import LoweringOptions
from sparse_opt.passes import Pass, option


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
        object_format(self.format)

    def run(self, op: Op) -> None:
        try:
            flags = shlex.split(self.opts)
        except ValueError as fault:
            raise op.error(f"cannot take the opts of {self.name}: {fault}") from None
        output = Output(object_format(self.format), self.l, self.toolkit, flags, self.section)
        compile_modules(op, LoweringOptions(), output)
