// RUN: sparse-opt %s --split-input-file --sparse-tensor-conversion | FileCheck %s --check-prefixes=CHECK,DIRECT
// RUN: sparse-opt %s --split-input-file --sparse-tensor-conversion=s2s-strategy=1 | FileCheck %s --check-prefixes=CHECK,COO
// RUN: sparse-opt %s --split-input-file --sparse-tensor-conversion=s2s-strategy=2 --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=DIRECT

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>

// Through a sorted COO there are three tensors to make: the list, its sorted form, and the result.
// DIRECT-LABEL: @same_order
// DIRECT: call @newSparseTensor
// DIRECT-NOT: call @newSparseTensor
// DIRECT: return
// COO-LABEL: @same_order
// COO-COUNT-3: call @newSparseTensor
// COO: return
func.func @same_order(%a: tensor<3x5xf32, #CSR>) -> tensor<3x5xf32, #DCSR> {
  %r = sparse_tensor.convert %a : tensor<3x5xf32, #CSR> to tensor<3x5xf32, #DCSR>
  return %r : tensor<3x5xf32, #DCSR>
}

// -----

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>

// CHECK-LABEL: @other_order
// CHECK-COUNT-3: call @newSparseTensor
func.func @other_order(%a: tensor<3x5xf32, #CSR>) -> tensor<3x5xf32, #CSC> {
  // expected-error@+1 {{cannot insert directly}}
  %r = sparse_tensor.convert %a : tensor<3x5xf32, #CSR> to tensor<3x5xf32, #CSC>
  return %r : tensor<3x5xf32, #CSC>
}
