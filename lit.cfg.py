"""Configures lit for the .mlir files under test/. Run `lit test`, or `make test`."""

import os
import runpy
import shlex
import sys
import sysconfig
from pathlib import Path

import lit.formats

root = Path(__file__).resolve().parent
llvm = runpy.run_path(str(root / "test" / "llvm.py"))

config.name = "sparse-opt"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.excludes = ["inputs", "examples", "benchmarks", "build", ".venv"]
config.test_source_root = str(root)
config.test_exec_root = str(root / "build" / "lit")

# The tools of the Python that runs lit come first, and they import this checkout.
config.environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
config.environment["PYTHONPATH"] = str(root)
for variable in ("HOME", "XDG_CACHE_HOME", "PYTHONHASHSEED", "SPARSE_OPT_TRACEBACK"):
    if variable in os.environ:
        config.environment[variable] = os.environ[variable]


def tool(name, command):
    """Replaces the word `name` in RUN lines, but not inside a path or another word."""
    config.substitutions.append((rf"(?<![\w/.=-]){name}(?![\w/.:-])", command))


python = shlex.quote(sys.executable)
config.substitutions.append(("%examples", str(root / "examples")))
config.substitutions.append(("%python", python))
tool("sparse-opt", f"{python} -m sparse_opt")
tool("FileCheck", "filecheck")

# A test that says `REQUIRES: llvm` is reported as unsupported without LLVM 22.
if llvm["BIN"] is not None:
    config.available_features.add("llvm")
    config.substitutions.append(("%mlir_runner_libs", llvm["runner_libraries"]()))
    for name in llvm["TOOLS"]:
        tool(name, shlex.quote(str(llvm["BIN"] / name)))
