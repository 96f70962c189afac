// RUN: sparse-opt %s --sparse-reinterpret-map --sparsification --sparse-reuse-pattern=parallel --canonicalize --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
#Tiny = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 8 }>
#same = {
  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
  iterator_types = ["parallel", "parallel"]
}

// CHECK-LABEL: func.func @scaled
// CHECK-NOT:     tensor.empty
// CHECK:         scf.parallel
// CHECK:           scf.for %[[P:[a-z0-9]+]] =
// CHECK:             %[[X:.*]] = arith.mulf
// CHECK-DAG:         memref.store %[[X]], %{{.*}}[%[[P]]] : memref<?xf64>
// CHECK-DAG:         memref.store %{{.*}}[%[[P]]] : memref<?xi32>
// CHECK:         sparse_tensor.adopt
// CHECK-NOT:     tensor.insert
func.func @scaled(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64>) -> tensor<6x8xf64, #CSR> {
  %e = tensor.empty() : tensor<6x8xf64, #CSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64>) outs(%e : tensor<6x8xf64, #CSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #CSR>
  return %r : tensor<6x8xf64, #CSR>
}

// A stored row without entries would not be inserted, so the loops stay for that case.
// CHECK-LABEL: func.func @stored_rows
// CHECK:         arith.cmpi ne
// CHECK:         scf.if
// CHECK:           sparse_tensor.adopt
// CHECK:         } else {
// CHECK:           tensor.insert
func.func @stored_rows(%a: tensor<6x8xf64, #DCSR>, %b: tensor<6x8xf64>) -> tensor<6x8xf64, #DCSR> {
  %e = tensor.empty() : tensor<6x8xf64, #DCSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #DCSR>, tensor<6x8xf64>) outs(%e : tensor<6x8xf64, #DCSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #DCSR>
  return %r : tensor<6x8xf64, #DCSR>
}

// CHECK-LABEL: func.func @other_levels
// CHECK-NOT:     sparse_tensor.adopt
func.func @other_levels(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64>) -> tensor<6x8xf64, #DCSR> {
  %e = tensor.empty() : tensor<6x8xf64, #DCSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64>) outs(%e : tensor<6x8xf64, #DCSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #DCSR>
  return %r : tensor<6x8xf64, #DCSR>
}

// CHECK-LABEL: func.func @intersection
// CHECK-NOT:     sparse_tensor.adopt
func.func @intersection(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #CSR> {
  %e = tensor.empty() : tensor<6x8xf64, #CSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64, #CSR>) outs(%e : tensor<6x8xf64, #CSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #CSR>
  return %r : tensor<6x8xf64, #CSR>
}

// A sum of no terms is not stored.
// CHECK-LABEL: func.func @sampled
// CHECK:         %[[K:.*]] = tensor.dim
// CHECK:         %[[ANY:.*]] = arith.cmpi sgt, %[[K]], %c0
// CHECK:         scf.if %[[ANY]]
// CHECK:           scf.parallel
// CHECK-NOT:         scf.if
// CHECK:           sparse_tensor.adopt
func.func @sampled(%s: tensor<6x8xf64, #CSR>, %u: tensor<8x?xf64>) -> tensor<6x8xf64, #CSR> {
  %e = tensor.empty() : tensor<6x8xf64, #CSR>
  %r = linalg.generic {
    indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%s, %u : tensor<6x8xf64, #CSR>, tensor<8x?xf64>) outs(%e : tensor<6x8xf64, #CSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %p = arith.mulf %x, %y : f64
    %z = arith.addf %o, %p : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #CSR>
  return %r : tensor<6x8xf64, #CSR>
}

// Insertions check that the positions fit.
// CHECK-LABEL: func.func @may_wrap
// CHECK-NOT:     sparse_tensor.adopt
func.func @may_wrap(%a: tensor<6x80xf64, #CSR>, %b: tensor<6x80xf64>) -> tensor<6x80xf64, #Tiny> {
  %e = tensor.empty() : tensor<6x80xf64, #Tiny>
  %r = linalg.generic #same ins(%a, %b : tensor<6x80xf64, #CSR>, tensor<6x80xf64>) outs(%e : tensor<6x80xf64, #Tiny>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x80xf64, #Tiny>
  return %r : tensor<6x80xf64, #Tiny>
}
