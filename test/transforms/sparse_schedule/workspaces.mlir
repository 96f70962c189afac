// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-schedule="optimize" --sparse-reinterpret-map --sparsification --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
#BSR = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense) }>

// CHECK-LABEL: func.func @short_rows
// CHECK-NOT:     sparse_tensor.{{expand|sort}}
// CHECK:         memref.realloc
// CHECK:         math.cttz
// CHECK-NOT:     sparse_tensor.sort
// CHECK:         sparse_tensor.adopt
func.func @short_rows(%a: tensor<6x8xf64, #DCSR>, %b: tensor<8x70xf64, #DCSR>) -> tensor<6x70xf64, #DCSR> {
  %e = tensor.empty() : tensor<6x70xf64, #DCSR>
  %r = linalg.matmul ins(%a, %b : tensor<6x8xf64, #DCSR>, tensor<8x70xf64, #DCSR>) outs(%e : tensor<6x70xf64, #DCSR>) -> tensor<6x70xf64, #DCSR>
  return %r : tensor<6x70xf64, #DCSR>
}

// CHECK-LABEL: func.func @hashed
// CHECK-NOT:     math.cttz
// CHECK:         sparse_tensor.sort
// CHECK-NOT:     math.cttz
// CHECK:         sparse_tensor.adopt
func.func @hashed(%a: tensor<6x8xf64, #CSR>, %b: tensor<8x70xf64, #CSR>) -> tensor<6x70xf64, #CSR> {
  %e = tensor.empty() : tensor<6x70xf64, #CSR>
  %r = linalg.matmul {schedule = {workspace = "hashed"}} ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<8x70xf64, #CSR>) outs(%e : tensor<6x70xf64, #CSR>) -> tensor<6x70xf64, #CSR>
  return %r : tensor<6x70xf64, #CSR>
}

// CHECK-LABEL: func.func @either
// CHECK-NOT:     sparse_tensor.convert
// CHECK:         scf.if
// CHECK:           sparse_tensor.sort
// CHECK:           sparse_tensor.adopt
// CHECK:           math.cttz
// CHECK:           sparse_tensor.adopt
func.func @either(%a: tensor<6x8xf64, #BSR>, %b: tensor<8x70xf64, #BSR>) -> tensor<6x70xf64, #BSR> {
  %e = tensor.empty() : tensor<6x70xf64, #BSR>
  %r = linalg.matmul {schedule = {workspace = "by-size"}} ins(%a, %b : tensor<6x8xf64, #BSR>, tensor<8x70xf64, #BSR>) outs(%e : tensor<6x70xf64, #BSR>) -> tensor<6x70xf64, #BSR>
  return %r : tensor<6x70xf64, #BSR>
}

// CHECK-LABEL: func.func @listed
// CHECK:         sparse_tensor.expand
// CHECK:         sparse_tensor.compress
func.func @listed(%a: tensor<6x8xf64, #CSR>, %b: tensor<8x70xf64, #CSR>) -> tensor<6x70xf64, #CSR> {
  %e = tensor.empty() : tensor<6x70xf64, #CSR>
  %r = linalg.matmul {schedule = {workspace = "dense"}} ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<8x70xf64, #CSR>) outs(%e : tensor<6x70xf64, #CSR>) -> tensor<6x70xf64, #CSR>
  return %r : tensor<6x70xf64, #CSR>
}
