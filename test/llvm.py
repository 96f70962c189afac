"""Finds LLVM 22's tools, for pytest and for lit.

SPARSE_OPT_LLVM names the directory that holds them; set to `none`, it hides them.
"""

import os
import shutil
import subprocess
from pathlib import Path

TOOLS = ("mlir-opt", "mlir-runner", "mlir-translate")


def _is_version_22(tool):
    version = subprocess.run([tool, "--version"], capture_output=True, text=True)
    return "version 22." in version.stdout


def _find():
    chosen = os.environ.get("SPARSE_OPT_LLVM")
    if chosen == "none":
        return None
    if chosen:
        if not Path(chosen, "mlir-opt").exists():
            raise FileNotFoundError(f"SPARSE_OPT_LLVM is {chosen}, which holds no mlir-opt")
        return Path(chosen)
    found = shutil.which("mlir-opt-22") or shutil.which("/usr/lib/llvm-22/bin/mlir-opt")
    if not found and (plain := shutil.which("mlir-opt")) and _is_version_22(plain):
        found = plain
    return Path(found).resolve().parent if found else None


BIN = _find()


def runner_libraries():
    """The value for mlir-runner's -shared-libs."""
    names = ("libmlir_c_runner_utils", "libmlir_runner_utils")
    paths = (min((BIN.parent / "lib").glob(f"{name}.*"), default=name) for name in names)
    return ",".join(map(str, paths))
