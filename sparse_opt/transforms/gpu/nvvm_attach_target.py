"""The nvvm-attach-target pass."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from itertools import groupby

from sparse_opt.dialects import gpu, nvvm
from sparse_opt.ir import (
    UNIT,
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    IntegerAttr,
    Malformed,
    Op,
    StringAttr,
)
from sparse_opt.passes import Pass, option


@dataclass(frozen=True)
class NvvmAttachTarget(Pass, title="GpuNVVMAttachTarget"):
    """Add an #nvvm.target to the targets of each gpu.module."""

    module: str = option("", "A regular expression: only the modules whose names it finds.")
    triple: str = option("nvptx64-nvidia-cuda", "LLVM's triple.")
    chip: str = option("sm_50", "The architecture.")
    features: str = option("", "LLVM's features, such as +ptx80.")
    O: int = option(2, "The optimization level.")  # noqa: E741 - mlir-opt's name
    fast: bool = option(False, "Allow fast math.")
    ftz: bool = option(False, "Flush subnormal numbers to zero.")
    l: tuple[str, ...] = option((), "Bitcode files to link.")  # noqa: E741 - mlir-opt's name
    ptxas_cmd_options: str = option("", "Flags for ptxas.")

    def run(self, op: Op) -> None:
        try:
            target, wanted = self._target(), re.compile(self.module)
            target.check()
            target.check_device()
        except (Malformed, ValueError, re.error) as fault:
            reason = fault.message if isinstance(fault, Malformed) else fault
            raise op.error(f"cannot take these options of {self.name}: {reason}") from None
        for module in op.children():
            if isinstance(module, gpu.ModuleOp) and wanted.search(module.sym_name.value):
                targets = groupby([*(module.targets or ()), target])
                module.targets = ArrayAttr(tuple(each for each, _ in targets))

    def _target(self) -> nvvm.TargetAttr:
        flags: dict[str, Attribute] = {key: UNIT for key in ("fast", "ftz") if getattr(self, key)}
        if words := shlex.split(self.ptxas_cmd_options):
            flags["ptxas-cmd-options"] = ArrayAttr(tuple(map(StringAttr, words)))
        given: dict[str, Attribute] = {
            "O": IntegerAttr(self.O),
            "triple": StringAttr(self.triple),
            "chip": StringAttr(self.chip),
            "features": StringAttr(self.features),
        }
        if flags:
            given["flags"] = DictionaryAttr.of(flags)
        if self.l:
            given["link"] = ArrayAttr(tuple(map(StringAttr, self.l)))
        return nvvm.TargetAttr(DictionaryAttr.of(given))
