"""The flags that scripts written for mlir-opt pass, and the inputs that it must convert first."""

import pytest
from support import sparse_opt

from sparse_opt.dialects.func.forms import Function

TABLE = """\
func.func @table() -> tensor<3xi8> {
  %0 = arith.constant dense<[1, 2, 3]> : tensor<3xi8> loc("primes")
  return %0 : tensor<3xi8>
}
"""


@pytest.mark.parametrize(
    ("flag", "wanted"),
    [
        ("--mlir-elide-elementsattrs-if-larger=2", "dense_resource<__elided__> : tensor<3xi8>"),
        ("--mlir-elide-elementsattrs-if-larger=3", "dense<[1, 2, 3]>"),
        ("--mlir-print-elementsattrs-with-hex-if-larger=2", 'dense<"0x010203">'),
        ("--mlir-print-elementsattrs-with-hex-if-larger=-1", "dense<[1, 2, 3]>"),
        ("--mlir-use-nameloc-as-prefix", "return %primes"),
        ("--mlir-print-skip-regions", "module {...}"),
        ("--mlir-print-op-on-diagnostic=false", "dense<[1, 2, 3]>"),
    ],
)
def test_printing(flag, wanted):
    assert wanted in sparse_opt(flag, stdin=TABLE).checked()


def test_no_implicit_module_takes_one_op():
    flag = "--no-implicit-module"
    assert sparse_opt(flag, "--cse", stdin=TABLE).checked().startswith("func.func @table")
    assert sparse_opt(flag, stdin=f"module {{{TABLE}}}").checked().startswith("module {")
    assert "5:1: error: --no-implicit-module needs one op" in sparse_opt(flag, stdin=TABLE * 2).err


def test_verify_roundtrip_finds_a_form_that_cannot_be_read(monkeypatch):
    monkeypatch.setattr(Function, "write", lambda self, p, op: p.write(" ?"))
    assert "cannot be read back" in sparse_opt("--verify-roundtrip", stdin=TABLE).err


def test_notes_can_be_hidden():
    twice = TABLE * 2
    assert "note:" in sparse_opt(stdin=twice).err
    assert "note:" not in sparse_opt("--mlir-disable-diagnostic-notes", stdin=twice).err


def test_arguments_come_from_files(tmp_path):
    outer, inner = tmp_path / "outer", tmp_path / "inner"
    outer.write_text(f"--canonicalize='top-down=false max-iterations=2'\n'@{inner}'")
    inner.write_text("--mlir-print-op-generic")
    assert '"func.func"' in sparse_opt(f"@{outer}", stdin=TABLE).checked()
    inner.write_text(f"'@{outer}'")
    assert "name that file again" in sparse_opt(f"@{outer}", stdin=TABLE).err
    inner.write_text("'--cse")
    assert "is left open" in sparse_opt(f"@{outer}", stdin=TABLE).err


@pytest.mark.parametrize(
    ("flags", "text", "command"),
    [
        ([], "%0 = tosa.abs %x : (tensor<f32>) -> tensor<f32>", "tosa-to-linalg-named"),
        ([], "func.func private @f(!transform.any_op)", "--transform-interpreter"),
        ([], '"spirv.Return"() : () -> ()', "--convert-spirv-to-llvm"),
        (["--tosa-to-arith"], "", "tosa-to-linalg-named"),
        (["-p=transform-interpreter"], "", "--test-transform-dialect-erase-schedule"),
        (["--emit-bytecode"], "", "mlir-opt --emit-bytecode"),
    ],
)
def test_what_stays_out_comes_with_the_command_for_it(flags, text, command):
    message = sparse_opt(*flags, stdin=text).err.partition("\n")[0]
    assert "mlir-opt " in message
    assert command in message
