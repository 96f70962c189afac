// RUN: sparse-opt %s --sparse-schedule="optimize" --sparse-reinterpret-map --sparsification --verify-semantics | FileCheck %s

#CSR = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#BSR = #sparse_tensor.encoding<{ map = (i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense) }>
#same = {
  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
  iterator_types = ["parallel", "parallel"]
}

// With branches, each case advances its own cursors. The loop with selects watches the cases.
// CHECK-LABEL: func.func @union
// CHECK:         } do {
// CHECK:           scf.if
// CHECK:             arith.subf
// CHECK:             scf.yield
// CHECK:         } do {
// CHECK-NOT:       scf.if
// CHECK:           %[[BOTH:.*]] = arith.subf
// CHECK-NEXT:      %[[X:.*]] = arith.select %{{.*}}, %[[BOTH]], %{{.*}} : f64
// CHECK-NOT:       scf.if
// CHECK:           memref.store %[[X]]
// CHECK-NOT:       scf.if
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

// CHECK-LABEL: func.func @blocks
// CHECK:         arith.select %{{.*}} : f64
// CHECK:         math.ctpop
func.func @blocks(%a: tensor<6x8xf64, #BSR>, %b: tensor<6x8xf64, #BSR>) -> tensor<6x8xf64, #BSR> {
  %e = tensor.empty() : tensor<6x8xf64, #BSR>
  %r = linalg.generic #same ins(%a, %b : tensor<6x8xf64, #BSR>, tensor<6x8xf64, #BSR>) outs(%e : tensor<6x8xf64, #BSR>) {
  ^bb0(%x: f64, %y: f64, %o: f64):
    %z = arith.addf %x, %y : f64
    linalg.yield %z : f64
  } -> tensor<6x8xf64, #BSR>
  return %r : tensor<6x8xf64, #BSR>
}

// With one case there is nothing to choose.
// CHECK-LABEL: func.func @intersection
// CHECK:         scf.if
// CHECK:           arith.mulf
// CHECK-NOT:     math.ctpop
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
// CHECK-NOT:     math.ctpop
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
