// RUN: sparse-opt %s --sparse-reinterpret-map --sparsification --sparse-presize-outputs --verify-semantics | FileCheck %s
// RUN: sparse-opt %s --sparse-reinterpret-map --sparsification --sparse-flatten-merges --sparse-presize-outputs | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
#COO = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#Rows = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : dense) }>
#Tiny = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 8, crdWidth = 8 }>
#same = {
  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
  iterator_types = ["parallel", "parallel"]
}

// Room is made before a merge, not in it.
// CHECK-LABEL: func.func @sum
// CHECK-NOT:     tensor.empty
// CHECK:         sparse_tensor.number_of_entries %arg0
// CHECK:         sparse_tensor.number_of_entries %arg1
// CHECK:         memref.realloc
// CHECK:         scf.while
// CHECK-NOT:       memref.realloc
// CHECK-NOT:       tensor.insert
// CHECK:         } attributes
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

// CHECK-LABEL: func.func @stored_rows
// CHECK-NOT:     tensor.insert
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

// The result outgrows the sparse operand.
// CHECK-LABEL: func.func @list
// CHECK-NOT:     tensor.insert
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
// CHECK-NOT:     sparse_tensor.adopt
func.func @dense_last(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #Rows> {
  %e = tensor.empty() : tensor<6x8xf64, #Rows>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64, #CSR>) outs(%e : tensor<6x8xf64, #Rows>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.addf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #Rows>
  return %r : tensor<6x8xf64, #Rows>
}

// CHECK-LABEL: func.func @narrow
// CHECK:         cf.assert %{{.*}}, "the coordinates of level 0 do not fit crdWidth = 8"
// CHECK:         cf.assert %{{.*}}, "the positions of level 0 do not fit posWidth = 8"
// CHECK:         sparse_tensor.adopt
func.func @narrow(%like: tensor<?xf64>, %x: f64) -> tensor<?xf64, #Tiny> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %like, %c0 : tensor<?xf64>
  %e = tensor.empty(%n) : tensor<?xf64, #Tiny>
  %f = scf.for %i = %c0 to %n step %c2 iter_args(%t = %e) -> tensor<?xf64, #Tiny> {
    %u = tensor.insert %x into %t[%i] : tensor<?xf64, #Tiny>
    scf.yield %u : tensor<?xf64, #Tiny>
  }
  %r = sparse_tensor.load %f hasInserts : tensor<?xf64, #Tiny>
  return %r : tensor<?xf64, #Tiny>
}

// CHECK-LABEL: func.func @seen_on_the_way
// CHECK-NOT:     sparse_tensor.adopt
func.func @seen_on_the_way(%x: f64) -> (tensor<4xf64, #Tiny>, index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %e = tensor.empty() : tensor<4xf64, #Tiny>
  %t = tensor.insert %x into %e[%c0] : tensor<4xf64, #Tiny>
  %n = sparse_tensor.number_of_entries %t : tensor<4xf64, #Tiny>
  %u = tensor.insert %x into %t[%c2] : tensor<4xf64, #Tiny>
  %r = sparse_tensor.load %u hasInserts : tensor<4xf64, #Tiny>
  return %r, %n : tensor<4xf64, #Tiny>, index
}
