// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-reinterpret-map --sparsification --sparse-presize-outputs=parallel --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>

// The first run counts, with no values and no bitmap, and the second fills.
// CHECK-LABEL: func.func @rows_in_parallel
// CHECK:         scf.parallel
// CHECK-NOT:       {{arith.mulf|arith.shli|math.cttz}}
// CHECK:           scf.reduce
// CHECK:         scf.parallel
// CHECK:           arith.mulf
// CHECK:           math.cttz
// CHECK-NOT:       memref.realloc
// CHECK:           scf.reduce
// CHECK-NOT:     sparse_tensor.compress
// CHECK:         sparse_tensor.adopt
func.func @rows_in_parallel(%a: tensor<6x8xf64, #CSR>, %b: tensor<8x70xf64, #CSR>) -> tensor<6x70xf64, #CSR> {
  %e = tensor.empty() : tensor<6x70xf64, #CSR>
  %r = linalg.matmul ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<8x70xf64, #CSR>) outs(%e : tensor<6x70xf64, #CSR>) -> tensor<6x70xf64, #CSR>
  return %r : tensor<6x70xf64, #CSR>
}

// CHECK-LABEL: func.func @stored_rows
// CHECK-NOT:     scf.parallel
// CHECK-NOT:     sparse_tensor.expand
// CHECK:         memref.realloc
// CHECK:         math.cttz
// CHECK-NOT:     sparse_tensor.compress
// CHECK:         sparse_tensor.adopt
func.func @stored_rows(%a: tensor<6x8xf64, #DCSR>, %b: tensor<8x70xf64, #DCSR>) -> tensor<6x70xf64, #DCSR> {
  %e = tensor.empty() : tensor<6x70xf64, #DCSR>
  %r = linalg.matmul ins(%a, %b : tensor<6x8xf64, #DCSR>, tensor<8x70xf64, #DCSR>) outs(%e : tensor<6x70xf64, #DCSR>) -> tensor<6x70xf64, #DCSR>
  return %r : tensor<6x70xf64, #DCSR>
}
