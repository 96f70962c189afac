"""sparse_opt.parse and sparse_opt.run_pipeline."""

import pickle
import sys
from pathlib import Path

import pytest
from support import run_process

import sparse_opt

SUM = """
func.func @sum() -> i32 {
  %0 = arith.constant 2 : i32
  %1 = arith.addi %0, %0 : i32
  return %1 : i32
}
"""


def test_parse_transform_print():
    module = sparse_opt.parse(SUM)
    assert sparse_opt.run_pipeline(module, "canonicalize,cse") is module
    assert "arith.constant 4 : i32" in str(module)
    assert str(sparse_opt.parse(str(module))) == str(module)


def test_text_may_be_bytes_or_untidy():
    untidy = "\ufeff" + SUM.replace("\n", "\r\n")
    assert str(sparse_opt.parse(untidy)) == str(sparse_opt.parse(SUM))
    assert str(sparse_opt.parse(untidy.encode())) == str(sparse_opt.parse(SUM))


def test_errors_carry_their_diagnostics():
    with pytest.raises(sparse_opt.SparseOptError) as caught:
        sparse_opt.parse(SUM.replace("-> i32", "-> i64"), name="sum.mlir")
    [diagnostic] = caught.value.diagnostics
    place = diagnostic.location.file_location()
    assert (diagnostic.severity, place.file, place.line) == ("error", "sum.mlir", 5)
    assert str(caught.value).startswith("sum.mlir:5:3: error: ")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_bad_pipeline_changes_nothing():
    module = sparse_opt.parse(SUM)
    with pytest.raises(sparse_opt.SparseOptError, match="did you mean 'cse'"):
        sparse_opt.run_pipeline(module, "canonicalize,cs")
    assert "arith.addi" in str(module)


def test_unregistered_ops_must_be_allowed():
    text = '"other.op"() : () -> ()'
    assert text in str(sparse_opt.parse(text, allow_unregistered=True))
    with pytest.raises(sparse_opt.SparseOptError):
        sparse_opt.parse(text)


def test_wrong_arguments_are_type_errors():
    with pytest.raises(TypeError, match="read a file first"):
        sparse_opt.parse(Path("sum.mlir"))
    with pytest.raises(TypeError, match="what parse returns"):
        sparse_opt.run_pipeline(SUM, "cse")


def test_public_names():
    assert all(getattr(sparse_opt, name) and name in dir(sparse_opt) for name in sparse_opt.__all__)
    assert not hasattr(sparse_opt, "absent")


def test_deep_nesting_works_in_a_fresh_python():
    script = """
import sys, sparse_opt
assert "sparse_opt.ir" not in sys.modules
module = sparse_opt.parse("module {" * 199 + "}" * 199)
print(str(sparse_opt.run_pipeline(module, "canonicalize,cse")).count("module"))
"""
    assert run_process(sys.executable, "-c", script).checked() == "199\n"
