"""Tensor and memref ops are printed, folded and bufferized as mlir-opt does it."""

import pytest
from support import ROOT, assert_same_as_llvm, needs_llvm

pytestmark = needs_llvm

INPUTS = ROOT / "test" / "differential" / "inputs"
LOOPS = "allow-return-allocs-from-loops"
BOUNDARIES = f"--one-shot-bufferize={LOOPS} bufferize-function-boundaries"


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("shaped_ops", "--verify-each"),
        ("shaped_ops", "--mlir-print-op-generic"),
        ("shaped_folds", "--canonicalize"),
        ("bufferization", "--empty-tensor-to-alloc-tensor"),
        ("bufferization", f"--test-tensor-copy-insertion={LOOPS}"),
        ("bufferization", f"--test-tensor-copy-insertion={LOOPS} bufferize-function-boundaries"),
        ("bufferization", BOUNDARIES),
        ("bufferization", f"{BOUNDARIES} function-boundary-type-conversion=identity-layout-map"),
        ("bufferization", f"{BOUNDARIES} analysis-heuristic=top-down buffer-alignment=16"),
    ],
)
def test_same_output(name, flag):
    assert_same_as_llvm((INPUTS / f"{name}.mlir").read_text(), flag)
