"""NVIDIA's assembler, from its own package, as a judge of PTX."""

import functools
import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sparse_opt.lowering.nvptx.packages import file_of

CHIPS = (80, 90)


def assemble(ptx, *flags):
    """What ptxas says for each of `CHIPS` that is not older than the code."""
    oldest = int(re.search(r"\.target sm_(\d+)", ptx)[1])
    tool = file_of("nvidia-cuda-nvcc", "bin/ptxas")
    assert tool, "the tests need nvidia-cuda-nvcc"

    def run(chip):
        command = [tool, f"-arch=sm_{chip}", *flags, source, "-o", os.devnull]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, f"ptxas refuses a kernel for sm_{chip}:\n{done.stderr}\n{ptx}"
        return done.stderr

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        source = Path(folder, "kernels.ptx")
        source.write_text(ptx)
        return list(pool.map(run, [chip for chip in CHIPS if chip >= oldest]))


@functools.cache
def check(ptx):
    """Without optimising, which takes half the time and refuses the same."""
    assemble(ptx, "-O0")


def spilled_bytes(ptx):
    """For each function and chip."""
    reports = "".join(assemble(ptx, "-v"))
    found = re.findall(r"properties for (\S+)\n.* (\d+) bytes spill stores", reports)
    return [(name, int(size)) for name, size in found]
