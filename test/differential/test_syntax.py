"""The printer gives mlir-opt's bytes."""

import pytest
import random_ir
from support import ROOT, SPLIT, assert_same_as_llvm

ANY_DIALECT = "--allow-unregistered-dialect"
PRINTING = [
    [],
    ["--mlir-print-op-generic"],
    ["--mlir-print-debuginfo"],
    ["--mlir-print-debuginfo", "--mlir-print-local-scope"],
]


def test_types_and_attributes():
    assert_same_as_llvm(random_ir.ops_with_attributes(seed=0, count=150), ANY_DIALECT)


@pytest.mark.parametrize("flags", PRINTING)
@pytest.mark.parametrize("name", ["syntax/generic.mlir", "dialects/scf/roundtrip.mlir"])
def test_printing_options(name, flags):
    assert_same_as_llvm((ROOT / "test" / name).read_text(), ANY_DIALECT, *flags)


def test_canonical_control_flow():
    assert_same_as_llvm(SPLIT.join(map(random_ir.control_flow, range(60))), "--canonicalize")


@pytest.mark.parametrize(
    "flags",
    [
        *PRINTING,
        ["--mlir-print-local-scope"],
        ["--mlir-print-skip-regions"],
        ["--mlir-print-unique-ssa-ids", "--mlir-elide-resource-strings-if-larger=12"],
        ["--mlir-elide-elementsattrs-if-larger=1"],
        ["--mlir-print-elementsattrs-with-hex-if-larger=1"],
    ],
)
@pytest.mark.parametrize("name", ["front_ends", "lowered"])
def test_what_other_tools_emit(name, flags):
    assert_same_as_llvm((ROOT / "test" / "syntax" / "inputs" / f"{name}.mlir").read_text(), *flags)
