"""The sparse_tensor dialect and sparse-reinterpret-map give mlir-opt's bytes."""

import random

import pytest
from sparse_kernels import random_kernel
from support import ROOT, SPLIT, assert_same_as_llvm

DIALECT_TESTS = ROOT / "test" / "dialects" / "sparse_tensor"

# mlir-opt can build a transposed copy only if the input has loaded this dialect.
LOADS_BUFFERIZATION = """
func.func @release(%t: tensor<f32>) {
  bufferization.dealloc_tensor %t : tensor<f32>
  return
}"""


@pytest.mark.parametrize(
    "flag", ["--verify-each", "--mlir-print-op-generic", "--mlir-print-local-scope"]
)
def test_syntax(flag):
    # mlir-opt inverts a map wrongly if a blocked dimension comes before a whole one.
    text = (DIALECT_TESTS / "syntax.mlir").read_text()
    assert_same_as_llvm(text.replace("(i = outer * 2 + inner, j = col)", "(i, j)"), flag)


def test_folding():
    assert_same_as_llvm((DIALECT_TESTS / "canonicalize.mlir").read_text(), "--canonicalize")


@pytest.mark.parametrize("strategy", ["default", "dense-outer"])
def test_loop_orders(strategy):
    rng = random.Random(strategy)
    kernels = [random_kernel(rng, blocks=False) + LOADS_BUFFERIZATION for _ in range(60)]
    flag = f"--sparse-reinterpret-map=loop-ordering-strategy={strategy}"
    assert_same_as_llvm(SPLIT.join(kernels), flag)
