// RUN: sparse-opt %s --sparse-reinterpret-map --sparsification --sparse-flatten-merges --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#DCSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed, j : compressed) }>
#same = {
  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
  iterator_types = ["parallel", "parallel"]
}

// With branches, each case advances its own cursors.
// CHECK-LABEL: func.func @union
// CHECK:         } do {
// CHECK:           %[[CASE:.*]]:3 = scf.if
// CHECK:             arith.subf
// CHECK:             %[[P:.*]] = arith.addi
// CHECK-NEXT:        %[[Q:.*]] = arith.addi
// CHECK-NEXT:        scf.yield %inserted, %[[P]], %[[Q]]
// CHECK:           scf.yield %[[CASE]]#1, %[[CASE]]#2, %[[CASE]]#0
// CHECK:         } do {
// CHECK-NOT:       scf.if
// CHECK:           %[[BOTH:.*]] = arith.subf
// CHECK-NOT:       scf.if
// CHECK:           %[[X:.*]] = arith.select %{{.*}}, %[[BOTH]], %{{.*}} : f64
// CHECK:           scf.if
// CHECK-NEXT:        tensor.insert %[[X]]
// CHECK-NOT:       tensor.insert
// CHECK:         math.ctpop
func.func @union(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #CSR> {
  %e = tensor.empty() : tensor<6x8xf64, #CSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64, #CSR>) outs(%e : tensor<6x8xf64, #CSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.subf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #CSR>
  return %r : tensor<6x8xf64, #CSR>
}

// With one case there is nothing to choose.
// CHECK-LABEL: func.func @intersection
// CHECK:         scf.if
// CHECK:           arith.mulf
// CHECK-NEXT:      tensor.insert
func.func @intersection(%a: tensor<6x8xf64, #CSR>, %b: tensor<6x8xf64, #CSR>) -> tensor<6x8xf64, #CSR> {
  %e = tensor.empty() : tensor<6x8xf64, #CSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #CSR>, tensor<6x8xf64, #CSR>) outs(%e : tensor<6x8xf64, #CSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.mulf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #CSR>
  return %r : tensor<6x8xf64, #CSR>
}

// A division must not run for an entry that is not its operand.
// CHECK-LABEL: func.func @may_trap
// CHECK:         scf.if
// CHECK:           arith.divsi
// CHECK-NEXT:      tensor.insert
func.func @may_trap(%a: tensor<6x8xi32, #CSR>, %b: tensor<6x8xi32, #CSR>) -> tensor<6x8xi32, #CSR> {
  %e = tensor.empty() : tensor<6x8xi32, #CSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xi32, #CSR>, tensor<6x8xi32, #CSR>) outs(%e : tensor<6x8xi32, #CSR>) {
  ^bb0(%x: i32, %y: i32, %o: i32):
    %z = sparse_tensor.binary %x, %y : i32, i32 to i32
      overlap = {
      ^bb0(%p: i32, %q: i32):
        %d = arith.divsi %p, %q : i32
        sparse_tensor.yield %d : i32
      }
      left = identity
      right = identity
    linalg.yield %z : i32
  } -> tensor<6x8xi32, #CSR>
  return %r : tensor<6x8xi32, #CSR>
}
