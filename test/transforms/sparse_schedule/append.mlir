// RUN: sparse-opt %s --sparse-schedule="optimize" --sparse-reinterpret-map --sparsification --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#BSR = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense) }>
#Rows = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : dense) }>
#Loose = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : loose_compressed) }>
#same = {
  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
  iterator_types = ["parallel", "parallel"]
}

// The inputs bound a sum, so its arrays never grow.
// CHECK-LABEL: func.func @sum
// CHECK-NOT:     {{tensor.empty|tensor.insert|memref.realloc}}
// CHECK:         sparse_tensor.adopt %{{.*}} : memref<?xi32>, memref<?xi32>, memref<?xf64>, index, index to
func.func @sum(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #CSR> {
  %e = tensor.empty() : tensor<6x8xf64, #CSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64, #CSR>) outs(%e : tensor<6x8xf64, #CSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.addf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #CSR>
  return %r : tensor<6x8xf64, #CSR>
}

// An intersection has no more entries than its smaller operand.
// CHECK-LABEL: func.func @stored_rows
// CHECK:         arith.minui
// CHECK-NOT:     {{tensor.insert|memref.realloc}}
// CHECK:         sparse_tensor.adopt
func.func @stored_rows(%a: tensor<6x8xf64, #DCSR>, %b: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #DCSR> {
  %e = tensor.empty() : tensor<6x8xf64, #DCSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #DCSR>, tensor<6x8xf64, #CSR>) outs(%e : tensor<6x8xf64, #DCSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #DCSR>
  return %r : tensor<6x8xf64, #DCSR>
}

// The result outgrows the sparse operand. Room is made before a merge, not in it.
// CHECK-LABEL: func.func @list
// CHECK:         memref.realloc
// CHECK:         scf.while
// CHECK-NOT:       {{tensor.insert|memref.realloc}}
// CHECK:         } attributes
// CHECK:         sparse_tensor.adopt
func.func @list(%a: tensor<6x8xf64, #DCSR>, %b: tensor<6x8xf64>) -> tensor<6x8xf64, #COO> {
  %e = tensor.empty() : tensor<6x8xf64, #COO>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #DCSR>, tensor<6x8xf64>) outs(%e : tensor<6x8xf64, #COO>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.addf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #COO>
  return %r : tensor<6x8xf64, #COO>
}

// CHECK-LABEL: func.func @dense_last
// CHECK-NOT:     tensor.insert
// CHECK:         sparse_tensor.adopt
func.func @dense_last(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #Rows> {
  %e = tensor.empty() : tensor<6x8xf64, #Rows>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64, #CSR>) outs(%e : tensor<6x8xf64, #Rows>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.addf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #Rows>
  return %r : tensor<6x8xf64, #Rows>
}

// CHECK-LABEL: func.func @blocks
// CHECK-NOT:     tensor.insert
// CHECK:         sparse_tensor.adopt
func.func @blocks(%a: tensor<6x8xf64, #BSR>, %b: tensor<6x8xf64, #BSR>) -> tensor<6x8xf64, #BSR> {
  %e = tensor.empty() : tensor<6x8xf64, #BSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #BSR>, tensor<6x8xf64, #BSR>) outs(%e : tensor<6x8xf64, #BSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.addf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #BSR>
  return %r : tensor<6x8xf64, #BSR>
}

// CHECK-LABEL: func.func @loose
// CHECK:         tensor.insert
// CHECK-NOT:     sparse_tensor.adopt
func.func @loose(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #Loose> {
  %e = tensor.empty() : tensor<6x8xf64, #Loose>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64, #CSR>) outs(%e : tensor<6x8xf64, #Loose>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.addf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #Loose>
  return %r : tensor<6x8xf64, #Loose>
}
