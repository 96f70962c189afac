"""Other systems, as far as this one can stand in for them."""

import ctypes
import sys

import pytest
from support import run_process

import sparse_opt
from sparse_opt import SparseOptError

llvm = pytest.importorskip("llvmlite.binding")

from sparse_opt.runtime.native.c_memory import libc  # noqa: E402
from sparse_opt.runtime.native.support import support_text  # noqa: E402

ANSWER = "func.func @main() -> i8 { %0 = arith.constant 42 : i8 \n return %0 : i8 }"
AS_ON_WINDOWS = """
import ctypes, os, signal, sys
import click, lark, llvmlite.binding, ml_dtypes, scipy.io, scipy.sparse
import logging, subprocess, tempfile, concurrent.futures

def load(name, *rest, load=ctypes.CDLL):
    return load(os.fspath(name), *rest)

sys.platform, sys.modules["resource"], ctypes.CDLL = "win32", None, load
del os.fork, os.register_at_fork, os.sched_getaffinity, signal.SIGPIPE, signal.SIGBUS
"""
REFUSAL = "running compiled code needs 64-bit Linux or macOS, not Windows; use WSL there"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it hides parts of Linux")


def on_windows(script, *arguments):
    return run_process(sys.executable, "-c", AS_ON_WINDOWS + script, *arguments, stdin=ANSWER)


@on_linux
def test_on_windows_sparse_run_only_interprets():
    script = "from sparse_opt.cli.run import main; sys.exit(main())"
    status, _, err = on_windows(script)
    assert status == 1 and REFUSAL in err and "Traceback" not in err
    status, out, err = on_windows(script, "--interpret")
    assert (status, err) == (0, "") and "42" in out


@on_linux
def test_on_windows_python_transforms_but_does_not_run():
    script = """
import sparse_opt
module = sparse_opt.parse(sys.stdin.read())
sparse_opt.run_pipeline(module, "sparsifier")
print(module)
try:
    sparse_opt.compile(module)
except sparse_opt.SparseOptError as error:
    print(error)"""
    status, out, err = on_windows(script)
    assert (status, err) == (0, "") and "llvm.func @main" in out and REFUSAL in out


@pytest.mark.parametrize(
    ("triple", "type"),
    [
        ("aarch64-unknown-linux-gnu", "f80"),
        ("arm64-apple-darwin24.0.0", "f80"),
        ("arm64-apple-darwin24.0.0", "f128"),
    ],
)
def test_a_float_that_the_target_lacks_is_a_located_error(triple, type, monkeypatch):
    sparse_opt.compile(ANSWER)
    monkeypatch.setattr(llvm, "get_process_triple", lambda: triple)
    text = f"""func.func @f(%x: f64) -> f64 {{
      %wide = arith.extf %x : f64 to {type}
      %root = math.sqrt %wide : {type}
      %r = arith.truncf %root : {type} to f64
      return %r : f64
    }}"""
    with pytest.raises(SparseOptError, match=f":2:15: .* works on {type}, which {triple} does not"):
        sparse_opt.compile(text, cache=False)


def test_the_support_for_macos_is_whole_and_calls_nothing_of_linux():
    def defined_and_imported(system):
        module = llvm.parse_assembly(support_text(system))
        module.verify()
        names = {function.name: function.is_declaration for function in module.functions}
        return [{name for name in names if names[name] == is_import} for is_import in (0, 1)]

    (defined, imported), (defined_on_linux, _) = map(defined_and_imported, ["darwin", "linux"])
    assert defined == defined_on_linux
    assert not imported & {"pthread_getattr_np", "madvise", "malloc_usable_size", "sem_init"}


def test_printf_is_known_to_be_variadic():
    assert list(libc.printf.argtypes) == [ctypes.c_char_p]
