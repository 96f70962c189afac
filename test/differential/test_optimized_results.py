"""--sparsifier=optimize prints what LLVM's code prints, with and without its runtime library."""

import pytest
from support import mlir_opt, mlir_runner, needs_llvm, sparse_opt

pytestmark = needs_llvm

PROGRAM = """
!Dense = tensor<4x4xf64>
!CSR = tensor<4x4xf64, #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>>
!DCSC = tensor<4x4xf64, #sparse_tensor.encoding<{
  map = (i, j) -> (j : compressed, i : compressed), posWidth = 32, crdWidth = 32 }>>
!COO = tensor<4x4xf64, #sparse_tensor.encoding<{
  map = (i, j) -> (i : compressed(nonunique), j : singleton(soa)) }>>

func.func @main() {
  %dense = arith.constant dense<[[1., 0., 2., 0.], [0., 0., 0., 0.],
                                 [0., 3., 0., 4.], [5., 0., 0., 0.]]> : !Dense
  %a = sparse_tensor.convert %dense : !Dense to !CSR
  %e = tensor.empty() : !CSR
  %square = linalg.matmul ins(%a, %a : !CSR, !CSR) outs(%e : !CSR) -> !CSR
  %f = tensor.empty() : !COO
  %sum = linalg.add ins(%a, %square : !CSR, !CSR) outs(%f : !COO) -> !COO
  %turned = sparse_tensor.convert %square : !CSR to !DCSC
  sparse_tensor.print %square : !CSR
  sparse_tensor.print %sum : !COO
  sparse_tensor.print %turned : !DCSC
  bufferization.dealloc_tensor %square : !CSR
  bufferization.dealloc_tensor %sum : !COO
  bufferization.dealloc_tensor %turned : !DCSC
  return
}
"""


@pytest.mark.parametrize("library", ["true", "false"])
def test_prints_the_same(library):
    flag = f"--sparsifier=enable-runtime-library={library}"
    expected = mlir_runner(mlir_opt(flag, stdin=PROGRAM).checked()).checked()
    ours = sparse_opt(f"{flag} optimize=true", stdin=PROGRAM).checked()
    assert mlir_runner(ours).checked() == expected
