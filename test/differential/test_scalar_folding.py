"""arith, math, complex and ub print and canonicalize as in mlir-opt."""

import pytest
from scalar_programs import random_function
from support import ROOT, SPLIT, assert_same_as_llvm, needs_llvm

pytestmark = needs_llvm

LIT_TESTS = ROOT / "test" / "dialects" / "arith"


def test_random_functions_canonicalize_alike():
    assert_same_as_llvm(SPLIT.join(map(random_function, range(1000))), "--canonicalize")


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("syntax.mlir", []),
        ("syntax.mlir", ["--mlir-print-op-generic"]),
        ("canonicalize.mlir", ["--canonicalize"]),
    ],
)
def test_lit_inputs_print_alike(name, flags):
    assert_same_as_llvm((LIT_TESTS / name).read_text(), *flags)
