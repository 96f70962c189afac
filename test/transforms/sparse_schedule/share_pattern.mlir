// RUN: sparse-opt %s --sparse-schedule="optimize parallelization-strategy=any-storage-outer-loop" --sparse-reinterpret-map --sparsification --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#BSR = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense) }>
#Tiny = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 8, crdWidth = 8 }>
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
func.func @scaled(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64>) -> tensor<6x8xf64, #CSR> {
  %e = tensor.empty() : tensor<6x8xf64, #CSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64>) outs(%e : tensor<6x8xf64, #CSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #CSR>
  return %r : tensor<6x8xf64, #CSR>
}

// CHECK-LABEL: func.func @stored_rows
// CHECK:         scf.parallel
// CHECK-NOT:     {{tensor.insert|memref.copy}}
// CHECK:         sparse_tensor.adopt
func.func @stored_rows(%a: tensor<6x8xf64, #DCSR>, %b: tensor<6x8xf64>) -> tensor<6x8xf64, #DCSR> {
  %e = tensor.empty() : tensor<6x8xf64, #DCSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #DCSR>, tensor<6x8xf64>) outs(%e : tensor<6x8xf64, #DCSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #DCSR>
  return %r : tensor<6x8xf64, #DCSR>
}

// CHECK-LABEL: func.func @list
// CHECK:         scf.parallel
// CHECK-NOT:     {{tensor.insert|memref.copy}}
// CHECK:         sparse_tensor.adopt
func.func @list(%a: tensor<6x8xf64, #COO>, %b: tensor<6x8xf64>) -> tensor<6x8xf64, #COO> {
  %e = tensor.empty() : tensor<6x8xf64, #COO>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #COO>, tensor<6x8xf64>) outs(%e : tensor<6x8xf64, #COO>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #COO>
  return %r : tensor<6x8xf64, #COO>
}

// CHECK-LABEL: func.func @blocks
// CHECK:         scf.parallel
// CHECK-NOT:     {{tensor.insert|memref.copy}}
// CHECK:         sparse_tensor.adopt
func.func @blocks(%a: tensor<6x8xf64, #BSR>, %b: tensor<6x8xf64>) -> tensor<6x8xf64, #BSR> {
  %e = tensor.empty() : tensor<6x8xf64, #BSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #BSR>, tensor<6x8xf64>) outs(%e : tensor<6x8xf64, #BSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #BSR>
  return %r : tensor<6x8xf64, #BSR>
}

// These two are appended to.
// CHECK-LABEL: func.func @other_levels
// CHECK:         memref.copy
// CHECK:         sparse_tensor.adopt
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
// CHECK:         memref.copy
// CHECK:         sparse_tensor.adopt
func.func @intersection(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #CSR> {
  %e = tensor.empty() : tensor<6x8xf64, #CSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64, #CSR>) outs(%e : tensor<6x8xf64, #CSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #CSR>
  return %r : tensor<6x8xf64, #CSR>
}

// CHECK-LABEL: func.func @may_wrap
// CHECK:         cf.assert %{{.*}}, "the positions of level 1 do not fit posWidth = 8"
// CHECK:         sparse_tensor.adopt
func.func @may_wrap(%a: tensor<6x80xf64, #CSR>, %b: tensor<6x80xf64>) -> tensor<6x80xf64, #Tiny> {
  %e = tensor.empty() : tensor<6x80xf64, #Tiny>
  %r = linalg.generic #same ins(%a, %b : tensor<6x80xf64, #CSR>, tensor<6x80xf64>) outs(%e : tensor<6x80xf64, #Tiny>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x80xf64, #Tiny>
  return %r : tensor<6x80xf64, #Tiny>
}

// A sum of no terms is not stored.
// CHECK-LABEL: func.func @sampled
// CHECK:         %[[K:.*]] = tensor.dim
// CHECK:         %[[ANY:.*]] = arith.cmpi ne, %[[K]], %c0
// CHECK:         scf.if %[[ANY]]
// CHECK:           scf.parallel
// CHECK-NOT:         scf.if
// CHECK:           sparse_tensor.adopt
func.func @sampled(%a: tensor<6x8xf64, #CSR>, %b: tensor<8x?xf64>) -> tensor<6x8xf64, #CSR> {
  %e = tensor.empty() : tensor<6x8xf64, #CSR>
  %r = linalg.generic {
    indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<8x?xf64>) outs(%e : tensor<6x8xf64, #CSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %p = arith.mulf %x, %y : f64
    %z = arith.addf %o, %p : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #CSR>
  return %r : tensor<6x8xf64, #CSR>
}
