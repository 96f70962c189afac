"""Machine code for a GPU, by NVIDIA's own tools. To run a kernel, the driver is enough."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sparse_opt.dialects import nvvm
from sparse_opt.ir import ArrayAttr, Op, StringAttr
from sparse_opt.lowering.nvptx.packages import file_of

_PACKAGE = "nvidia-cuda-nvcc"


def assemble(
    module: Op,
    ptx: bytes,
    target: nvvm.TargetAttr,
    flags: Sequence[str],
    toolkit: str,
    *,
    fat: bool,
) -> bytes:
    """A cubin, or if `fat` a fat binary that holds the PTX too."""
    chip = target["chip"].value
    own = target["flags"] and target["flags"].mapping.get("ptxas-cmd-options")
    words = (
        [w.value for w in own if isinstance(w, StringAttr)] if isinstance(own, ArrayAttr) else []
    )
    with tempfile.TemporaryDirectory() as folder:
        source, cubin, fatbin = (
            Path(folder, f"kernels.{end}") for end in ("ptx", "cubin", "fatbin")
        )
        source.write_bytes(ptx)
        level = f"--opt-level={target['O'].value}"
        _run(module, "ptxas", toolkit, "-arch", chip, level, *words, *flags, source, "-o", cubin)
        if not fat:
            return cubin.read_bytes()
        number = chip.removeprefix("sm_")
        kinds = ("elf", cubin), ("ptx", source)
        images = [f"--image3=kind={kind},sm={number},file={file}" for kind, file in kinds]
        _run(module, "fatbinary", toolkit, "-64", *images, f"--create={fatbin}")
        return fatbin.read_bytes()


def _run(module: Op, name: str, toolkit: str, *arguments: str | Path) -> None:
    folder = Path(toolkit, "bin")
    tool = shutil.which(name, path=folder) if toolkit else file_of(_PACKAGE, f"bin/{name}")
    if tool is None:
        where = f"which is not in {folder}" if toolkit else f"from: pip install {_PACKAGE}"
        raise module.error(f"needs NVIDIA's {name}, {where}; format=isa gives PTX without it")
    done = subprocess.run([tool, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise module.error(f"is refused by {name}: {(done.stderr or done.stdout).strip()}")
