"""Helpers that all pytest tests share: `from support import sparse_opt, mlir_opt, needs_llvm`."""

import io
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import llvm
import pytest

from sparse_opt.cli.opt_command import command as opt_command

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES = ROOT / "examples"
SPLIT = "\n// -----\n"

needs_llvm = pytest.mark.skipif(llvm.BIN is None, reason="LLVM 22 is not installed")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def checked(self):
        """The standard output of a run that must have succeeded."""
        assert self.status == 0, self.err
        return self.out


def _bytes(text):
    return text if isinstance(text, bytes) else text.encode("utf-8", "surrogateescape")


def _text(content):
    return content.decode("utf-8", "surrogateescape")


def run_command(command, arguments, stdin=""):
    """Runs one of our command-line tools in this process, which saves starting Python."""
    out, err = io.TextIOWrapper(io.BytesIO(), write_through=True), io.StringIO()
    given = io.TextIOWrapper(io.BytesIO(_bytes(stdin)))
    with mock.patch("sys.stdin", given), redirect_stdout(out), redirect_stderr(err):
        status = command.run([str(argument) for argument in arguments])
    return Outcome(status, _text(out.buffer.getvalue()), err.getvalue())


def sparse_opt(*arguments, stdin=""):
    return run_command(opt_command, arguments, stdin)


def run_process(*command, stdin="", **environment):
    """Runs any program. A Python among them imports this checkout."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [str(word) for word in command],
        input=_bytes(stdin),
        capture_output=True,
        env={**os.environ, "PYTHONPATH": path, **environment},
        timeout=600,  # Enough for an emulated processor.
    )
    return Outcome(done.returncode, _text(done.stdout), _text(done.stderr))


def sparse_opt_process(*arguments, stdin="", **environment):
    return run_process(sys.executable, "-m", "sparse_opt", *arguments, stdin=stdin, **environment)


def llvm_tool(name, *arguments, stdin="", **environment):
    """Runs one of LLVM's tools, or skips the test if LLVM 22 is not installed."""
    if llvm.BIN is None:
        pytest.skip("LLVM 22 is not installed")
    return run_process(llvm.BIN / name, *arguments, stdin=stdin, **environment)


def mlir_opt(*arguments, stdin=""):
    return llvm_tool("mlir-opt", "--mlir-disable-threading", *arguments, stdin=stdin)


def mlir_runner(lowered, entry="main", **environment):
    """Runs IR in the llvm dialect with LLVM's runtime libraries."""
    libraries = llvm.runner_libraries() if llvm.BIN else ""
    flags = ["-e", entry, "-entry-point-result=void", f"-shared-libs={libraries}"]
    return llvm_tool("mlir-runner", *flags, stdin=lowered, **environment)


def without_addresses(text):
    """What a program printed, but for where its memrefs happened to lie."""
    return re.sub(r"0x[0-9a-f]+", "0x", text)


def assert_same_as_llvm(text, *flags):
    """Both tools accept `text` and print the same bytes. `// -----` separates cases."""
    expected = mlir_opt("--split-input-file", *flags, stdin=text).checked()
    assert sparse_opt("--split-input-file", *flags, stdin=text).checked() == expected
