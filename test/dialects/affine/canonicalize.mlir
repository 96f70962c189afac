// RUN: sparse-opt %s --canonicalize --allow-unregistered-dialect --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func.func @compose
// CHECK-NEXT: %0 = affine.apply affine_map<()[s0] -> (s0 * 2 + 7)>()[%arg0]
// CHECK-NEXT: return %0, %arg0
func.func @compose(%n: index) -> (index, index) {
  %c3 = arith.constant 3 : index
  %a = affine.apply affine_map<(i, j) -> (i + j)>(%n, %c3)
  %b = affine.apply affine_map<(i) -> (i * 2 + 1)>(%a)
  %c = affine.apply affine_map<(i) -> (i floordiv 2 - 3)>(%b)
  return %b, %c : index, index
}

// CHECK-LABEL: func.func @extrema
// CHECK-NEXT: %c9 = arith.constant 9 : index
// CHECK-NEXT: %0 = affine.min affine_map<()[s0, s1] -> (8, s1, s0)>()[%arg1, %arg0]
// CHECK-NEXT: return %0, %c9
func.func @extrema(%n: index, %m: index) -> (index, index) {
  %c4 = arith.constant 4 : index
  %a = affine.min affine_map<()[n] -> (n, 8, n)>()[%n]
  %b = affine.min affine_map<()[a, m] -> (a, m)>()[%a, %m]
  %c = affine.max affine_map<(i) -> (i + 5, 7)>(%c4)
  return %b, %c : index, index
}

// CHECK-LABEL: func.func @loops
// CHECK:      affine.for %arg2 = 0 to 8 step 2 {
// CHECK-NEXT:   affine.store %arg1, %arg0[%arg2 + 1] : memref<?xf32>
// CHECK-NEXT:   affine.if affine_set<(d0) : (d0 - 3 >= 0)>(%arg2) {
// CHECK-NEXT:     "test.use"(%c0)
// CHECK-NEXT:   }
// CHECK-NEXT: }
// CHECK-NEXT: return %arg1
func.func @loops(%m: memref<?xf32>, %x: f32) -> f32 {
  %c8 = arith.constant 8 : index
  affine.for %i = 0 to min affine_map<()[n] -> (n, 20)>()[%c8] step 2 {
    %next = affine.apply affine_map<(i) -> (i + 1)>(%i)
    affine.if affine_set<() : (0 == 0)>() {
      affine.store %x, %m[%next] : memref<?xf32>
    }
    affine.if affine_set<(i) : (i >= 4)>(%next) {
      %tile = affine.apply affine_map<(i) -> (i floordiv 8 + i mod 2)>(%i)
      "test.use"(%tile) : (index) -> ()
    } else {
    }
  }
  %never = affine.for %i = 8 to %c8 iter_args(%sum = %x) -> f32 {
    %twice = arith.addf %sum, %sum : f32
    affine.yield %twice : f32
  }
  return %never : f32
}

// CHECK-LABEL: func.func @indices
// CHECK-DAG: %[[ONE:.*]] = arith.constant 1 : index
// CHECK-DAG: %[[THREE:.*]] = arith.constant 3 : index
// CHECK-DAG: %[[SUM:.*]] = arith.constant 16 : index
// CHECK:     return %[[ONE]], %[[THREE]], %[[SUM]]
func.func @indices() -> (index, index, index) {
  %c4 = arith.constant 4 : index
  %c7 = arith.constant 7 : index
  %at:2 = affine.delinearize_index %c7 into (2, %c4) : index, index
  %back = affine.linearize_index [%at#1, %at#0] by (5) : index
  return %at#0, %at#1, %back : index, index, index
}
