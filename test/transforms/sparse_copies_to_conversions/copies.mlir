// RUN: sparse-opt %s --linalg-generalize-named-ops --sparse-copies-to-conversions --verify-semantics \
// RUN:   | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#CSC = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>
#BSR = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 2 : dense, j floordiv 3 : compressed, i mod 2 : dense, j mod 3 : dense) }>
#CSF = #sparse_tensor.encoding<{ map = (i, j, k) -> (i : compressed, j : compressed, k : compressed) }>

// CHECK-LABEL: func.func @blocks
// CHECK-NEXT:    %[[VIEW:.*]] = sparse_tensor.reinterpret_map %arg0 : {{.*}} to tensor<9x4xf64,
// CHECK-NEXT:    sparse_tensor.convert %[[VIEW]]
// CHECK-NEXT:    return
func.func @blocks(%a: tensor<4x9xf64, #BSR>) -> tensor<9x4xf64, #CSR> {
  %e = tensor.empty() : tensor<9x4xf64, #CSR>
  %r = linalg.transpose ins(%a : tensor<4x9xf64, #BSR>) outs(%e : tensor<9x4xf64, #CSR>) permutation = [1, 0]
  return %r : tensor<9x4xf64, #CSR>
}

// CHECK-LABEL: func.func @rotation
// CHECK-NOT:     linalg.generic
// CHECK:         sparse_tensor.convert
func.func @rotation(%a: tensor<3x4x5xf64, #CSF>) -> tensor<4x5x3xf64, #CSF> {
  %e = tensor.empty() : tensor<4x5x3xf64, #CSF>
  %r = linalg.transpose ins(%a : tensor<3x4x5xf64, #CSF>) outs(%e : tensor<4x5x3xf64, #CSF>) permutation = [1, 2, 0]
  return %r : tensor<4x5x3xf64, #CSF>
}

// A conversion to the same storage would be no copy.
// CHECK-LABEL: func.func @same_storage
// CHECK:         linalg.generic
func.func @same_storage(%a: tensor<4x9xf64, #CSR>) -> tensor<9x4xf64, #CSC> {
  %e = tensor.empty() : tensor<9x4xf64, #CSC>
  %r = linalg.transpose ins(%a : tensor<4x9xf64, #CSR>) outs(%e : tensor<9x4xf64, #CSC>) permutation = [1, 0]
  return %r : tensor<9x4xf64, #CSC>
}

// CHECK-LABEL: func.func @into_entries
// CHECK:         linalg.generic
func.func @into_entries(%a: tensor<4x9xf64, #CSR>, %b: tensor<9x4xf64, #CSR>) -> tensor<9x4xf64, #CSR> {
  %r = linalg.transpose ins(%a : tensor<4x9xf64, #CSR>) outs(%b : tensor<9x4xf64, #CSR>) permutation = [1, 0]
  return %r : tensor<9x4xf64, #CSR>
}
