"""What is printed reads back to the same IR, through either form."""

import pytest
import random_ir
from support import ROOT, sparse_opt


def printed(text, *flags):
    return sparse_opt("--allow-unregistered-dialect", *flags, stdin=text).checked()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "make", [random_ir.control_flow, lambda seed: random_ir.ops_with_attributes(seed, 8)]
)
def test_printing_is_stable(make, seed):
    custom = printed(make(seed))
    assert printed(custom) == custom
    assert printed(printed(custom, "--mlir-print-op-generic")) == custom
    assert printed(printed(custom, "--mlir-print-debuginfo", "--mlir-print-local-scope")) == custom


@pytest.mark.parametrize("name", ["front_ends", "lowered"])
def test_what_other_tools_emit_passes_through(name):
    text = (ROOT / "test" / "syntax" / "inputs" / f"{name}.mlir").read_text()
    assert printed(text, "--verify-roundtrip") == f"{text}\n"
    assert printed(printed(text, "--mlir-print-op-generic")) == f"{text}\n"
