// RUN: sparse-opt %s --mlir-print-op-generic | sparse-opt --mlir-print-local-scope | FileCheck %s

!m = tensor<4x4xf32>
!v = tensor<4xf32>
#ki = affine_map<(i, j, k) -> (k, i)>
#ik = affine_map<(i, j, k) -> (i, k)>
#kj = affine_map<(i, j, k) -> (k, j)>
#ij = affine_map<(i, j, k) -> (i, j)>

// CHECK-LABEL: @generic
func.func @generic(%v: !v) {
  // CHECK: linalg.generic {doc = "x", indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]} outs(%arg0 : tensor<4xf32>) attrs = {note = 1 : i64} {
  // CHECK-NEXT: ^bb0(%out: f32):
  // CHECK-NEXT: linalg.index 0 : index
  %0 = linalg.generic {note = 1, doc = "x", iterator_types = ["parallel"],
                       indexing_maps = [affine_map<(i) -> (i)>]} outs(%v : !v) {
  ^bb0(%x: f32):
    %i = linalg.index 0 : index
    linalg.yield %x : f32
  } -> !v
  return
}

// CHECK-LABEL: @clauses
func.func @clauses(%m: !m, %v: !v) {
  // CHECK: linalg.matmul ins(
  %0 = linalg.matmul indexing_maps = [#ik, #kj, #ij] ins(%m, %m : !m, !m) outs(%m : !m) -> !m
  // CHECK: linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0)>,
  %1 = linalg.matmul indexing_maps = [#ki, #kj, #ij] ins(%m, %m : !m, !m) outs(%m : !m) -> !m
  // CHECK: linalg.contract indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>,
  %2 = linalg.contract indexing_maps = [#ik, #kj, #ij] ins(%m, %m : !m, !m) outs(%m : !m) -> !m
  // CHECK: linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(
  %3 = linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%m : !m) outs(%m : !m) -> !m
  // CHECK: linalg.matvec ins(
  %4 = linalg.matvec ins(%m, %v : !m, !v) outs(%v : !v) -> !v
  return
}

// CHECK-LABEL: @primitives
func.func @primitives(%m: !m, %v: !v) {
  // CHECK: %transposed = linalg.transpose {{.*}} permutation = [1, 0]
  %0 = linalg.transpose ins(%m : !m) outs(%m : !m) permutation = [1, 0]
  // CHECK: %broadcasted = linalg.broadcast {{.*}} dimensions = [1]
  %1 = linalg.broadcast ins(%v : !v) outs(%m : !m) dimensions = [1]
  // CHECK: %reduced = linalg.reduce { arith.subf } ins(
  %2 = linalg.reduce ins(%m : !m) outs(%v : !v) dimensions = [1] (%x: f32, %sum: f32) {
    %z = arith.subf %sum, %x : f32
    linalg.yield %z : f32
  }
  // CHECK: %mapped = linalg.map { arith.addf } ins(
  %3 = linalg.map { arith.addf } ins(%m, %m : !m, !m) outs(%m : !m)
  // CHECK: linalg.map ins(
  // CHECK-NEXT: (%in: f32, %in_1: f32, %init: f32) {
  %4 = linalg.map ins(%m, %m : !m, !m) outs(%m : !m) (%x: f32, %y: f32, %o: f32) {
    %z = arith.subf %y, %x : f32
    linalg.yield %z : f32
  }
  return
}
